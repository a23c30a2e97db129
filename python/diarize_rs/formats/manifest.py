"""Lists of recordings: on each line an audio path, then perhaps a reference and a name, tab apart."""

import csv
import os
from pathlib import Path
from typing import NamedTuple

from ..errors import FormatError
from ..files import StrPath, read_text

_HEADERS = {"audio", "audio path", "audio_path", "path", "file"}


class Entry(NamedTuple):
    """A recording, its reference, and its name in that reference. `where` names the line."""

    audio: Path
    reference: Path | None
    name: str | None
    where: str


def read_manifest(path: StrPath) -> list[Entry]:
    """The entries, with relative paths taken from the manifest's own folder."""
    folder = Path(path).parent
    entries: list[Entry] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        where = f"{path}, line {number}"
        try:
            cells = [cell.strip() for cell in next(csv.reader([line.strip()], delimiter="\t"), [])]
        except csv.Error as error:
            raise FormatError(f"{where}: {error}") from None
        if (
            not any(cells)
            or cells[0].startswith("#")
            or (not entries and cells[0].lower() in _HEADERS)
        ):
            continue
        if not cells[0]:
            raise FormatError(f"{where}: the audio path is missing")
        if len(cells) == 1 and {",", ";"} & set(cells[0]) and not os.path.exists(folder / cells[0]):  # noqa: PTH110 - never raises
            raise FormatError(f"{where}: there is no such file; columns must be a tab apart")
        audio, reference, name = [*cells, "", ""][:3]
        entries.append(
            Entry(folder / audio, folder / reference if reference else None, name or None, where)
        )
    if not entries:
        raise FormatError(f"{path} lists no recording")
    return entries
