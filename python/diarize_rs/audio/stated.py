"""The size that a recording's own headers state, in the formats of which FFmpeg reads only one."""

import re
import struct
from collections.abc import Callable, Iterator

from .chunked import CHUNK_NAME
from .view import FileView

type _Sizer = Callable[[FileView], int | None]

_ASF_HEADER = bytes.fromhex("3026b2758e66cf11")
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_AU_UNKNOWN = 0xFFFF_FFFF
_HEADER_BYTES = 1 << 16
_FLV_FILE_SIZE = re.compile(rb"\0\x08filesize\0(.{8})", re.DOTALL)
_SPHERE_FIELD = re.compile(rb"\n(sample_count|sample_n_bytes|channel_count) -i (\d{1,15})")
_MOST_BOXES = 1000


def stated_size(file: FileView) -> int | None:
    """Of the recording that a file begins with. None for another format, or if it is left open."""
    size_of = _sizer(file)
    return (size_of and size_of(file)) or None


def stated_starts(file: FileView) -> Iterator[int]:
    """0, and then each place where a header of these formats follows a stated end."""
    position = 0
    yield position
    while (size := stated_size(file.after(position))) and _sizer(file.after(position + size)):
        position += size
        yield position


def _sizer(file: FileView) -> _Sizer | None:
    header = file.at(0, 8)
    return next(
        (sizer for (at, mark), sizer in _SIZERS.items() if header.startswith(mark, at)), None
    )


def _asf(file: FileView) -> int | None:
    # A live capture leaves the size at 0.
    properties = file.at(0, _HEADER_BYTES).partition(_ASF_FILE_PROPERTIES)[2]
    return int.from_bytes(properties[24:32], "little")


def _au(file: FileView) -> int | None:
    first, size = int.from_bytes(file.at(4, 4)), int.from_bytes(file.at(8, 4))
    return first + size if 0 < size < _AU_UNKNOWN else None


def _caf(file: FileView) -> int | None:
    def chunk(header: bytes) -> tuple[bytes, int]:
        size = int.from_bytes(header[4:12], signed=True)
        return header[:4], 12 + size if size >= 0 else 0

    return _end_of_boxes(file, 8, chunk, audio=b"data", opening=b"caff")


def _flv(file: FileView) -> int | None:
    found = _FLV_FILE_SIZE.search(file.at(0, _HEADER_BYTES))
    size = struct.unpack(">d", found[1])[0] if found else 0
    return int(size) if 0 < size < 2**53 else None


def _mp4(file: FileView) -> int | None:
    def box(header: bytes) -> tuple[bytes, int]:
        name, size = header[4:8], int.from_bytes(header[:4])
        # A fragmented file is left open: its header may be repeated while its clock runs on.
        return name, 0 if name == b"moof" else int.from_bytes(header[8:]) if size == 1 else size

    return _end_of_boxes(file, box(file.at(0, 16))[1], box, audio=b"mdat", opening=b"ftyp")


def _end_of_boxes(
    file: FileView,
    position: int,
    parse: Callable[[bytes], tuple[bytes, int]],
    audio: bytes,
    opening: bytes,
) -> int | None:
    """Of those from `position` on. `parse` gives a header's name and size, or 0 if that is left open."""
    for _ in range(_MOST_BOXES):
        name, size = parse(file.at(position, 16))
        # Other text, such as a tag, looks like a box that is too long.
        is_box = CHUNK_NAME.match(name) and (name == audio or position + size <= file.size)
        if not is_box or name == opening:
            return position
        if not size:
            break
        position += size
    return None


def _sphere(file: FileView) -> int | None:
    header = file.at(0, 1024)
    fields = dict(_SPHERE_FIELD.findall(header))
    if len(fields) < 3 or b"embedded" in header or not header[8:15].strip().isdigit():
        return None
    count, width, channels = map(int, fields.values())
    return int(header[8:15]) + count * width * channels


def _wave64(file: FileView) -> int | None:
    size = int.from_bytes(file.at(16, 8), "little")
    return size if size < 2**62 else None


# By where a format's mark lies, and that mark.
_SIZERS: dict[tuple[int, bytes], _Sizer] = {
    (0, _ASF_HEADER): _asf,
    (0, b".snd"): _au,
    (0, b"caff"): _caf,
    (0, b"FLV\x01"): _flv,
    (4, b"ftyp"): _mp4,
    (0, b"NIST_1A"): _sphere,
    (0, b"riff.\x91"): _wave64,
}
