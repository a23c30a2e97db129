"""The one state machine that files and live audio are pushed through."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor

from .. import _core
from .._core import SAMPLE_RATE, EmbeddedWindow
from ..arrays import Floats
from ..audio import SampleBuffer
from ..networks.loader import Networks
from .base import Recording
from .pooling import PerWindow, Pooling, Shared, TrunkPlan
from .tasks import TaskQueue
from .windows import Window, WindowPlan, WindowRunner


class Extractor:
    """Samples in, embedded windows out. It holds only the samples that it still needs.

    Args:
        networks: The segmenter, the embedder and the PLDA.
        windows: Which windows to run.
        trunk: How to share the trunk between them; one pass for each window if absent.
        pool: Where to run the networks; in the calling thread if absent.
        backlog: Tasks of each network to keep under way.
        on_segmented: Sees each window before it is embedded.
    """

    def __init__(
        self,
        networks: Networks,
        windows: WindowPlan,
        trunk: TrunkPlan | None,
        pool: Executor | None = None,
        backlog: int = 0,
        on_segmented: Callable[[Window], None] | None = None,
    ) -> None:
        self._networks, self._step, self._on_segmented = networks, windows.step, on_segmented
        self._buffer = SampleBuffer()
        self._windows = WindowRunner(
            networks.segmenter(), windows, self._buffer, TaskQueue(pool, backlog)
        )
        self._pooling: Pooling
        if trunk:
            self.embedder = networks.embedder().identity
            self._pooling = Shared(
                networks.embedder(), trunk, self._buffer, TaskQueue(pool, backlog)
            )
        else:
            embed, self.embedder = networks.window_embedder()
            self._pooling = PerWindow(embed, TaskQueue(pool, 2 * backlog))

    @property
    def samples(self) -> int:
        """How many have been pushed."""
        return self._buffer.end

    def push(self, samples: Floats) -> Iterator[EmbeddedWindow]:
        """The windows that are done after some more samples."""
        self._buffer.append(samples)
        yield from self._advance(final=False)
        yield from self._pooling.ready()
        self._buffer.forget(min(self._windows.needed_from, self._pooling.needed_from))

    def finish(self) -> Iterator[EmbeddedWindow]:
        """All the other windows."""
        yield from self._advance(final=True)
        yield from self._pooling.ready(final=True)

    def extract(self, recording: Recording) -> _core.Extraction:
        """Push a whole recording, within the size limits, and report the progress."""
        collector = _core.Collector(self._step, self._networks.plda()._core)

        def collect(windows: Iterator[EmbeddedWindow]) -> None:
            for window in windows:
                collector.push(window)
                recording.advance(window.index * self._step)

        _core.check_geometry(recording.expected_samples or 1, self._step, 0)
        for block in recording.blocks:
            _core.check_geometry(self.samples + len(block), self._step, self.samples)
            collect(self.push(block))
        collect(self.finish())
        shared = self._pooling.core if isinstance(self._pooling, Shared) else None
        return collector.finish(self.samples / SAMPLE_RATE, shared)

    def _advance(self, final: bool) -> Iterator[EmbeddedWindow]:
        for window in self._windows.ready(final=final):
            if self._on_segmented:
                self._on_segmented(window)
            self._pooling.add(window)
            yield from self._pooling.ready()
