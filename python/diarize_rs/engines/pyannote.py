"""The light engine: half-overlapping windows, chained, with only a sample of each voice embedded."""

from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np

from .. import _core
from .._core import WINDOW_SAMPLES
from ..arrays import Floats
from ..diarization import Diarization, from_core
from ..errors import OptionError
from ..extraction import warn_if_too_few
from ..interrupt import interruptibly
from ..networks.loader import Networks
from ..options import Clustering, ClusterOptions, SpeakerBounds, TurnOptions
from ..settings import Settings
from .base import Recording
from .extractor import Extractor
from .pooling import TrunkPlan
from .tasks import workers
from .windows import Window, WindowPlan

_WINDOWS = WindowPlan(WINDOW_SAMPLES // 2)
_TRUNK = TrunkPlan("sampled", context=2)


class Pyannote:
    """Soft powerset decoding, Pearson chaining, linking by embeddings, and hysteresis."""

    def __init__(self, settings: Settings, networks: Networks) -> None:
        settings.refuse("pyannote", {"exact", "preset", "window_options", "matcher_options"})
        networks.check_embedder()
        networks.expect_all()
        self._settings, self._networks = settings, networks

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        self._networks.segmenter()
        self._networks.embedder()
        self._networks.plda()

    def diarize(
        self, recording: Recording, bounds: SpeakerBounds, clustering: Clustering | None
    ) -> Diarization:
        """The result for a whole recording."""
        if clustering:
            raise OptionError("clustering does not apply to the pyannote engine")
        settings = self._settings
        probabilities: list[Floats] = []

        def keep(window: Window) -> None:
            probabilities.append(_core.slot_probabilities(window.scores))

        with workers(settings.workers) as pool:
            extractor = Extractor(self._networks, _WINDOWS, _TRUNK, pool, settings.workers, keep)
            extraction = extractor.extract(recording)
        link = partial(
            _core.chained,
            extraction,
            np.stack(probabilities),
            (bounds.least, bounds.most),
            settings.cluster_options or ClusterOptions(),
            settings.turn_options or TurnOptions(),
            settings.workers,
        )
        origin = replace(recording.origin(extraction.duration()), embedder=extractor.embedder)
        result = from_core(*interruptibly(link), extraction.duration(), origin)
        warn_if_too_few(result, bounds)
        return result

    def stream(self) -> NoReturn:
        """This engine has no live form."""
        raise OptionError(
            "the pyannote engine cannot stream; use community1, sortformer or nemotron3"
        )
