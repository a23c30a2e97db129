"""NIST's RTTM and UEM files."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

from ..errors import FormatError, listed
from ..files import StrPath
from ..files.text import read_text
from ..results.diarization import Diarization
from ..results.turn import LATEST, Turn

_OTHER_RECORDS = {
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
}
# What may follow the speaker. A larger whole number is the rest of a name such as "Speaker 2".
_UNKNOWN = re.compile(r"<NA>|NA|-|[01]|[-+]?\d*\.\d*\*?", re.IGNORECASE)
_NEEDS_ESCAPE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]|%(?=[0-9A-Fa-f]{2})")
_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|-0\.?0*", re.ASCII)


def write_rttm(result: Diarization, name: str | None = None) -> str:
    """One `SPEAKER` line a turn. White space in a name is written as in a URL: `%20`."""
    recording = _escaped(name or result.name)
    return "".join(
        f"SPEAKER {recording} 1 {turn.start:.3f} {turn.duration:.3f} <NA> <NA> {_escaped(turn.speaker)} <NA> <NA>\n"
        for turn in result
    )


def read_rttm(path: StrPath) -> dict[str, Diarization]:
    """Each recording in a file, by name."""
    recordings: dict[str, list[Turn]] = {}
    for where, fields in _records(path):
        if fields[0].upper() in _OTHER_RECORDS:
            continue
        if fields[0].upper() != "SPEAKER":
            raise FormatError(f"{where}: {fields[0][:40]!r} is not an RTTM record type")
        if not 8 <= len(fields) <= 10 or not all(map(_UNKNOWN.fullmatch, fields[8:])):
            raise FormatError(
                f"{where}: expected 8 to 10 fields, the eighth a speaker; write a space in a name as %20"
            )
        start, duration = _seconds(where, fields[3]), _seconds(where, fields[4])
        turns = recordings.setdefault(_name(fields[1]), [])
        if (end := round(start + duration, 9)) > start:
            turns.append(Turn(start, end, _name(fields[7])))
    return {name: Diarization(tuple(turns), name=name) for name, turns in recordings.items()}


def read_uem(path: StrPath) -> dict[str, list[tuple[float, float]]]:
    """The regions to score in each recording."""
    regions: dict[str, list[tuple[float, float]]] = {}
    for where, fields in _records(path):
        if len(fields) != 4:
            raise FormatError(f"{where}: expected a recording, a channel, a start and an end")
        start, end = _seconds(where, fields[2]), _seconds(where, fields[3])
        if end < start:
            raise FormatError(f"{where}: the region ends before it starts")
        regions.setdefault(_name(fields[0]), []).append((start, end))
    return regions


def require_recordings[Recording](
    path: StrPath, recordings: Mapping[str, Recording], names: Iterable[str]
) -> list[Recording]:
    """What a file has for each of some recordings. A name that matches nothing is an error."""
    wanted = [unicodedata.normalize("NFC", name) for name in names]
    # Another tool's RTTM may hold a name with a `%20` of its own, which we have read as a space.
    unquoted = {_name(name): name for name in recordings}
    wanted = [name if name in recordings else unquoted.get(_name(name), name) for name in wanted]
    if lacking := [name for name in wanted if name not in recordings]:
        raise FormatError(
            f"{path} has no recording {listed(lacking)} (it has {listed(recordings)})"
        )
    return [recordings[name] for name in wanted]


def _records(path: StrPath) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        # Files joined with `cat` keep the byte-order mark of each.
        fields = line.lstrip("\ufeff").split()
        if fields and not fields[0].startswith((";", "#")):
            yield f"{path}, line {number}", fields


def _seconds(where: str, text: str) -> float:
    if not _NUMBER.fullmatch(text) or float(text) > LATEST / 2:
        raise FormatError(f"{where}: {text[:40]!r} is not a time in seconds, such as 12.5")
    return float(text)


def _name(field: str) -> str:
    return unicodedata.normalize("NFC", unquote(field))


def _escaped(name: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: quote(match[0]), name)
