"""Writing a file so that nobody ever sees half of it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import StrPath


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
