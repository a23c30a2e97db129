"""Where the media in a file begins and ends, in the formats whose headers FFmpeg takes on trust."""

import re
from itertools import pairwise
from typing import NamedTuple

from .chained import LINK_STARTS, LONGEST_OGG_PAGE, link_starts, ogg_page_size
from .chunked import BYTE_ORDERS, UNKNOWN_LENGTH, chunked_span
from .stated import stated_size, stated_starts
from .view import FileView, Span

_ID3V1_SIZE = 128
_MP3_HEADER = re.compile(rb"\xff.{12,37}(Xing|Info)\0\0\0[\x03\x07\x0b\x0f](....)(....)", re.DOTALL)


def links(file: FileView) -> list[Span]:
    """The recordings that follow each other in a file. Most files are one."""
    start = after_tags(file, 0)
    spans = []
    while file.at(start, 4) in BYTE_ORDERS:
        spans.append(chunked_span(file, start))
        start = after_tags(file, spans[-1].end)
    is_chained = file.at(start, 4) in LINK_STARTS
    starts = link_starts(file, start) if is_chained else stated_starts(file)
    return spans or [Span(*pair) for pair in pairwise([*starts, file.size])]


def is_cut_short(link: FileView) -> bool:
    """Whether a recording lacks its end, as far as its own bytes tell."""
    header = link.at(0, 8)
    if order := BYTE_ORDERS.get(header[:4]):
        # Some writers count the header's own eight bytes, or a padding byte that they never wrote.
        return link.size + 1 < int.from_bytes(header[4:], order) < UNKNOWN_LENGTH
    if size := stated_size(link):
        return link.size < size
    if header[:4] == b"OggS":
        tail = link.at(max(link.size - LONGEST_OGG_PAGE, 0), LONGEST_OGG_PAGE)
        page = tail[max(tail.rfind(b"OggS\0"), 0) :]
        return len(page) < ogg_page_size(page) or not page[5] & 4
    mp3 = mp3_header(link)
    # Some encoders count the tags as well.
    return mp3 is not None and link.size < 0.98 * mp3.end


def is_finished_avi(link: FileView) -> bool:
    """Whether it is one AVI recording that its writer closed, so that its index covers it all."""
    position, form = 0, b"AVI "
    while (header := link.at(position, 12))[:4] + header[8:] == b"RIFF" + form:
        position, form = position + 8 + int.from_bytes(header[4:8], "little"), b"AVIX"
    return position == link.size


class Mp3Header(NamedTuple):
    """What an encoder wrote in an MP3's first frame: the count of the others, and where they end."""

    has_one_bit_rate: bool
    frames: int
    end: int


def mp3_header(link: FileView) -> Mp3Header | None:
    """None for another format, and for an MP3 that does not state its length."""
    start = after_tags(link, 0)
    if not (found := _MP3_HEADER.match(link.at(start, 64))):
        return None
    return Mp3Header(
        found[1] == b"Info", int.from_bytes(found[2]), start + int.from_bytes(found[3])
    )


def after_tags(file: FileView, position: int) -> int:
    """The position after any ID3 tags that begin at one."""
    while (tag := file.at(position, 10)).startswith((b"ID3", b"TAG")):
        size = sum(digit << 7 * place for place, digit in enumerate(reversed(tag[6:])))
        position += _ID3V1_SIZE if tag.startswith(b"TAG") else 10 + size
    return position
