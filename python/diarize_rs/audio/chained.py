"""Where each of the recordings in an Ogg or FLAC file begins."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .view import FileView

# An Ogg page that begins a stream, and FLAC's first block of metadata, whether or not it is the last.
LINK_STARTS = {
    b"OggS": re.compile(rb"OggS\x00\x02\x00{8}"),
    b"fLaC": re.compile(rb"fLaC[\x00\x80]\x00\x00\x22"),
}
LONGEST_OGG_PAGE = 65_307

_BLOCK = 1 << 20
_PROBES = 6
# The header of a FLAC frame of fixed length: that length and the rate, and its number as UTF-8.
_FLAC_FRAME = rb"\xff\xf8%s.([\0-\x7f]|[\xc2-\xdf].|[\xe0-\xef]..|[\xf0-\xf4]...)"


def link_starts(file: FileView, first: int) -> Iterator[int]:
    """From the one at `first` on. Only a file that does not count up from end to end is read whole."""
    yield first
    kind, previous = file.at(first, 4), first
    if _counts_up(file, first):
        return
    for position in range(first + 1, file.size, _BLOCK):
        for match in LINK_STARTS[kind].finditer(file.at(position, _BLOCK + 16)):
            if match.start() >= _BLOCK:
                break
            start = position + match.start()
            # Ogg streams that play together begin on pages next to each other.
            if kind != b"OggS" or start != previous + ogg_page_size(file.at(previous, 282)):
                yield start
            previous = start


def ogg_page_size(page: bytes) -> int:
    """From its first bytes."""
    segments = page[26] if len(page) > 26 else 0
    return 27 + segments + sum(page[27 : 27 + segments])


def _counts_up(file: FileView, first: int) -> bool:
    """Whether the pages or frames at some places, the end among them, are all of the first stream."""
    header, span = file.at(first, 26), file.size - first - LONGEST_OGG_PAGE
    if span < _PROBES * LONGEST_OGG_PAGE:
        return False
    places = (first + span * probe // _PROBES for probe in range(1, _PROBES + 1))
    probes = [file.at(place, LONGEST_OGG_PAGE) for place in places]
    if LINK_STARTS[header[:4]].search(probes[-1]):
        return False
    if header.startswith(b"OggS"):
        page = re.compile(rb"OggS\0.{9}%s(....)" % re.escape(header[14:18]), re.DOTALL)
        numbers = [
            [int.from_bytes(own, "little") for own in page.findall(probe)] for probe in probes
        ]
    else:
        numbers = _flac_frame_numbers(probes)
        frames = int.from_bytes(header[21:26]) % 2**36 / max(int.from_bytes(header[10:12]), 1)
        if not numbers[-1] or not 0 < frames - numbers[-1][-1] <= 2:
            return False
    return all(numbers) and all(one[0] < next_one[0] for one, next_one in pairwise(numbers))


def _flac_frame_numbers(probes: list[bytes]) -> list[list[int]]:
    # Samples can look like a header, but not as often as the real one comes.
    codes = re.findall(rb"\xff\xf8(.)", probes[0], re.DOTALL) or [b"\0"]
    frame = re.compile(_FLAC_FRAME % re.escape(max(codes, key=codes.count)), re.DOTALL)
    return [
        [ord(own.decode(errors="replace")[0]) for own in frame.findall(probe)] for probe in probes
    ]
