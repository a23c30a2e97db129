"""Telling whether a media file ends before it should."""

import io
from typing import BinaryIO

from av.container import InputContainer

# Writers that cannot seek back leave 0, or a value from here up, in place of a length.
UNKNOWN_LENGTH = 0x7FFF_0000
_LONGEST_OGG_PAGE = 65_307
_TOLERANCE_SECONDS = 0.5


def is_cut_short(file: BinaryIO) -> bool:
    """Whether a WAV, AIFF or Ogg file, whose length FFmpeg takes on trust, lacks its end."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    header = file.read(8)
    if header[:4] in (b"RIFF", b"FORM"):
        stated = int.from_bytes(header[4:], "little" if header[:4] == b"RIFF" else "big")
        # Some writers count the header's own eight bytes, or a padding byte that they never wrote.
        return size + 1 < stated < UNKNOWN_LENGTH
    if header[:4] == b"OggS":
        file.seek(max(size - _LONGEST_OGG_PAGE, 0))
        page = file.read().rpartition(b"OggS\0")[2]
        segments = page[22 : 22 + page[21]] if len(page) > 21 else b""
        ends_stream = page and page[0] & 4
        return not ends_stream or len(page) < 22 + len(segments) + sum(segments)
    return False


def ends_early(container: InputContainer, last_packet_end: float) -> bool:
    """Whether the packets stop short of a duration that the header states, rather than estimates."""
    kind = container.format.name.split(",")[0]
    # FFmpeg learns an MP3's start from the same header that gives its true length.
    stated = kind in ("flac", "mov", "matroska") or (kind == "mp3" and bool(container.start_time))
    duration = (container.duration or 0) / 1e6
    return stated and last_packet_end < duration - _TOLERANCE_SECONDS
