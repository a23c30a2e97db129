"""Finding the recordings of a batch."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..audio.media import Media
from ..files import StrPath
from ..formats.endings import MEDIA_ENDINGS
from ..formats.table import format_of


class Inputs(NamedTuple):
    """Each recording, once, with its place in the output folder; and the files that have no audio."""

    places: dict[Path, Path]
    passed_over: list[Path]


def find_recordings(inputs: Iterable[StrPath]) -> Inputs:
    """The files that are named, and those in folders that have audio. A folder keeps its tree."""
    found: dict[Path, tuple[Path, Path]] = {}
    passed_over: list[Path] = []
    for given in map(Path, inputs):
        places = {given: Path(given.name)}
        if given.is_dir():
            files = _visible_files(given)
            places = {path: path.relative_to(given) for path in files if _is_recording(path)}
            passed_over += [path for path in files if path not in places]
        # A folder with nothing in it stays in the batch, to be listed among the failures.
        for path, place in (places or {given: Path("folder")}).items():
            found.setdefault(path.resolve(), (path, place))
    return Inputs(dict(found.values()), passed_over)


def _visible_files(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]


def _is_recording(path: Path) -> bool:
    """One with a usual ending counts even if it will not open, so that it is told as a failure."""
    if path.suffix.lower() in MEDIA_ENDINGS:
        return True
    return path.is_file() and not format_of(path) and Media(path).has_audio()
