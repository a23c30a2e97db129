"""A turn, and turns in the numbered form that the core takes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..errors import OptionError

# The name of a recording that came from memory or a pipe.
UNNAMED = "unnamed"
# The speaker of turns that were dropped from a result. No real one has an empty name.
NOBODY = ""
# No time is later than this, in seconds: about four months.
LATEST = 10_000_000

type NumberedTurn = tuple[float, float, int, float | None]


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


def clock(seconds: float, decimal: str = ".") -> str:
    """A time as `HH:MM:SS.mmm`."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{decimal}{milliseconds % 1000:03}"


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


def in_milliseconds(turns: Iterable[Turn], offset: float, duration: float) -> Iterator[Turn]:
    """Turns moved by `offset`, rounded as every format writes them, and kept within the audio."""
    last = math.floor((offset + duration) * 1000) / 1000
    for start, end, speaker, confidence in turns:
        start, end = round(max(start, 0) + offset, 3), min(round(end + offset, 3), last)
        if start < end:
            yield Turn(start, end, speaker, None if confidence is None else round(confidence, 3))


def labelled(turns: Iterable[NumberedTurn], offset: float, duration: float) -> tuple[Turn, ...]:
    """An engine's turns with anonymous speakers, as `in_milliseconds` leaves them."""
    anonymous = (
        Turn(start, end, speaker_label(who), confidence) for start, end, who, confidence in turns
    )
    return tuple(in_milliseconds(anonymous, offset, duration))


def by_label[Row](rows: Iterable[Row]) -> dict[str, Row]:
    """An engine's row for each speaker number, by that speaker's anonymous name."""
    return {speaker_label(number): row for number, row in enumerate(rows)}


def with_names(turns: Iterable[Turn], names: Mapping[str, str]) -> tuple[Turn, ...]:
    """The times of `turns` under new names. A speaker who has none is `NOBODY`."""
    return tuple(Turn(start, end, names.get(who, NOBODY)) for start, end, who, _ in turns)


def keep_names(turns: Iterable[Turn], speakers: Iterable[str]) -> tuple[Turn, ...]:
    """The times of `turns`, with every speaker but `speakers` as `NOBODY`."""
    return with_names(turns, {who: who for who in speakers})


def _plain(start: float, end: float, speaker: str, confidence: float | None = None) -> Turn:
    return Turn(
        float(start), float(end), speaker, None if confidence is None else float(confidence)
    )


def checked(turns: Iterable[Turn]) -> tuple[Turn, ...]:
    """Any turns or tuples as `Turn`s sorted by start, if their times and names are sound."""
    given = [
        turn if type(turn) is Turn and type(turn[0]) is type(turn[1]) is float else _plain(*turn)
        for turn in turns
    ]
    for start, end, speaker, confidence in given:
        if not (
            0 <= start < end <= LATEST
            and isinstance(speaker, str)
            and speaker
            and 0 <= (confidence or 0) <= 1
        ):
            raise OptionError(
                f"a turn needs 0 <= start < end <= {LATEST} and a speaker's name: {start}, {end}, {speaker!r}"
            )
    return tuple(sorted(given, key=lambda turn: turn.start))
