"""Finding the audio that FFmpeg drops without an error."""

import math

from .clock import JITTER_SECONDS
from .seeking import Packet

# The containers in which FFmpeg looks for the next good packet, and the most bytes that each puts
# between two packets itself.
LARGEST_OVERHEADS = {
    "asf": 4096,
    "flac": 0,
    "flv": 512,
    "matroska": 512,
    "mpegts": 4096,
    "ogg": 512,
}
# The gap in the timestamps may show a few packets after that in the bytes.
_SHOWS_WITHIN_SECONDS = 1.0


class Losses:
    """Tells a gap that damage left from one that was recorded: FFmpeg passed over bytes there."""

    def __init__(self, kind: str) -> None:
        self._has_no_gaps = kind == "flac"
        self._overhead = LARGEST_OVERHEADS[kind]
        self._position: int | None = None
        self._size = 0
        self._end: float | None = None
        self._passed_over_at = -math.inf

    def precede(self, packet: Packet, times: tuple[float, float] | None) -> bool:
        """Whether audio was lost before a packet. It has `times` if it is of the track."""
        # The packets of one Ogg page share its position, and a parser may hand one over late.
        if packet.pos is not None and packet.pos > (self._position or 0):
            if packet.pos - (self._position or packet.pos) - self._size > self._overhead:
                self._passed_over_at = self._end or 0.0
            self._position, self._size = packet.pos, 0
        self._size += packet.size
        if times is None:
            return False
        before, (start, self._end) = self._end, times
        if before is None or start <= before + JITTER_SECONDS:
            return False
        return self._has_no_gaps or before - self._passed_over_at < _SHOWS_WITHIN_SECONDS
