"""Some bytes of a file, read as a file of their own."""

import io
from contextlib import AbstractContextManager
from typing import Any, BinaryIO, NamedTuple


class Span(NamedTuple):
    """The bytes from `start` up to `end`, with `patch` in place of those from `patch_at` on."""

    start: int
    end: int
    patch_at: int = 0
    patch: bytes = b""


class FileView(io.RawIOBase):
    """It has its own position, and leaves that of `file`. Views of one file share `lock`."""

    def __init__(self, file: BinaryIO, lock: AbstractContextManager[Any], span: Span) -> None:
        self._file, self._lock, self._span = file, lock, span
        self._position = 0
        self.size = span.end - span.start
        # FFmpeg tells some headerless formats by their ending.
        self.name = str(getattr(file, "name", ""))

    def within(self, span: Span) -> FileView:
        """A view of other bytes of the same file."""
        return FileView(self._file, self._lock, span)

    def after(self, position: int) -> FileView:
        """A view of this one's bytes from a position on."""
        return self.within(self._span._replace(start=self._span.start + position))

    def at(self, position: int, size: int) -> bytes:
        """Up to `size` bytes from a position."""
        start, end, patch_at, patch = self._span
        first = start + position
        # A damaged header can point beyond what the system lets a file seek to.
        if first >= end:
            return b""
        with self._lock:
            before = self._file.tell()
            self._file.seek(first)
            content = self._file.read(min(size, end - first))
            self._file.seek(before)
        low, high = max(patch_at - first, 0), min(patch_at + len(patch) - first, len(content))
        if low >= high:
            return content
        return content[:low] + patch[first + low - patch_at :][: high - low] + content[high:]

    def read(self, size: int = -1) -> bytes:
        content = self.at(self._position, self.size if size < 0 else size)
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self.size)[whence], 0)
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
