"""The time at which a player would play each packet or frame of a track."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

# Timestamps jitter by rounding and by codec delay; beyond this, audio is missing or the clocks drift.
JITTER_SECONDS = 0.05
# Timestamps that come back to the count of samples within this many pieces were only wrong.
_LOOKAHEAD = 32
# A longer step back is a new clock, as in files that were joined.
_RESTART_SECONDS = 0.5
# Where a container has one timeline for all its tracks, a step back is an overlap unless it is this long.
_TIMELINE_RESTART_SECONDS = 10.0


class Clock:
    """Counts samples, and follows the timestamps wherever the two part for good.

    Args:
        origin: The timestamp of time 0.
        has_timeline: Whether the container promises timestamps that never restart.
    """

    def __init__(self, origin: float, has_timeline: bool) -> None:
        self._shift, self._has_timeline = -origin, has_timeline
        self._is_looking_ahead = False
        self.now = 0.0

    def correct(self, seconds: float) -> None:
        """Add some seconds to every timestamp to come."""
        self._shift += seconds

    def is_before(self, timestamp: float | None, time: float) -> bool:
        """Whether the next piece, which has `timestamp`, is sure to begin before `time`."""
        own = self.now if timestamp is None else max(timestamp + self._shift, self.now)
        return own < time and not self._is_looking_ahead

    def place[Content](
        self, pieces: Iterable[tuple[float | None, float, Content]], count_from: float
    ) -> Iterator[tuple[float, Content]]:
        """From each piece's timestamp, seconds and content, its time and content.

        Before `count_from`, the count is only as good as the last timestamp: pieces are skipped,
        and a decoder that starts midway may drop samples.
        """
        source = iter(pieces)
        ahead: deque[tuple[float | None, float, Content]] = deque()
        while piece := ahead.popleft() if ahead else next(source, None):
            timestamp, seconds, content = piece
            if timestamp is not None and abs(timestamp + self._shift - self.now) > JITTER_SECONDS:
                self._is_looking_ahead = True
                ahead.extend(islice(source, _LOOKAHEAD - len(ahead)))
                # At the end nothing can come back, and no sample is dropped on a doubt.
                is_doubtful = len(ahead) < _LOOKAHEAD and timestamp + self._shift < self.now
                if not is_doubtful and not self._returns(ahead, self.now + seconds):
                    self._follow(timestamp)
            elif timestamp is not None and self.now < count_from:
                self.now = timestamp + self._shift
            self._is_looking_ahead = bool(ahead)
            yield self.now, content
            self.now += seconds

    def _returns(self, pieces: Iterable[tuple[float | None, float, object]], count: float) -> bool:
        for timestamp, seconds, _ in pieces:
            if timestamp is not None and abs(timestamp + self._shift - count) <= JITTER_SECONDS:
                return True
            count += seconds
        return False

    def _follow(self, timestamp: float) -> None:
        is_overlap = self._has_timeline and timestamp > _RESTART_SECONDS
        longest_step = _TIMELINE_RESTART_SECONDS if is_overlap else _RESTART_SECONDS
        if timestamp + self._shift < self.now - longest_step:
            self._shift = self.now - timestamp
        else:
            self.now = timestamp + self._shift
