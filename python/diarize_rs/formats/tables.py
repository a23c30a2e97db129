"""Turns as plain text, CSV and Audacity labels."""

import csv
import io
from collections.abc import Sequence

from ..turn import Turn

# A spreadsheet would run a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def clock(seconds: float, decimal: str = ".") -> str:
    """A time as `HH:MM:SS.mmm`."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{decimal}{milliseconds % 1000:03}"


def single_line(text: str) -> str:
    """Text with line breaks, tabs and terminal controls as plain spaces."""
    return " ".join(text.translate(_CONTROLS).split())


_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")
_CONTROLS_IN_CELLS = {code: " " for code in _CONTROLS if chr(code) not in "\t\r\n"}


def write_text(turns: Sequence[Turn]) -> str:
    """A line for each turn, and the number of speakers."""
    if not turns:
        return "No speech detected.\n"
    speakers = len({turn.speaker for turn in turns})
    lines = [
        f"{clock(turn.start)}  {clock(turn.end)}  {single_line(turn.speaker)}\n" for turn in turns
    ]
    return f"{''.join(lines)}{speakers} speaker{'s' * (speakers > 1)}\n"


def write_csv(turns: Sequence[Turn]) -> str:
    """A header, and a row for each turn."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["start", "end", "duration", "speaker", "confidence"])
    for turn in turns:
        name = turn.speaker.translate(_CONTROLS_IN_CELLS)
        speaker = "'" * name.lstrip(" ").startswith(_FORMULA_STARTS) + name
        table.writerow(
            [
                f"{turn.start:.3f}",
                f"{turn.end:.3f}",
                f"{turn.duration:.3f}",
                speaker,
                turn.confidence,
            ]
        )
    return text.getvalue()


def write_audacity(turns: Sequence[Turn]) -> str:
    """A label track for File > Import > Labels."""
    return "".join(
        f"{turn.start:.3f}\t{turn.end:.3f}\t{single_line(turn.speaker)}\n" for turn in turns
    )
