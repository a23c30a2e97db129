"""Where the media in a file begins and ends, in the formats whose headers FFmpeg takes on trust."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from .view import FileView, Span

# Writers that cannot seek back leave 0, or a value from here up, in place of a length.
UNKNOWN_LENGTH = 0x7FFF_0000
# What taggers put before, between or after the audio, in any format.
TAGS = (b"ID3", b"TAG", b"APETAGEX")
CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")

_BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"FORM": "big",
}
_MOST_CHUNKS = 1000
# Fewer bytes after the stated audio are a writer's padding, or an odd tag.
_SHORTEST_UNSTATED_AUDIO = 1024
_RF64_LENGTH_AT = 28
_BLOCK = 1 << 20
# An Ogg page that begins a stream, and FLAC's first block of metadata, whether or not it is the last.
_LINK_STARTS = {
    b"OggS": re.compile(rb"OggS\x00\x02\x00{8}"),
    b"fLaC": re.compile(rb"fLaC[\x00\x80]\x00\x00\x22"),
}
_LONGEST_OGG_PAGE = 65_307
_MP3_HEADER = re.compile(rb"\xff.{12,37}(Xing|Info)\0\0\0[\x03\x07\x0b\x0f](....)(....)", re.DOTALL)


def links(file: FileView) -> list[Span]:
    """The recordings that follow each other in a file. Most files are one."""
    kind = file.at(0, 4)
    if kind in _LINK_STARTS:
        return [Span(*pair) for pair in pairwise([*_link_starts(file, kind), file.size])]
    if kind not in _BYTE_ORDERS:
        return [Span(0, file.size)]
    spans = [_chunked_link(file, 0)]
    while file.at(spans[-1].end, 4) == kind:
        spans.append(_chunked_link(file, spans[-1].end))
    return spans


def is_cut_short(link: FileView) -> bool:
    """Whether a WAV, AIFF, Ogg or MP3 recording lacks its end."""
    header = link.at(0, 8)
    if order := _BYTE_ORDERS.get(header[:4]):
        # Some writers count the header's own eight bytes, or a padding byte that they never wrote.
        return link.size + 1 < int.from_bytes(header[4:], order) < UNKNOWN_LENGTH
    if header[:4] == b"OggS":
        tail = link.at(max(link.size - _LONGEST_OGG_PAGE, 0), _LONGEST_OGG_PAGE)
        page = tail[max(tail.rfind(b"OggS\0"), 0) :]
        return len(page) < _ogg_page_size(page) or not page[5] & 4
    mp3 = mp3_header(link)
    # Some encoders count the tags as well.
    return mp3 is not None and link.size < 0.98 * mp3.end


class Mp3Header(NamedTuple):
    """What an encoder wrote in an MP3's first frame: the count of the others, and where they end."""

    has_one_bit_rate: bool
    frames: int
    end: int


def mp3_header(link: FileView) -> Mp3Header | None:
    """None for another format, and for an MP3 that does not state its length."""
    tag, start = link.at(0, 10), 0
    if tag.startswith(b"ID3"):
        start = 10 + sum(digit << 7 * place for place, digit in enumerate(reversed(tag[6:])))
    if not (found := _MP3_HEADER.match(link.at(start, 64))):
        return None
    return Mp3Header(
        found[1] == b"Info", int.from_bytes(found[2]), start + int.from_bytes(found[3])
    )


def _link_starts(file: FileView, kind: bytes) -> Iterator[int]:
    yield 0
    previous = 0
    for position in range(1, file.size, _BLOCK):
        for match in _LINK_STARTS[kind].finditer(file.at(position, _BLOCK + 16)):
            if match.start() >= _BLOCK:
                break
            start = position + match.start()
            # Ogg streams that play together begin on pages next to each other.
            if kind != b"OggS" or start != previous + _ogg_page_size(file.at(previous, 282)):
                yield start
            previous = start


def _ogg_page_size(page: bytes) -> int:
    segments = page[26] if len(page) > 26 else 0
    return 27 + segments + sum(page[27 : 27 + segments])


def _chunked_link(file: FileView, start: int) -> Span:
    """A WAV or AIFF recording, with any audio that its header does not count, and no reserved space."""
    header = file.at(start, 8)
    order = _BYTE_ORDERS[header[:4]]
    audio = (chunk for chunk in _chunks(file, start + 12, order) if chunk[0] in (b"data", b"SSND"))
    _, first, end = next(audio, (b"", 0, file.size))
    length_at, width = first - 4, 4
    if header[:4] == b"RF64" and first:
        length_at, width = start + _RF64_LENGTH_AT, 8
        end = first + int.from_bytes(file.at(length_at, width), order)
    if end + _SHORTEST_UNSTATED_AUDIO > file.size:
        return Span(start, file.size)

    stated_end = start + 8 + int.from_bytes(header[4:], order)
    if (after := _end_of_metadata(file, end, stated_end, order)) is not None:
        return Span(start, after)
    written = _end_of_written(file, end)
    if written < end + _SHORTEST_UNSTATED_AUDIO:
        return Span(start, max(end, min(stated_end, file.size)))
    # A short run of zeros is silence that was recorded.
    last = file.size if file.size - written < _BLOCK else written
    return Span(start, last, length_at, min(last - first, 256**width - 1).to_bytes(width, order))


def _chunks(
    file: FileView, position: int, order: Literal["little", "big"]
) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and where its content begins and ends."""
    for _ in range(_MOST_CHUNKS):
        position = _after_padding(file, position)
        header = file.at(position, 8)
        if len(header) < 8 or not CHUNK_NAME.match(header) or header[:4] in _BYTE_ORDERS:
            return
        first, position = position + 8, position + 8 + int.from_bytes(header[4:], order)
        yield header[:4], first, position


def _after_padding(file: FileView, position: int) -> int:
    """A chunk of odd length is followed by a zero, unless its writer forgot."""
    return position + (position % 2 and file.at(position, 1) == b"\0")


def _end_of_metadata(
    file: FileView, audio_end: int, stated_end: int, order: Literal["little", "big"]
) -> int | None:
    """Where the recording ends, if chunks, a tag or another recording follow its stated audio.

    Samples can look like a chunk, so the last one must end where a recording can.
    """
    if file.at(_after_padding(file, audio_end), 8).startswith(TAGS):
        return max(audio_end, min(stated_end, file.size))
    ends = [end for *_, end in _chunks(file, audio_end, order)]
    end = _after_padding(file, ends[-1] if ends else audio_end)
    if end > file.size + 1:
        return stated_end if audio_end + 8 < stated_end <= file.size else None
    following = file.at(end, 8)
    is_last = bool(ends) and (abs(end - stated_end) <= 8 or not any(following))
    return min(end, file.size) if is_last or following[:4] in _BYTE_ORDERS else None


def _end_of_written(file: FileView, start: int) -> int:
    """The position after the last byte from `start` on that is not zero."""
    for end in range(file.size, start, -_BLOCK):
        first = max(end - _BLOCK, start)
        if (block := file.at(first, end - first)) != bytes(len(block)):
            return first + len(block.rstrip(b"\0"))
    return start
