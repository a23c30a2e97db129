"""Checking the times of a transcript's words against the recording that they are said to be of."""

import numpy as np

from ..arrays import Doubles
from ..errors import FormatError
from ..results.diarization import Diarization
from ..results.turn import clock

# Whisper pads its last window to 30 s, and may give times within the padding.
_OVERRUN_SECONDS = 30.0
# With more of its words after that, a transcript is not of this recording.
_MOST_LATE_WORDS = 1 / 3
# The median word lasts between these, in seconds.
_WORD_SECONDS = 0.08, 2.5
# Seconds that words must cover twice, and of speech that they must leave, for a clock to have restarted.
_SHORTEST_PIECE = 4.0
_FEWEST_WORDS = 8


def are_milliseconds(starts: Doubles, ends: Doubles, result: Diarization) -> bool:
    """Whether the times cannot be seconds, and as milliseconds fit both speech and the recording."""
    typical, last = float(np.median(ends - starts)), float(ends.max())
    return (
        last > _length(result) + _OVERRUN_SECONDS
        and _WORD_SECONDS[0] <= typical / 1000 <= _WORD_SECONDS[1]
        # Hundredths of a second, taken for thousandths, would reach a tenth of the way.
        and last / 1000 > _spoken(result) / 5
    )


def require_same_clock(starts: Doubles, ends: Doubles, result: Diarization) -> None:
    """Refuse times that run far past the recording, or that start again within it."""
    length = _length(result)
    may_go_on = result.heard is not None and result.recording_duration is None
    late = np.mean(starts > length + _OVERRUN_SECONDS)
    if not may_go_on and (late > _MOST_LATE_WORDS or starts.min() > length + _SHORTEST_PIECE):
        raise FormatError(
            f"the transcript runs from {clock(starts.min())} to {clock(ends.max())}, but the "
            f"{'recording' if result.recording_duration else 'result'} ends at {clock(length)}: "
            "its clock is another, counts milliseconds or the like, or is of another recording"
        )
    if (restart := _first_restart(starts, ends, result)) is not None:
        raise FormatError(
            f"the transcript's clock restarts after {clock(ends[restart - 1])}, at word {restart + 1}; "
            "add to each piece's times the time at which it begins in the recording"
        )


def _first_restart(starts: Doubles, ends: Doubles, result: Diarization) -> int | None:
    """The first word of the second piece, if the recording was transcribed in pieces, each from 0.

    Then the words cover about as much time twice as they leave speech uncovered. One channel's words
    after another's also go back to 0, but those reach the end of the speech.
    """
    restarts = 1 + np.flatnonzero(starts[1:] < np.minimum(ends[:-1] / 2, ends[:-1] - 1))
    if not len(restarts):
        return None
    reached = np.maximum.accumulate(ends)[:-1]
    again = np.minimum(ends[1:], reached) - starts[1:]
    # A pause within a piece counts too.
    again += np.where(starts[1:] < reached, np.clip(starts[1:] - ends[:-1], 0, 1), 0)
    twice = again.clip(0)[restarts[0] - 1 :].sum()
    uncovered = (_spoken(result) if result.heard is None else _length(result)) - ends.max()
    is_restart = twice > max(_SHORTEST_PIECE / 2, ends.max() / 20) and uncovered > max(
        _SHORTEST_PIECE, twice / 2
    )
    # A few interjections within somebody's long cue are no piece.
    has_words = np.count_nonzero(starts[1:] < reached) >= min(_FEWEST_WORDS, len(starts) / 4)
    return int(restarts[0]) if is_restart and has_words else None


def _length(result: Diarization) -> float:
    return result.recording_duration or result.duration


def _spoken(result: Diarization) -> float:
    """The time at which the last turn ends."""
    return max(turn.end for turn in result.unshaped_turns or result)
