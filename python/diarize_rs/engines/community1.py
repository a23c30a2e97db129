"""pyannote's community-1, with our own shortcuts and second pass unless it is to be exact."""

from dataclasses import asdict, replace

from .._core import SAMPLE_RATE
from ..diarization import Diarization
from ..errors import OptionError
from ..extraction import Extraction
from ..networks.loader import Networks
from ..options import Clustering, SpeakerBounds, WindowOptions
from ..settings import Settings
from .base import Recording
from .extractor import Extractor
from .live import LiveCommunity1
from .pooling import TrunkPlan
from .replay import replay
from .tasks import workers
from .windows import WindowPlan


class Community1:
    """Segmentation, embedding and clustering."""

    def __init__(self, settings: Settings, networks: Networks) -> None:
        settings.refuse("community1", {"preset", "turn_options"})
        networks.check_embedder()
        networks.expect_all()
        self._settings, self._networks = settings, networks
        self._windows = settings.window_options or WindowOptions()

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        self._networks.segmenter()
        self._networks.window_embedder()
        self._networks.plda()

    def diarize(
        self, recording: Recording, bounds: SpeakerBounds, clustering: Clustering | None
    ) -> Diarization:
        """The result for a whole recording."""
        settings = self._settings
        if clustering == "online":
            bounds.refuse("online clustering")
            return replay(self.stream(), recording, recording.advance)
        if settings.matcher_options:
            raise OptionError("matcher_options applies only to streams and online clustering")
        return self.extract(recording).diarize(
            min_speakers=bounds.least,
            max_speakers=bounds.most,
            clustering=clustering,
            options=settings.cluster_options,
            threads=settings.workers,
        )

    def extract(self, recording: Recording) -> Extraction:
        """All that the networks find in a recording."""
        settings, step = self._settings, self._windows.step_samples
        stride = 1 if settings.exact else max(int(self._windows.max_gap * SAMPLE_RATE) // step, 1)
        plans = (
            WindowPlan(step, stride, pad_with_zeros=settings.exact),
            None if settings.exact else TrunkPlan(),
        )
        with workers(settings.workers) as pool:
            extractor = Extractor(self._networks, *plans, pool, settings.workers)
            found = extractor.extract(recording)
        options = {"exact": settings.exact, **asdict(self._windows)}
        origin = recording.origin(found.duration())
        return Extraction(found, replace(origin, embedder=extractor.embedder, options=options))

    def stream(self) -> LiveCommunity1:
        """The start of a live stream."""
        self._settings.refuse("live community1", {"exact", "window_options", "cluster_options"})
        return LiveCommunity1(self._networks, self._settings.matcher_options)
