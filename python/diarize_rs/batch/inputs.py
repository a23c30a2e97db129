"""Finding the recordings of a batch."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..files import StrPath

_MEDIA = {
    *("3gp", "aac", "ac3", "aif", "aifc", "aiff", "amr", "au", "avi", "caf", "flac", "flv", "m4a"),
    *("m4b", "m4v", "mka", "mkv", "mov", "mp2", "mp3", "mp4", "mpeg", "mpg", "mts", "oga", "ogg"),
    *("ogv", "opus", "sph", "ts", "w64", "wav", "webm", "wma", "wmv", "wv"),
}


def recordings(inputs: Iterable[StrPath]) -> dict[Path, Path]:
    """Each recording, once, with its place in the output folder. A folder keeps its tree."""
    found: dict[Path, tuple[Path, Path]] = {}
    for given in map(Path, inputs):
        for path, place in _within(given) if given.is_dir() else [(given, Path(given.name))]:
            found.setdefault(path.resolve(), (path, place))
    return dict(found.values())


def _within(folder: Path) -> Iterator[tuple[Path, Path]]:
    places = sorted(
        path.relative_to(folder) for path in folder.rglob("*") if path.suffix[1:].lower() in _MEDIA
    )
    visible = [place for place in places if not any(part.startswith(".") for part in place.parts)]
    files = [place for place in visible if not (folder / place).is_dir()]
    # A folder with nothing in it stays in the batch, to be listed among the failures.
    return iter([(folder / place, place) for place in files] or [(folder, Path("folder"))])
