"""The one check that no output destroys a file, or another output."""

import os
import re
import stat
from collections.abc import Hashable, Iterable
from pathlib import Path

from .errors import OptionError
from .files import StrPath

# The comment in the audio files that we write, by which a later run knows that it may replace them.
OUR_AUDIO = "Speech cut out by diarize-rs"
STANDARD_INPUT, STANDARD_OUTPUT = 0, 1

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

    def claim_replaceable(self, output: Path, *, is_audio: bool = False) -> None:
        """Like `claim`, and refuse a recording or a voice library that the command does not read."""
        self.claim(output)
        if output.is_file() and (kind := _irreplaceable(output, is_audio)):
            raise OptionError(f"{output} is {kind}, and would be overwritten")


def _identity(file: StrPath | int) -> Hashable:
    """What all names of a file share, whether or not it exists yet. None for a device or a pipe."""
    try:
        status = os.stat(file)  # noqa: PTH116 - it may be a descriptor
    except (OSError, ValueError):
        # Names that differ only in case are one file on macOS and Windows.
        return None if isinstance(file, int) else os.path.realpath(file).casefold()
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _irreplaceable(path: Path, by_audio: bool) -> str | None:
    with path.open("rb") as file:
        beginning = file.read(4096)
    if _VOICE_LIBRARY.match(beginning):
        return "a library of voices"
    if not re.search(rb"[\0-\x08]", beginning):
        return None
    from .audio.media import Media

    tags = Media(path).tags()
    is_ours = by_audio and OUR_AUDIO in (tags or {}).values()
    return None if tags is None or is_ours else "a recording"
