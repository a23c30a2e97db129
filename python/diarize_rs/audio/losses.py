"""Finding the audio that FFmpeg drops without an error."""

import math

from .clock import JITTER_SECONDS
from .seeking import Packet

# The most bytes that a container puts between two packets itself.
_LARGEST_OVERHEADS = {"flac": 0, "flv": 512, "matroska": 512, "ogg": 512}
_LARGEST_OTHER_OVERHEAD = 4096
# MP4's index finds every packet, and the others' timestamps are only counted.
_WITHOUT_LOSSES = ("aac", "mov", "mp3", "wav")
# The gap in the timestamps and that in the bytes can show as far apart as an Ogg page is long.
_SHOW_WITHIN_SECONDS = 5.5


class Losses:
    """Tells a gap that damage left from one that was recorded: FFmpeg passed over bytes there.

    Attributes:
        has_lost: Whether audio has been lost so far.
    """

    def __init__(self, kind: str) -> None:
        self.has_lost = False
        self._has_no_gaps = kind == "flac"
        self._overhead = _LARGEST_OVERHEADS.get(kind, _LARGEST_OTHER_OVERHEAD)
        self._position: int | None = None
        self._size = 0
        self._end: float | None = None
        # Seconds of audio since each kind of gap was last seen.
        self._since_byte_gap = self._since_time_gap = math.inf

    @staticmethod
    def can_show(kind: str) -> bool:
        """Whether a kind of container can have such a gap."""
        return kind not in _WITHOUT_LOSSES

    def precede(self, packet: Packet, times: tuple[float, float] | None) -> bool:
        """Whether a packet shows that audio was lost before it. It has `times` if it is of the track."""
        # The packets of one Ogg page share its position, and a parser may hand one over late.
        if packet.pos is not None and packet.pos > (self._position or 0):
            if packet.pos - (self._position or packet.pos) - self._size > self._overhead:
                self._since_byte_gap = 0
            self._position, self._size = packet.pos, 0
        self._size += packet.size
        if times is None:
            return False
        start, end = times
        if self._end is not None and start > self._end + JITTER_SECONDS:
            self._since_time_gap = 0
        self._end = end
        since_byte_gap = 0 if self._has_no_gaps else self._since_byte_gap
        is_lost = max(since_byte_gap, self._since_time_gap) < _SHOW_WITHIN_SECONDS
        self.has_lost |= is_lost
        self._since_byte_gap += end - start
        self._since_time_gap += math.inf if is_lost else end - start
        return is_lost
