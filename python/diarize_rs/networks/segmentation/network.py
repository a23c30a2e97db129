"""The segmentation network: ten seconds of samples in, 589 frames of powerset scores out."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Protocol

import numpy as np

from ... import _core
from ..._core import WINDOW_FRAMES, WINDOW_SAMPLES
from ...arrays import Floats
from ...errors import ModelError
from ..reference import reference_windows

type Network = Callable[[Floats], Floats]

_CLASSES = 7
_SINC_STRIDE = 10
# The RMS that windows are brought to; far above the floor of the network's own normalisation.
_LEVEL = 0.3
# Larger batches are no faster on a CPU, and take more memory.
BEST_BATCH = 6


class Windows(Protocol):
    """Segments any windows of one span of samples."""

    def __call__(self, starts: Sequence[int], /) -> Floats:
        """`[windows, 589, 7]` log-probabilities of the windows that begin at `starts`."""
        ...


type Segmenter = Callable[[Floats], Windows]


def _batched(run: Windows) -> Windows:
    def run_all(starts: Sequence[int], /) -> Floats:
        batches = [run(starts[at : at + BEST_BATCH]) for at in range(0, len(starts), BEST_BATCH)]
        scores = np.concatenate(batches)
        if scores.shape != (len(starts), WINDOW_FRAMES, _CLASSES):
            raise ModelError(f"the segmenter gives {scores.shape[1:]} for a window, not (589, 7)")
        if np.isnan(scores).any():
            raise ModelError("the segmenter gave NaN")
        return scores

    return run_all


def whole_segmenter(network: Network, *, level: bool) -> Segmenter:
    """Runs a `[windows, 1, 160000]` network on each window, after raising its `level` if asked."""

    def on(samples: Floats) -> Windows:
        def run(starts: Sequence[int], /) -> Floats:
            windows = np.stack([samples[start : start + WINDOW_SAMPLES] for start in starts])
            if level:
                windows *= _LEVEL / (windows.std(axis=1, keepdims=True) + np.float32(1e-6))
            return network(windows[:, None])

        return _batched(run)

    return on


def split_segmenter(front: _core.SincFront, rest: Network) -> Segmenter:
    """Runs the sinc filters once over a span, and only the `rest` for each window.

    That takes `[windows, frames, filters]` pooled responses.
    """

    def on(samples: Floats) -> Windows:
        # Windows share responses only if they begin on the same phase of the filters' stride.
        responses = cache(lambda phase: front.filter(samples[phase:]))

        def window(start: int) -> tuple[Floats, Floats]:
            first, phase = divmod(start, _SINC_STRIDE)
            return samples[start : start + WINDOW_SAMPLES], responses(phase)[first:]

        return _batched(lambda starts: rest(front.pool(list(map(window, starts)))))

    return on


def probe_segmenter(segmenter: Segmenter) -> Floats:
    """Its probabilities for the built-in clip. The logarithm of a tiny one would mean nothing."""
    return np.exp(segmenter(reference_windows()[0])([0]))
