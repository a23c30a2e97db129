"""pyannote's community-1, with our own shortcuts and second pass unless it is to be exact."""

from dataclasses import asdict, replace
from typing import ClassVar

from ..._core import SAMPLE_RATE
from ...networks.loader import Networks
from ...networks.segmentation.network import BEST_BATCH
from ...options import CallOptions, LoadOptions, WindowOptions
from ...results.diarization import Diarization
from ...results.extraction import Extraction
from ...runtimes.pool import Pool
from ..base import AFTER_ANY_ENGINE, OptionsByUse, Recording
from ..replay import replay
from .cluster import cluster
from .extractor import Extractor
from .framing import WindowPlan
from .live import LiveCommunity1
from .pooling import TrunkPlan


class Community1:
    """Segmentation, embedding and clustering."""

    takes: ClassVar[OptionsByUse] = {
        "files": {
            "bounds",
            "clustering",
            "exact",
            "window_options",
            "cluster_options",
            *AFTER_ANY_ENGINE,
        },
        "online clustering": {"clustering", "matcher_options", *AFTER_ANY_ENGINE},
        "streams": {"matcher_options"},
        "extraction": {"exact", "window_options", "embeddings"},
    }

    def __init__(self, options: LoadOptions, pool: Pool) -> None:
        self._is_exact = options.exact
        self.networks = Networks(options, pool)
        self.networks.expect_all()

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        self.networks.load_all()

    def diarize(self, recording: Recording, options: CallOptions) -> Diarization:
        """The result for a whole recording."""
        if options.clustering == "online":
            return replay(self.stream(options), recording, recording.advance)
        extraction, pool = self.extract(recording, options), self.networks.pool
        return cluster(
            extraction, options.bounds, options.clustering, options.cluster_options, pool
        )

    def extract(self, recording: Recording, options: CallOptions) -> Extraction:
        """All that the networks find in a recording."""
        windows = options.window_options or WindowOptions()
        step = windows.step_samples
        if self._is_exact:
            extractor = Extractor(self.networks, WindowPlan(step, pad_with_zeros=True), None)
        else:
            stride = max(int(windows.max_gap * SAMPLE_RATE) // step, 1)
            plan = WindowPlan(step, stride, BEST_BATCH)
            extractor = Extractor(self.networks, plan, TrunkPlan())
        found = extractor.extract(recording)
        origin = replace(
            recording.origin(found.duration()),
            embedder=extractor.embedder,
            options={"exact": self._is_exact, **asdict(windows)},
        )
        return Extraction(found, origin)

    def stream(self, options: CallOptions) -> LiveCommunity1:
        """The start of a live stream."""
        return LiveCommunity1(self.networks, options.matcher_options)
