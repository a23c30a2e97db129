"""Lists of recordings: on each line an audio path, and perhaps a reference and a name."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import dropwhile
from operator import not_
from pathlib import Path
from typing import NamedTuple

from ..errors import FormatError
from ..files import StrPath
from ..files.text import read_text
from .endings import MEDIA_ENDINGS

# The headings of the audio, the reference and the name, each in order of preference.
_HEADINGS = (
    (
        "(audio|wav|media)( ?(file|path|name)){0,2}",
        "path|file ?(path|name)?",
        "recording( file| path)?",
    ),
    ("(.* )?(reference|ref|rttm)( .*)?", "labels?|annotations?|(ground )?truth"),
    ("(recording )?name|(recording|file) id|uri", "recording", "id"),
)
_DELIMITERS = "\t,;"
_PATH = re.compile(r"\.\d?[A-Za-z]\w{1,3}$")
# A path may hold a comma or a semicolon, but not just after its ending.
_AFTER_A_PATH = re.compile(r'\.\d?[A-Za-z]\w{1,3}"? *([,;])')
_ROWS_BEFORE_HEADER = 5


class Entry(NamedTuple):
    """A recording, its reference, and its name in that reference. `where` names the line."""

    audio: Path
    reference: Path | None
    name: str | None
    where: str


def read_manifest(path: StrPath) -> list[Entry]:
    """The entries, with relative paths taken from the manifest's own folder."""
    text, folder = read_text(path), Path(path).parent
    columns, rows = _with_header(path, text) or ([0, 1, 2], _without_header(path, text))
    entries = []
    for where, cells in rows:
        audio, reference, name = (dict(enumerate(cells)).get(column, "") for column in columns)
        if not audio:
            raise FormatError(f"{where}: the audio path is missing")
        is_other = not _PATH.search(audio) or audio.lower().endswith((".rttm", ".json"))
        if is_other and any(Path(cell).suffix in MEDIA_ENDINGS for cell in (reference, name)):
            raise FormatError(f"{where}: put the audio path first, or add a header to the columns")
        labels = _find(folder, reference) if reference else None
        entries.append(Entry(_find(folder, audio), labels, name or None, where))
    if not entries:
        raise FormatError(f"{path} lists no recording")
    return entries


def _find(folder: Path, typed: str) -> Path:
    """A path as it is typed, or with its accents composed or decomposed, as a Mac lists them."""
    forms = typed, *(unicodedata.normalize(form, typed) for form in ("NFC", "NFD"))
    paths = [folder / os.fsdecode(form.encode()) for form in forms]
    return next(filter(os.path.lexists, paths), paths[0])


type _Rows = Iterator[tuple[str, list[str]]]


def _with_header(path: StrPath, text: str) -> tuple[list[int], _Rows] | None:
    """The three columns, or -1 for one that is absent, and the rows below the header."""
    for delimiter in _DELIMITERS:
        rows = _rows(path, text, delimiter)
        for _, (_, cells) in zip(range(_ROWS_BEFORE_HEADER), rows, strict=False):
            headings = [" ".join(re.split(r"[\s_-]+", cell.lower())) for cell in cells]
            columns: list[int] = []
            for known in _HEADINGS:
                own = [
                    column
                    for pattern in known
                    for column, heading in enumerate(headings)
                    if re.fullmatch(pattern, heading)
                ]
                columns.append(next((column for column in own if column not in columns), -1))
            # A path has an ending, so this is a row of data, with no header above it.
            if any(_PATH.search(cell) for cell in cells[:2]):
                break
            if columns[0] < 0:
                continue
            # After the audio, the second column is the reference, and a third with no heading the name.
            if columns[:2] == [0, -1] and columns[2] != 1:
                columns[1] = 1
            if columns == [0, 1, -1] and not any(cells[2:]):
                columns[2] = 2
            return columns, rows
    return None


def _without_header(path: StrPath, text: str) -> _Rows:
    lines = [line.strip() for line in text.split("\n") if not line.lstrip().startswith("#")]
    found = None if any("\t" in line for line in lines) else _AFTER_A_PATH.search("\n".join(lines))
    rows = [
        (where, list(dropwhile(not_, cells)))
        for where, cells in _rows(path, text, found[1] if found else "\t")
    ]
    has_columns = any(len(cells) > 1 and cells[1] for _, cells in rows)

    def is_title(row: tuple[str, list[str]]) -> bool:
        first, *others = row[1]
        is_path = _PATH.search(first) or os.path.lexists(Path(path).parent / first)
        return has_columns and not any(others) and not is_path

    return dropwhile(is_title, rows)


def _rows(path: StrPath, text: str, delimiter: str) -> _Rows:
    """Those that are neither empty, a comment, a Markdown fence, nor Excel's `sep=` line."""
    uncommented = re.sub(r"(?m)^([ \t]*#.*|```\w*|sep=.)$", "", text)
    reader = csv.reader(io.StringIO(uncommented), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield f"{path}, line {reader.line_num}", cells
    except csv.Error as error:
        raise FormatError(f"{path}, line {reader.line_num}: {error}") from None
