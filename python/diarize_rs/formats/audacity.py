"""Turns as an Audacity label track."""

from ..results.diarization import Diarization
from .text import single_line


def write_audacity(result: Diarization) -> str:
    """A label track for File > Import > Labels."""
    return "".join(
        f"{turn.start:.3f}\t{turn.end:.3f}\t{single_line(turn.speaker)}\n" for turn in result
    )
