"""What each network gives for one window of the built-in clip, for comparing backends."""

import numpy as np

from .. import _core
from ..arrays import Floats
from .embedder import WINDOW_FEATURES, Trunk, WindowEmbedder
from .reference import reference_windows
from .segmenter import Segmenter


def probe_segmenter(segmenter: Segmenter) -> Floats:
    """Probabilities, since the logarithm of a tiny one is large and means nothing."""
    return np.exp(segmenter(reference_windows()[0])([0]))


def probe_trunk(trunk: Trunk, frames: int = WINDOW_FEATURES) -> Floats:
    """The trunk's output for up to `frames` features."""
    return trunk(_core.fbank(reference_windows()[0], WINDOW_FEATURES)[:frames])


def probe_embedder(embed: WindowEmbedder) -> Floats:
    """The embedding of each third of the window."""
    thirds = np.arange(_core.WINDOW_FRAMES) * 3 // _core.WINDOW_FRAMES
    return embed(reference_windows()[0], np.equal.outer(range(3), thirds).astype(np.float32))
