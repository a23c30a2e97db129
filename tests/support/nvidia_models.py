"""Model folders for Sortformer and Nemotron 3, with seeded random weights.

`make_model_folder(folder)` serves both engines on ONNX Runtime. Their turns mean nothing, but
several slots are active, and each depends on the audio and on the speaker cache.
"""

from typing import NamedTuple

import numpy as np
import onnx

from diarize_rs.models import nvidia
from diarize_rs.networks.eend import nemotron3, on_onnx, sortformer
from diarize_rs.networks.reference import reference_windows
from diarize_rs.runtimes.onnx import OnnxModel
from diarize_rs.runtimes.pool import Pool
from nvidia_graphs import HEAD, nemotron3_graph, sortformer_graph

_LAST = f"{HEAD}.single_hidden_to_spks"


class Size(NamedTuple):
    width: int = 64
    layers: int = 2
    feed_forward: int = 128
    head_width: int = 64


TINY = Size()
FULL = Size(512, 31, 2048, 192)


def make_model_folder(folder):
    """Write both engines' ONNX files into a folder, and return it."""
    write_nemotron3(folder, nemotron3_weights())
    write_sortformer(folder, sortformer_weights())
    return folder


def write_nemotron3(folder, weights):
    for (graph, data), int8 in (nvidia.NEMOTRON3_FLOAT32, False), (nvidia.NEMOTRON3_INT8, True):
        model = nemotron3_graph(weights, int8)
        onnx.save(model, folder / graph.name, save_as_external_data=True, location=data.name)


def write_sortformer(folder, weights):
    onnx.save(sortformer_graph(weights), folder / nvidia.SORTFORMER.name)


def write_mlx(folder, weights, int8, floats="float32"):
    """Returns the weights as the file has rounded them."""
    import mlx.core as mx

    stored = {key: mx.array(values).astype(getattr(mx, floats)) for key, values in weights.items()}
    rounded = {key: np.array(values.astype(mx.float32)) for key, values in stored.items()}
    for key, values in weights.items():
        if int8 and values.ndim == 2:
            parts = mx.quantize(stored[key], group_size=64, bits=8)
            keys = (key.replace("weight", part) for part in ("weight", "scales", "biases"))
            stored.update(zip(keys, parts, strict=True))
            exact = (part.astype(mx.float32) for part in parts[1:])
            rounded[key] = np.array(mx.dequantize(parts[0], *exact, group_size=64, bits=8))
    mx.save_safetensors(str(folder / nvidia.NEMOTRON3_MLX.name), stored)
    return rounded


def nemotron3_weights(size=TINY, speech=None, seed=0):
    draw = _Draw(seed)
    weights = _shared_weights(draw, size, speakers=8)
    weights["encoder.pre_encode.proj.weight"] = draw.front(size.width, 8).reshape(size.width, -1)
    weights[f"{HEAD}.learnable_sil_emb"] = draw.normal(size.width)
    # Near its untrained state, in which it repeats each row eight times.
    upsample = draw.normal(8 * size.head_width, 3, size.head_width) * 0.1 * size.head_width**-0.5
    upsample[:, 1] += np.tile(np.eye(size.head_width, dtype=np.float32), (8, 1))
    weights[f"{HEAD}.subpixel_upsample.weight"] = upsample
    weights[f"{HEAD}.subpixel_upsample.bias"] = 0.1 * draw.normal(8 * size.head_width)
    network = on_onnx.load(nemotron3_graph(weights).SerializeToString(), Pool(1))
    return _decisive(weights, network, nemotron3.PRESETS["offline"], speech)


def sortformer_weights(size=TINY, speech=None, seed=0):
    draw = _Draw(seed)
    weights = _shared_weights(draw, size, speakers=4)
    weights["encoder.pre_encode.conv.weight"] = draw.front(size.width, 15)
    weights["encoder.pre_encode.conv.bias"] = draw.normal(size.width)
    model = OnnxModel(sortformer_graph(weights).SerializeToString(), "Sortformer")
    return _decisive(weights, sortformer.on_onnx(model), sortformer.PRESETS["default"], speech)


class _Draw:
    def __init__(self, seed):
        self._random = np.random.default_rng(seed)

    def normal(self, *shape):
        return self._random.standard_normal(shape, np.float32)

    def linear(self, name, outputs, inputs, gain=1.0):
        weight = self.normal(outputs, inputs) * (gain * inputs**-0.5)
        return {f"{name}.weight": weight, f"{name}.bias": 0.1 * gain * self.normal(outputs)}

    def norm(self, name, width):
        weight, bias = 0.1 * self.normal(2, width)
        return {f"{name}.weight": 1 + weight, f"{name}.bias": bias}

    def front(self, width, frames):
        """Deaf to the overall level, and nearly the same for each frame, so that turns last."""
        weight = self.normal(width, 1, 128) + 0.3 * self.normal(width, frames, 128)
        return (weight - weight.mean(axis=2, keepdims=True)) / (20 * frames)


def _shared_weights(draw, size, speakers):
    width, gain = size.width, size.layers**-0.5
    weights = draw.norm("encoder.embed_norm", width) | draw.norm("encoder.final_norm", width)
    for index in range(size.layers):
        block = f"encoder.layers.{index}"
        weights |= draw.norm(f"{block}.norm1", width) | draw.norm(f"{block}.norm2", width)
        weights |= draw.linear(f"{block}.attn.w_qkv", 3 * width, width)
        del weights[f"{block}.attn.w_qkv.bias"]
        weights |= draw.linear(f"{block}.attn.out_proj", width, width, gain)
        weights |= draw.linear(f"{block}.ffn.net.0", size.feed_forward, width)
        weights |= draw.linear(f"{block}.ffn.net.3", width, size.feed_forward, gain)
    weights |= draw.linear(f"{HEAD}.encoder_proj", size.head_width, width)
    weights |= draw.linear(f"{HEAD}.first_hidden_to_hidden", size.head_width, size.head_width)
    return weights | draw.linear(_LAST, speakers, size.head_width)


def _decisive(weights, network, preset, speech):
    """Rescales the last layer, so that each slot is active in about a fifth of `speech`."""
    speech = reference_windows().ravel() if speech is None else speech
    probabilities = network.probabilities(preset, speech)
    logits = np.log(probabilities / (1 - probabilities))
    gain, threshold = 3 / logits.std(axis=0), np.percentile(logits, 80, axis=0)
    return weights | {
        f"{_LAST}.weight": weights[f"{_LAST}.weight"] * gain[:, None],
        f"{_LAST}.bias": ((weights[f"{_LAST}.bias"] - threshold) * gain).astype(np.float32),
    }
