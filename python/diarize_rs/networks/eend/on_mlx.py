"""Nemotron 3's layers in MLX, behind the contract of its ONNX export."""

from pathlib import Path

from ..._core import ROW_FRAMES
from ...errors import ModelError, one_line
from ...runtimes.mlx import Array, Arrays, MlxModel, require_mlx
from .nemotron3 import at_true_length
from .network import EendNetwork

_HEAD_SIZE = 64
_ROPE_BASE = 10_000.0
_NORM_EPSILON = 1e-5
_BITS = 8
_SILENCE = "sortformer_modules.learnable_sil_emb"


def load(path: Path) -> EendNetwork:
    """The network in a safetensors file, whose linear layers may each be INT8 or not."""
    mx = require_mlx()
    try:
        weights = mx.load(str(path))
        mx.eval(weights)
    except (ValueError, RuntimeError) as error:
        raise ModelError(f"cannot load {path.name}: {one_line(error)}") from error
    layers = _Layers(weights, path.name)
    return at_true_length(MlxModel(layers.forward, path.name), layers.weight(_SILENCE).size)


class _Layers:
    def __init__(self, weights: Arrays, name: str) -> None:
        self._mx, self._weights, self._name = require_mlx(), weights, name
        blocks = {int(key.split(".")[2]) for key in weights if key.startswith("encoder.layers.")}
        self._blocks = max(blocks, default=0) + 1

    def weight(self, key: str) -> Array:
        if key not in self._weights:
            raise ModelError(f"{self._name} is not Nemotron 3 for MLX: it has no {key}")
        return self._weights[key]

    def forward(self, inputs: Arrays) -> Arrays:
        mx, features = self._mx, inputs["input_features"]
        stacked = features.reshape(1, -1, ROW_FRAMES * features.shape[-1])
        chunk = self._linear("encoder.pre_encode.proj", stacked)
        rows = mx.concatenate([inputs["cached_embeds"], chunk], axis=1)
        rows = self._norm("encoder.embed_norm", rows)
        for index in range(self._blocks):
            block = f"encoder.layers.{index}"
            rows = rows + self._attend(f"{block}.attn", self._norm(f"{block}.norm1", rows))
            rows = rows + self._feed_forward(f"{block}.ffn", self._norm(f"{block}.norm2", rows))
        return {
            "logits": self._classify(self._norm("encoder.final_norm", rows)),
            "chunk_embeds": chunk,
            "silence_embeds": self.weight(_SILENCE).astype(mx.float32),
        }

    def _attend(self, name: str, rows: Array) -> Array:
        fast = self._mx.fast
        heads = self._linear(f"{name}.w_qkv", rows).reshape(1, rows.shape[1], 3, -1, _HEAD_SIZE)
        query, key, value = heads.transpose(2, 0, 3, 1, 4)
        query, key = (
            fast.rope(part, _HEAD_SIZE, traditional=False, base=_ROPE_BASE, scale=1.0, offset=0)
            for part in (query, key)
        )
        mixed = fast.scaled_dot_product_attention(query, key, value, scale=_HEAD_SIZE**-0.5)
        return self._linear(f"{name}.out_proj", mixed.transpose(0, 2, 1, 3).reshape(rows.shape))

    def _feed_forward(self, name: str, rows: Array) -> Array:
        wide = self._linear(f"{name}.net.0", rows)
        return self._linear(f"{name}.net.3", wide * (1 + self._mx.erf(wide * 0.5**0.5)) / 2)

    def _classify(self, rows: Array) -> Array:
        mx, name = self._mx, "sortformer_modules"
        rows = self._linear(f"{name}.encoder_proj", rows)
        frames = mx.conv1d(rows, self.weight(f"{name}.subpixel_upsample.weight"), padding=1)
        frames = frames + self.weight(f"{name}.subpixel_upsample.bias")
        frames = frames.reshape(1, -1, rows.shape[-1])
        hidden = self._linear(f"{name}.first_hidden_to_hidden", mx.maximum(frames, 0))
        return self._linear(f"{name}.single_hidden_to_spks", mx.maximum(hidden, 0))

    def _norm(self, name: str, rows: Array) -> Array:
        weight, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self._mx.fast.layer_norm(rows, weight, bias, _NORM_EPSILON)

    def _linear(self, name: str, rows: Array) -> Array:
        weight, scales = self.weight(f"{name}.weight"), self._weights.get(f"{name}.scales")
        if scales is None:
            product = rows @ weight.T
        else:
            offsets, group = self.weight(f"{name}.biases"), rows.shape[-1] // scales.shape[-1]
            product = self._mx.quantized_matmul(
                rows, weight, scales, offsets, group_size=group, bits=_BITS
            )
        bias = self._weights.get(f"{name}.bias")
        return product if bias is None else product + bias
