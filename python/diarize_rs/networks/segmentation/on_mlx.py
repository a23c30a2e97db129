"""The segmenter on MLX, with the weights of its ONNX file. MLX keeps channels on the last axis."""

from pathlib import Path

from ...arrays import Tensors
from ...runtimes.mlx import Array, Arrays, MlxModel, require_mlx
from .network import Network, Segmenter, whole_segmenter
from .weights import stored_weights

_NORM_EPSILON = 1e-5
_LEAK = 0.01
_POOL = 3


def load(path: Path, *, exact: bool) -> Segmenter:
    """The network in float32."""
    return whole_segmenter(load_network(path), level=not exact)


def load_network(path: Path) -> Network:
    """From `[windows, 1, samples]` to `[windows, frames, 7]` log-probabilities."""
    model = MlxModel(_PyanNet(stored_weights(path)), path.name)
    return lambda windows: model({"windows": windows})["scores"]


class _PyanNet:
    def __init__(self, tensors: Tensors) -> None:
        self._mx = require_mlx()
        self._weights = {name: self._mx.array(values) for name, values in tensors.items()}

    def __call__(self, inputs: Arrays) -> Arrays:
        mx, weights = self._mx, self._weights
        x = self._normalised(inputs["windows"].swapaxes(1, 2), 0)
        x = self._pooled(mx.abs(mx.conv1d(x, weights["filters"].swapaxes(1, 2), stride=10)), 1)
        for index in range(2):
            x = mx.conv1d(x, weights[f"conv.{index}.weight"].swapaxes(1, 2))
            x = self._pooled(x + weights[f"conv.{index}.bias"], index + 2)
        for index in range(4):
            x = self._lstm(x, index)
        x = self._linear(self._leaky(self._linear(self._leaky(self._linear(x, 0)), 1)), 2)
        return {"scores": x - mx.logsumexp(x, axis=-1, keepdims=True)}

    def _normalised(self, x: Array, index: int) -> Array:
        x = x - x.mean(axis=1, keepdims=True)
        x = x * self._mx.rsqrt(x.square().mean(axis=1, keepdims=True) + _NORM_EPSILON)
        return x * self._weights[f"norm.{index}.gain"] + self._weights[f"norm.{index}.bias"]

    def _pooled(self, x: Array, norm: int) -> Array:
        windows, frames = x.shape[0], x.shape[1] // _POOL
        x = x[:, : frames * _POOL].reshape(windows, frames, _POOL, -1).max(axis=2)
        return self._leaky(self._normalised(x, norm))

    def _leaky(self, x: Array) -> Array:
        return self._mx.maximum(x, _LEAK * x)

    def _linear(self, x: Array, index: int) -> Array:
        return x @ self._weights[f"linear.{index}.weight"] + self._weights[f"shift.{index}.bias"]

    def _lstm(self, x: Array, index: int) -> Array:
        """Both directions step together, along a leading axis of two."""
        mx = self._mx
        from_input, from_hidden, biases = (
            self._weights[f"lstm.{index}.{part}"] for part in ("input", "hidden", "bias")
        )
        driven = mx.stack([x, x[:, ::-1]]) @ from_input.swapaxes(1, 2)[:, None]
        driven += biases.reshape(2, 1, 1, 2, -1).sum(axis=3)
        recurrent = from_hidden.swapaxes(1, 2)
        hidden = cell = mx.zeros((2, x.shape[0], recurrent.shape[1]))
        states = []
        for frame in range(x.shape[1]):
            # ONNX's order of gates.
            gates = driven[:, :, frame] + hidden @ recurrent
            input_gate, output_gate, forget_gate, candidate = mx.split(gates, 4, -1)
            cell = mx.sigmoid(forget_gate) * cell + mx.sigmoid(input_gate) * mx.tanh(candidate)
            hidden = mx.sigmoid(output_gate) * mx.tanh(cell)
            states.append(hidden)
        both = mx.stack(states, axis=2)
        return mx.concatenate([both[0], both[1, :, ::-1]], axis=-1)
