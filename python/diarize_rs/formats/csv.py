"""Turns as CSV."""

import csv
import io

from ..results.diarization import Diarization
from .text import CONTROLS

# A spreadsheet would run a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CONTROLS_IN_CELLS = {code: " " for code in CONTROLS if chr(code) not in "\t\r\n"}


def write_csv(result: Diarization) -> str:
    """A header, and a row for each turn."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["start", "end", "duration", "speaker", "confidence"])
    for turn in result:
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
