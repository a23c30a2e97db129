"""Reading text, and writing files so that nobody ever sees half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import FormatError

type StrPath = str | os.PathLike[str]


def read_text(path: StrPath, errors: str = "strict") -> str:
    """A UTF-8 file's text, without a byte-order mark and with every line ending as a newline."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise FormatError(f"{path}: not UTF-8 text; save it again as UTF-8")
    return text


@contextmanager
def replacing(path: StrPath, mode: int = 0o666) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block ends without an error."""
    target = Path(path)
    if target.exists() and not target.is_file():
        # A device or a pipe is written to, never replaced.
        yield target
        return
    target = target.resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        scratch.touch(target.stat().st_mode & mode if target.exists() else mode)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        if scratch.exists():
            scratch.unlink()


def as_bytes(text: str) -> bytes:
    """UTF-8, with any byte of a file name that is not text written as an escape."""
    return text.encode(errors="backslashreplace")


def write_text(path: StrPath, text: str, mode: int = 0o666) -> None:
    """Write UTF-8 text, all or nothing."""
    with replacing(path, mode) as scratch:
        scratch.write_bytes(as_bytes(text))
