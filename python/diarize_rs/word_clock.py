"""Checking the times of a transcript's words against the recording that they are said to be of."""

import numpy as np

from .arrays import Doubles
from .diarization import Diarization
from .errors import FormatError
from .formats.tables import clock

# Whisper pads its last window to 30 s, and may give times within the padding.
_OVERRUN_SECONDS = 30.0
# With more of its words after that, a transcript is not of this recording.
_MOST_LATE_WORDS = 1 / 3
# The median word lasts between these, in seconds. With a few words, it may be a long title instead.
_WORD_SECONDS = 0.08, 2.5
_ENOUGH_WORDS = 10
_NO_WORD_LASTS = 20.0
# Seconds. Nobody cuts a recording into shorter pieces to transcribe it.
_SHORTEST_PIECE = 8.0


def are_milliseconds(starts: Doubles, ends: Doubles, result: Diarization) -> bool:
    """Whether the times cannot be seconds, and as milliseconds fit both speech and the recording."""
    typical, last = float(np.median(ends - starts)), ends.max()
    fits = len(starts) < _ENOUGH_WORDS and last <= _length(result) + _OVERRUN_SECONDS
    if typical < _NO_WORD_LASTS or fits:
        return False
    # Hundredths of a second, taken for thousandths, would reach a tenth of the way.
    if _WORD_SECONDS[0] <= typical / 1000 <= _WORD_SECONDS[1] and last / 1000 > _spoken(result) / 5:
        return True
    raise FormatError(
        f"the transcript's times are not seconds, nor for certain milliseconds: a word lasts {typical:g}, "
        f"and the last ends at {last:g}, in a recording of {_length(result):.0f} s"
    )


def require_same_clock(starts: Doubles, ends: Doubles, result: Diarization) -> None:
    """Refuse times that run far past the recording, or that start again within it."""
    length = _length(result)
    may_go_on = result.heard is not None and result.recording_duration is None
    late = np.mean(starts > length + _OVERRUN_SECONDS)
    if not may_go_on and (late > _MOST_LATE_WORDS or starts.min() > length + _SHORTEST_PIECE):
        raise FormatError(
            f"the transcript runs from {clock(starts.min())} to {clock(ends.max())}, but the recording "
            f"ends at {clock(length)}: it has another clock, counts milliseconds, or is of another recording"
        )
    if (restart := _first_restart(starts, ends, result)) is not None:
        raise FormatError(
            f"the transcript's clock restarts after {clock(ends[restart - 1])}, at word {restart + 1}; "
            "add to each piece's times the time at which it begins in the recording"
        )


def _first_restart(starts: Doubles, ends: Doubles, result: Diarization) -> int | None:
    """The first word of the second piece, if the recording was transcribed in pieces, each from 0.

    One channel's words after another's also go back to 0, but those reach the end of the speech.
    """
    restarts = 1 + np.flatnonzero((starts[1:] < ends[:-1] / 4) & (starts[1:] < ends[:-1] - 1))
    if not len(restarts) or ends.max() < _SHORTEST_PIECE:
        return None
    reaches = np.maximum.reduceat(ends, np.r_[0, restarts])
    longest = reaches.max()
    are_pieces = reaches[1] > starts[0] and (len(reaches) > 2 or reaches[0] > longest / 2)
    end = _spoken(result) if result.heard is None else _length(result)
    leaves_speech = end - longest > (reaches.sum() - longest) / 2
    return int(restarts[0]) if are_pieces and leaves_speech else None


def _length(result: Diarization) -> float:
    return result.recording_duration or result.duration


def _spoken(result: Diarization) -> float:
    """The time at which the last turn ends."""
    return max(turn.end for turn in result.unshaped_turns or result)
