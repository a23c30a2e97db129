"""The one state machine that files and live audio are pushed through."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

from ... import _core
from ..._core import SAMPLE_RATE, EmbeddedWindow
from ...arrays import Floats
from ...audio import SampleBuffer
from ...networks.loader import Networks
from ...runtimes.pool import TaskQueue
from ..base import Recording
from .framing import Framer, WindowPlan, within_limits
from .pooling import PerWindowPooling, Pooling, SharedPooling, TrunkPlan
from .windows import Window, WindowRunner

# Clustering a longer recording takes about as much memory as the networks did.
_LONG_SECONDS = 3600

_log = logging.getLogger(__name__)


class Extractor:
    """Samples in, embedded windows out. It holds only the samples that it still needs.

    The samples are framed into windows (`framing`), segmented (`windows`) and embedded (`pooling`).
    Both networks run on the pool, while the calling thread decodes.

    Args:
        networks: The segmenter, the embedder, the PLDA and the pool.
        windows: Which windows to run.
        trunk: How to share the trunk between them; one pass for each window if absent.
        on_segmented: Sees each window before it is embedded.
    """

    def __init__(
        self,
        networks: Networks,
        windows: WindowPlan,
        trunk: TrunkPlan | None,
        *,
        on_segmented: Callable[[Window], None] | None = None,
    ) -> None:
        self._networks, self._step, self._on_segmented = networks, windows.step, on_segmented
        pool, caller = networks.pool, object()
        # A live push waits for all the work that it starts.
        backlog = 0 if trunk and trunk.is_live else pool.threads
        self._segmenting = TaskQueue[list[Window]](pool, backlog, caller)
        self._embedding = TaskQueue[Any](pool, backlog if trunk else 2 * backlog, caller)
        self._buffer = SampleBuffer()
        self._framer = Framer(windows, self._buffer)
        self._windows = WindowRunner(networks.segmenter(), windows, self._segmenting)
        self._pooling: Pooling
        if trunk:
            self.embedder = networks.embedder().identity
            self._pooling = SharedPooling(networks.embedder(), trunk, self._buffer, self._embedding)
        else:
            embed, self.embedder, _ = networks.window_embedder()
            self._pooling = PerWindowPooling(embed, self._embedding)

    def push(self, samples: Floats) -> Iterator[EmbeddedWindow]:
        """The windows that are done after some more samples."""
        self._buffer.append(samples)
        yield from self._advance(final=False)
        self._buffer.forget(min(self._framer.needed_from, self._pooling.needed_from))

    def finish(self) -> Iterator[EmbeddedWindow]:
        """All the other windows."""
        return self._advance(final=True)

    def extract(self, recording: Recording) -> _core.Extraction:
        """Push a whole recording, within the size limits, and report the progress."""
        collector = _core.Collector(self._step, self._networks.plda()._core)
        began = time.perf_counter()

        def collect(windows: Iterator[EmbeddedWindow]) -> None:
            for window in windows:
                collector.push(window)
                recording.advance(window.index * self._step)

        try:
            for block in within_limits(recording.blocks, self._step, recording.expected_samples):
                collect(self.push(block))
            collect(self.finish())
        finally:
            self._segmenting.cancel()
            self._embedding.cancel()
        shared = self._pooling.core if isinstance(self._pooling, SharedPooling) else None
        seconds, elapsed = self._buffer.end / SAMPLE_RATE, time.perf_counter() - began
        _log.info("segmented and embedded %.1f s of audio in %.2f s", seconds, elapsed)
        if seconds > _LONG_SECONDS:
            self._networks.release_idle_memory()
        return collector.finish(seconds, shared)

    def _advance(self, final: bool) -> Iterator[EmbeddedWindow]:
        for window in self._windows.run(self._framer.ready(final=final), final=final):
            if self._on_segmented:
                self._on_segmented(window)
            self._pooling.add(window)
            yield from self._pooling.ready()
        yield from self._pooling.ready(final=final)
