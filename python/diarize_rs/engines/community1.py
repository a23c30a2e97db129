"""pyannote's community-1, with our own shortcuts and second pass unless it is to be exact."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import asdict

from .. import _core
from .._core import SAMPLE_RATE, EmbeddedWindow
from ..audio import SampleBuffer
from ..diarization import Diarization
from ..extraction import Extraction, Origin
from ..networks.loader import Networks
from ..options import Clustering, SpeakerBounds, WindowOptions
from ..settings import Settings
from .base import Recording
from .extractor import Extractor
from .pooling import PerWindow, Pooling, Shared, TrunkPlan
from .tasks import TaskQueue, workers
from .windows import WindowPlan, WindowRunner


class Community1:
    """Segmentation, embedding and clustering."""

    def __init__(self, settings: Settings, networks: Networks) -> None:
        settings.refuse("community1", {"preset", "turn_options"})
        self._settings, self._networks = settings, networks
        self._windows = settings.window_options or WindowOptions()

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        self._networks.segmenter()
        self._networks.embedder()
        self._networks.plda()

    def diarize(
        self, recording: Recording, bounds: SpeakerBounds, clustering: Clustering | None
    ) -> Diarization:
        """The result for a whole recording."""
        return self.extract(recording).diarize(
            min_speakers=bounds.least,
            max_speakers=bounds.most,
            clustering=clustering,
            options=self._settings.cluster_options,
            threads=self._settings.workers,
        )

    def extract(self, recording: Recording) -> Extraction:
        """All that the networks find in a recording."""
        settings, step = self._settings, self._windows.step_samples
        _core.check_geometry(recording.expected_samples or 1, step, 0)
        collector = _core.Collector(step, self._networks.plda()._core)
        with workers(settings.workers) as pool:
            extractor, pooling = self._extractor(pool)
            for window in embedded_windows(extractor, recording, step):
                collector.push(window)
        shared = pooling.core if isinstance(pooling, Shared) else None
        options = {"exact": settings.exact, **asdict(self._windows)}
        origin = Origin(
            recording.name, recording.offset, self._networks.embedder().identity, options
        )
        return Extraction(collector.finish(extractor.samples / SAMPLE_RATE, shared), origin)

    def _extractor(self, pool: Executor) -> tuple[Extractor, Pooling]:
        step, backlog, buffer = self._windows.step_samples, self._settings.workers, SampleBuffer()
        pooling: Pooling
        if self._settings.exact:
            plan = WindowPlan(step, pad_with_zeros=True)
            pooling = PerWindow(self._networks.embedder().embed, TaskQueue(pool, 2 * backlog))
        else:
            plan = WindowPlan(step, stride=max(int(self._windows.max_gap * SAMPLE_RATE) // step, 1))
            pooling = Shared(
                self._networks.embedder(),
                TrunkPlan(),
                buffer,
                TaskQueue(pool, backlog),
                probes=True,
            )
        windows = WindowRunner(self._networks.segmenter(), plan, buffer, TaskQueue(pool, backlog))
        return Extractor(buffer, windows, pooling), pooling


def embedded_windows(
    extractor: Extractor, recording: Recording, step: int
) -> Iterator[EmbeddedWindow]:
    """Every window of a recording, with the size limits kept and progress reported."""

    def windows() -> Iterator[EmbeddedWindow]:
        for block in recording.blocks:
            _core.check_geometry(extractor.samples + len(block), step, extractor.samples)
            yield from extractor.push(block)
        yield from extractor.finish()

    for window in windows():
        recording.advance(window.index * step)
        yield window
