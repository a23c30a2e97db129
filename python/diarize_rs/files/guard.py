"""The one check that no output destroys a file, or another output."""

import codecs
import os
import re
import stat
from collections.abc import Hashable, Iterable
from pathlib import Path

from ..errors import OptionError
from . import StrPath

STANDARD_INPUT, STANDARD_OUTPUT = 0, 1

_SIGNATURE_WITHIN = 4096
_BINARY = re.compile(rb"[\0-\x08]")
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_VOICE_LIBRARY = re.compile(rb'\W*(version"\s*:\s*\d+\W*)?voices"\s*:\s*\{')


class Guard:
    """Knows all that one command reads and writes, by the files themselves and not their names.

    Args:
        reads: Paths and file descriptors. None, and what is not a regular file, are passed over.
    """

    def __init__(self, reads: Iterable[StrPath | int | None]) -> None:
        self._reads = {_identity(file) for file in reads if file is not None}
        self._writes: set[Hashable] = set()

    def claim(self, output: Path | int) -> None:
        """Take a file for an output.

        Raises:
            OptionError: If it is an input or another output.
        """
        if (identity := _identity(output)) is None:
            return
        name = "standard output" if output == STANDARD_OUTPUT else output
        if identity in self._reads:
            raise OptionError(f"{name} is an input, and would be overwritten")
        if identity in self._writes:
            raise OptionError(f"{name} would be written twice; give each output its own file")
        self._writes.add(identity)

    def claim_replaceable(self, output: Path, signature: bytes | None = None) -> None:
        """Like `claim`, and refuse a recording or a voice library that the command does not read.

        A damaged recording is told by nothing, so no binary file is replaced unless it has the
        `signature` of the files that are written here.
        """
        self.claim(output)
        if not output.is_file():
            return
        with output.open("rb") as file:
            beginning = file.read(_SIGNATURE_WITHIN)
            file.seek(max(file.seek(0, os.SEEK_END) - _SIGNATURE_WITHIN, 0))
            is_ours = signature and signature in beginning + file.read()
        if _VOICE_LIBRARY.match(beginning):
            raise OptionError(f"{output} is a library of voices, and would be overwritten")
        if _BINARY.search(beginning) and not beginning.startswith(_UTF16) and not is_ours:
            raise OptionError(f"{output} is a recording or other data, and would be overwritten")


def _identity(file: StrPath | int) -> Hashable:
    """What all names of a file share, whether or not it exists yet. None for a device or a pipe."""
    try:
        status = os.stat(file)  # noqa: PTH116 - it may be a descriptor
    except OSError, ValueError:
        # Names that differ only in case are one file on macOS and Windows.
        return None if isinstance(file, int) else os.path.realpath(file).casefold()
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
