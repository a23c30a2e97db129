"""Which recording each output belongs to, and whether it is up to date.

The records lie in a hidden folder among the outputs, one for each. They hold only hashes: of the
recording's path, of its state with the settings, and of the output.
"""

import hashlib
import os
from itertools import count
from pathlib import Path

from ..files.text import as_bytes, read_text, write_text
from ..models.cache import file_hash


class Records:
    """The outputs in one folder, made with settings that `settings` stands for."""

    def __init__(self, folder: Path, suffix: str, settings: str) -> None:
        from filelock import FileLock

        self._folder, self._suffix, self._settings = folder, suffix, settings
        self._records = folder / ".diarize-rs"
        self._records.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._records / "lock")

    def claim(self, source: Path, place: Path) -> Path:
        """The output of a recording: named for its stem, or numbered if another has that stem."""
        owner = self._owner(source)
        endings = ("" if number == 1 else f"-{number}" for number in count(1))
        with self._lock:
            while True:
                output = self._folder / place.with_name(
                    f"{place.stem}{next(endings)}{self._suffix}"
                )
                if not self._record(output).exists():
                    write_text(self._record(output), owner)
                if self._read(output)[:1] == [owner]:
                    return output

    def has(self, path: Path) -> bool:
        """Whether a file is the output of some recording."""
        return path.is_relative_to(self._folder) and self._record(path).exists()

    def edited_content(self, output: Path) -> str | None:
        """The hash of a file there that no batch wrote, or that somebody has edited since."""
        content = file_hash(output) if output.exists() else None
        return None if content in self._read(output)[2:] else content

    def is_current(self, source: Path, output: Path) -> bool:
        """Whether the output was made from the recording as it is now, with these settings."""
        return output.exists() and self._read(output)[1:2] == [self.stamp(source)]

    def stamp(self, source: Path) -> str:
        """What changes when the recording or the settings do."""
        status = source.stat()
        return _digest(f"{status.st_size} {status.st_mtime_ns} {self._settings}")

    def write(self, source: Path, stamp: str, output: Path, text: str) -> None:
        """Write an output. If this is cut short, the output is ours but not current."""
        output.parent.mkdir(parents=True, exist_ok=True)
        owner, content = self._owner(source), hashlib.sha256(as_bytes(text)).hexdigest()
        write_text(
            self._record(output), " ".join([owner, "writing", content, *self._read(output)[2:]])
        )
        write_text(output, text)
        write_text(self._record(output), f"{owner} {stamp} {content}")

    def _owner(self, source: Path) -> str:
        """A recording's identity, which holds when it is moved together with its outputs."""
        path, folder = source.resolve(), self._folder.resolve()
        return _digest(os.path.relpath(path, folder) if path.drive == folder.drive else str(path))

    def _record(self, output: Path) -> Path:
        # Names that differ only in case are one file on macOS and Windows.
        return self._records / _digest(output.relative_to(self._folder).as_posix().casefold())

    def _read(self, output: Path) -> list[str]:
        return read_text(self._record(output)).split()


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
