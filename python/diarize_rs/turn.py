"""A turn, and turns in the numbered form that the core takes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

# The name of a recording that came from memory or a pipe.
UNNAMED = "unnamed"
# No time is later than this, in seconds: about four months.
LATEST = 10_000_000

NumberedTurn = tuple[float, float, int, float | None]


class Turn(NamedTuple):
    """One speaker talking without a break. Times are seconds; `confidence` runs from 0 to 1."""

    start: float
    end: float
    speaker: str
    confidence: float | None = None

    @property
    def duration(self) -> float:
        """Seconds."""
        return self.end - self.start


def speaker_label(index: int) -> str:
    """The name of an anonymous speaker."""
    return f"SPEAKER_{index:02}"


def numbered(turns: Iterable[Turn], speakers: Sequence[str]) -> list[NumberedTurn]:
    """`turns` with each speaker as an index into `speakers`."""
    index = {speaker: position for position, speaker in enumerate(speakers)}
    return [(start, end, index[speaker], confidence) for start, end, speaker, confidence in turns]


def named(turns: Iterable[NumberedTurn], speakers: Sequence[str]) -> list[Turn]:
    """The inverse of `numbered`."""
    return [
        Turn(start, end, speakers[index], confidence) for start, end, index, confidence in turns
    ]
