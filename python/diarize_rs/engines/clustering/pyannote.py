"""The light engine: windows that overlap by a quarter, chained, with long turns embedded in part."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from ... import _core
from ..._core import WINDOW_SAMPLES
from ...arrays import Floats
from ...networks.loader import Networks
from ...options import CallOptions, ClusterOptions, LoadOptions, TurnOptions
from ...results.diarization import Diarization
from ...results.extraction import Extraction
from ...runtimes.pool import Pool
from ..base import AFTER_ANY_ENGINE, OptionsByUse, Recording
from .cluster import run_clustering
from .extractor import Extractor
from .framing import WindowPlan
from .pooling import TrunkPlan
from .windows import Window

_WINDOWS = WindowPlan(WINDOW_SAMPLES * 3 // 4)
_TRUNK = TrunkPlan("sampled", context=2)


class Pyannote:
    """Soft powerset decoding, Pearson chaining, resegmentation, and hysteresis."""

    takes: ClassVar[OptionsByUse] = {
        "files": {"bounds", "cluster_options", "turn_options", *AFTER_ANY_ENGINE}
    }

    def __init__(self, options: LoadOptions, pool: Pool) -> None:
        self.networks = Networks(options, pool)
        self.networks.expect_all()

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        self.networks.load_all()

    def diarize(self, recording: Recording, options: CallOptions) -> Diarization:
        """The result for a whole recording."""
        probabilities: list[Floats] = []

        def keep(window: Window) -> None:
            probabilities.append(_core.slot_probabilities(window.scores))

        extractor = Extractor(self.networks, _WINDOWS, _TRUNK, on_segmented=keep)
        found, bounds = extractor.extract(recording), options.bounds
        link = partial(
            _core.chained,
            found,
            np.stack(probabilities),
            (bounds.least, bounds.most),
            options.cluster_options or ClusterOptions(),
            options.turn_options or TurnOptions(),
        )
        origin = replace(recording.origin(found.duration()), embedder=extractor.embedder)
        return run_clustering(
            "chained", link, Extraction(found, origin), bounds, self.networks.pool
        )
