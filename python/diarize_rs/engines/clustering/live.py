"""community-1 on live audio."""

from collections.abc import Iterable

from ... import _core
from ..._core import SAMPLE_RATE, WINDOW_SAMPLES, EmbeddedWindow
from ...arrays import Floats
from ...networks.loader import Networks
from ...options import MatcherOptions
from ...results.turn import NumberedTurn
from .extractor import Extractor
from .framing import WindowPlan
from .pooling import TrunkPlan

# Live embeddings cover 3 s, not 10, and have the PLDA's mean removed, so their thresholds differ.
LIVE_MATCHER = MatcherOptions(
    speaker_threshold=0.55, embedding_threshold=0.4, min_speech_duration=1.5
)

# A window ends on every second, the first one included.
_WINDOWS = WindowPlan(SAMPLE_RATE, batch=1, lead=WINDOW_SAMPLES // SAMPLE_RATE - 1)
# The features' mean comes from the ten seconds that have been heard.
_TRUNK = TrunkPlan("live", block=SAMPLE_RATE, context=6, past=106, future=6)


class LiveCommunity1:
    """One stream."""

    def __init__(self, networks: Networks, options: MatcherOptions | None) -> None:
        self._extractor = Extractor(networks, _WINDOWS, _TRUNK)
        start = _WINDOWS.first_sample(0) / SAMPLE_RATE
        self._live = _core.Live(
            _WINDOWS.step, start, options or LIVE_MATCHER, networks.plda()._core
        )

    def push(self, samples: Floats) -> list[NumberedTurn]:
        """The turns that some more samples settle."""
        return self._label(self._extractor.push(samples))

    def finish(self) -> list[NumberedTurn]:
        """All the turns that are not yet settled."""
        return self._label(self._extractor.finish()) + self._live.finish()

    def open_turns(self) -> list[NumberedTurn]:
        """Turns that have begun for certain, and may still grow."""
        return self._live.open_turns()

    def embeddings(self) -> tuple[Floats, str]:
        """A row for each speaker number, and the embedder's identity."""
        return self._live.embeddings(), self._extractor.embedder

    def _label(self, windows: Iterable[EmbeddedWindow]) -> list[NumberedTurn]:
        return [turn for window in windows for turn in self._live.push(window)]
