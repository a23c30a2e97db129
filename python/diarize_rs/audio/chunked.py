"""Where the audio of a WAV or AIFF recording really ends, whatever its header says."""

import re
from collections.abc import Iterator
from typing import Literal

from .view import FileView, Span

type ByteOrder = Literal["little", "big"]

BYTE_ORDERS: dict[bytes, ByteOrder] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"RIFX": "big",
    b"FORM": "big",
}
# Writers that cannot seek back leave 0, or a value from here up, in place of a length.
UNKNOWN_LENGTH = 0x7FFF_0000
# What taggers put before, between or after the audio, in any format.
TAGS = (b"ID3", b"TAG", b"APETAGEX")
CHUNK_NAME = re.compile(rb"[ -~]{4}")

_MOST_CHUNKS = 1000
# A chunk of odd length is followed by one byte. Some writers forget it, and some align to four.
_MOST_PADDING = 3
# Fewer bytes after the stated audio are a writer's padding, or an odd tag.
_SHORTEST_UNSTATED_AUDIO = 1024
# A shorter run of zeros after unstated audio is silence that was recorded.
_SHORTEST_RESERVE = _BLOCK = 1 << 20
_RF64_LENGTH_AT = 28


def chunked_span(file: FileView, start: int) -> Span:
    """The recording at `start`, with any audio that its header does not count, and no reserved space."""
    header = file.at(start, 8)
    order = BYTE_ORDERS[header[:4]]
    audio = (chunk for chunk in _chunks(file, start + 12, order) if chunk[0] in (b"data", b"SSND"))
    _, first, end = next(audio, (b"", 0, file.size))
    length_at, width = first - 4, 4
    if header[:4] == b"RF64" and first:
        length_at, width = start + _RF64_LENGTH_AT, 8
        end = first + int.from_bytes(file.at(length_at, width), order)
    if end + _SHORTEST_UNSTATED_AUDIO > file.size:
        return Span(start, file.size)

    stated_end = start + 8 + int.from_bytes(header[4:], order)
    for padding in range(_MOST_PADDING + 1):
        if (after := _end_of_metadata(file, end + padding, stated_end, order)) is not None:
            return Span(start, after)
    written = _end_of_written(file, end)
    if written < end + _SHORTEST_UNSTATED_AUDIO:
        return Span(start, max(end, min(stated_end, written)))
    last = file.size if file.size - written < _SHORTEST_RESERVE else written
    return Span(start, last, length_at, min(last - first, 256**width - 1).to_bytes(width, order))


def _chunks(file: FileView, position: int, order: ByteOrder) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and where its content begins and ends."""
    for _ in range(_MOST_CHUNKS):
        position = _after_padding(file, position)
        header = file.at(position, 8)
        if len(header) < 8 or not CHUNK_NAME.match(header) or _follows_a_recording(header):
            return
        first, position = position + 8, position + 8 + int.from_bytes(header[4:], order)
        yield header[:4], first, position


def _after_padding(file: FileView, position: int) -> int:
    return position + (position % 2 and file.at(position, 1) == b"\0")


def _follows_a_recording(header: bytes) -> bool:
    """Whether some bytes begin a tag or another recording, and not the chunk that holds a tag."""
    return header.startswith((*TAGS, *BYTE_ORDERS)) and not header.startswith(b"ID3 ")


def _end_of_metadata(
    file: FileView, position: int, stated_end: int, order: ByteOrder
) -> int | None:
    """Where the recording ends, if chunks, a tag or another recording follow from `position` on.

    Samples can look like a chunk, so the last one must end where a recording can.
    """
    ends = [end for *_, end in _chunks(file, position, order)]
    end = _after_padding(file, ends[-1] if ends else position)
    following = file.at(end, 8)
    is_last = (
        bool(ends) and end <= file.size + 1 and (abs(end - stated_end) <= 8 or not any(following))
    )
    return min(end, file.size) if is_last or _follows_a_recording(following) else None


def _end_of_written(file: FileView, start: int) -> int:
    """The position after the last byte from `start` on that is not reserved space, or erased flash."""
    blank = b"\xff" if file.at(file.size - 8, 8) == b"\xff" * 8 else b"\0"
    for end in range(file.size, start, -_BLOCK):
        first = max(end - _BLOCK, start)
        if (block := file.at(first, end - first)) != blank * len(block):
            return first + len(block.rstrip(blank))
    return start
