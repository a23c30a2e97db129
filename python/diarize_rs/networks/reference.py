"""The clip that ships with the package, for calibrating and checking derived models."""

from functools import cache
from importlib import resources

import numpy as np

from .._core import WINDOW_SAMPLES
from ..arrays import Floats
from ..audio import Audio


@cache
def reference_windows() -> Floats:
    """`[3, 160000]`: three synthetic voices, in a studio, a hall and on the phone."""
    samples = Audio(
        resources.files("diarize_rs").joinpath("data/reference.opus").read_bytes()
    ).read()
    starts = np.linspace(0, len(samples) - WINDOW_SAMPLES, 3).astype(int)
    return np.stack([samples[start : start + WINDOW_SAMPLES] for start in starts])
