"""Silero's voice activity detector."""

from pathlib import Path

import numpy as np

from .._core import SAMPLE_RATE
from ..arrays import Floats
from ..runtimes import Model
from ..runtimes.onnx import OnnxModel

FRAME_SAMPLES = 512
_CONTEXT_SAMPLES = 64
# The network takes quiet speech for silence, so the loudest sample so far is brought to this level.
_LEVEL = 0.5
_QUIETEST_PEAK = 1e-4


def load_silero(path: Path) -> Model:
    """The network, which any number of streams share."""
    return OnnxModel(path, path.name)


class SileroStream:
    """The network's state over one recording."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._state = np.zeros((2, 1, 128), np.float32)
        self._peak = _QUIETEST_PEAK
        self._pending = np.zeros(_CONTEXT_SAMPLES, np.float32)

    def push(self, samples: Floats) -> Floats:
        """`[frames, 1]` probabilities of speech, for each 32 ms that is now complete."""
        pending, rate = np.concatenate([self._pending, samples]), np.array(SAMPLE_RATE, np.int64)
        probabilities = np.empty(
            ((len(pending) - _CONTEXT_SAMPLES) // FRAME_SAMPLES, 1), np.float32
        )
        for frame in range(len(probabilities)):
            heard = pending[None, frame * FRAME_SAMPLES :][:, : _CONTEXT_SAMPLES + FRAME_SAMPLES]
            heard = heard - heard.mean()
            self._peak = max(self._peak, float(np.abs(heard).max()))
            outputs = self._model(
                {"input": heard * np.float32(_LEVEL / self._peak), "state": self._state, "sr": rate}
            )
            probabilities[frame], self._state = outputs["output"][0], outputs["stateN"]
        self._pending = pending[len(probabilities) * FRAME_SAMPLES :]
        return probabilities

    def finish(self) -> Floats:
        """The probability of the last, incomplete frame."""
        return self.push(np.zeros(FRAME_SAMPLES - 1, np.float32))
