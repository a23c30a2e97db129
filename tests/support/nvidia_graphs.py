"""ONNX graphs with the published contracts of Nemotron 3 and Sortformer, at any size.

Weights go by the keys of Nemotron 3's MLX file. Nemotron's layers are the real ones; Sortformer's
graph borrows them, behind a convolution that needs left context as the real one does.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

HEAD = "sortformer_modules"
HEAD_SIZE = 64
_BLOCK = 32
_POSITIONS = 700


class _Graph:
    def __init__(self, weights, int8=False):
        self.weights, self.int8 = weights, int8
        self.width = len(weights["encoder.embed_norm.weight"])
        self.nodes, self.tensors = [], []

    def constant(self, values):
        self.tensors.append(numpy_helper.from_array(np.asarray(values), f"c{len(self.tensors)}"))
        return self.tensors[-1].name

    def op(self, kind, *inputs, outputs=None, **attributes):
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        outputs = outputs or [f"t{len(self.nodes)}"]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs[0]

    def contrib(self, kind, *inputs, **attributes):
        return self.op(kind, *inputs, domain="com.microsoft", **attributes)

    def linear(self, name, rows):
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        rows = self._blockwise(rows, weight) if self.int8 else self.op("MatMul", rows, weight.T)
        return rows if bias is None else self.op("Add", rows, bias)

    def _blockwise(self, rows, weight):
        outputs, inputs = weight.shape
        blocks = weight.reshape(outputs, -1, _BLOCK)
        low, high = blocks.min(axis=2, initial=0), blocks.max(axis=2, initial=1e-9)
        scales = (high - low) / 255
        zeros = np.rint(-low / scales)
        levels = np.rint(blocks / scales[..., None] + zeros[..., None]).clip(0, 255)
        stored = levels.astype(np.uint8), scales, zeros.astype(np.uint8)
        sizes = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        return self.contrib("MatMulNBits", rows, *stored, **sizes)

    def norm(self, name, rows):
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", rows, weight, bias)

    def convolve(self, name, rows, **attributes):
        kernel = self.weights[f"{name}.weight"].transpose(0, 2, 1)
        pads = [kernel.shape[2] // 2] * 2
        rows = self.op("Transpose", rows, perm=[0, 2, 1])
        rows = self.op("Conv", rows, kernel, self.weights[f"{name}.bias"], pads=pads, **attributes)
        return self.op("Transpose", rows, perm=[0, 2, 1])

    def encode(self, rows, *mask):
        rates = 10_000.0 ** -(np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
        angles = np.outer(np.arange(_POSITIONS), rates)
        rotation = [[0], *(turn(angles).astype(np.float32) for turn in (np.cos, np.sin))]
        rotation = [self.constant(values) for values in rotation]
        rows = self.norm("encoder.embed_norm", rows)
        for index in range(sum(key.endswith("w_qkv.weight") for key in self.weights)):
            block, parts = f"encoder.layers.{index}", [f"{part}{index}" for part in "qkv"]
            joined = self.linear(f"{block}.attn.w_qkv", self.norm(f"{block}.norm1", rows))
            self.op("Split", joined, outputs=parts, axis=2, num_outputs=3)
            parts[:2] = [self.contrib("RotaryEmbedding", part, *rotation) for part in parts[:2]]
            heads = self.width // HEAD_SIZE
            mixed = self.contrib("MultiHeadAttention", *parts, "", *mask, num_heads=heads)
            rows = self.op("Add", rows, self.linear(f"{block}.attn.out_proj", mixed))
            wide = self.linear(f"{block}.ffn.net.0", self.norm(f"{block}.norm2", rows))
            rows = self.op("Add", rows, self.linear(f"{block}.ffn.net.3", self.op("Gelu", wide)))
        return self.linear(f"{HEAD}.encoder_proj", self.norm("encoder.final_norm", rows))

    def classify(self, frames):
        hidden = self.linear(f"{HEAD}.first_hidden_to_hidden", self.op("Relu", frames))
        return self.linear(f"{HEAD}.single_hidden_to_spks", self.op("Relu", hidden))

    def model(self, inputs, outputs):
        def declared(name, shape=None):
            is_whole = name.endswith(("lengths", "mask"))
            kind = TensorProto.INT64 if is_whole else TensorProto.FLOAT
            return helper.make_tensor_value_info(name, kind, shape)

        for name, source in outputs.items():
            self.op("Identity", source, outputs=[name])
        ends = [declared(*given) for given in inputs.items()], list(map(declared, outputs))
        graph = helper.make_graph(self.nodes, "step", *ends, self.tensors)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)


def nemotron3_graph(weights, int8=False):
    """With `int8`, linear layers after the first are `MatMulNBits`, as in `model_quantized`."""
    graph = _Graph(weights, int8)
    stacked = graph.op("Reshape", "input_features", [1, -1, 1024])
    chunk = graph.op("MatMul", stacked, weights["encoder.pre_encode.proj.weight"].T)
    mask = graph.op("Cast", "attention_mask", to=TensorProto.INT32)
    rows = graph.encode(graph.op("Concat", "cached_embeds", chunk, axis=1), mask)
    head_width = len(weights[f"{HEAD}.encoder_proj.weight"])
    frames = graph.convolve(f"{HEAD}.subpixel_upsample", rows)
    logits = graph.classify(graph.op("Reshape", frames, [1, -1, head_width]))
    silence = weights[f"{HEAD}.learnable_sil_emb"]
    inputs = {
        "input_features": [1, "frames", 128],
        "cached_embeds": [1, "cached", graph.width],
        "attention_mask": [1, "rows"],
    }
    return graph.model(inputs, {"logits": logits, "chunk_embeds": chunk, "silence_embeds": silence})


def sortformer_graph(weights):
    """It fails unless each length is that of its input."""
    graph = _Graph(weights)
    widths = {"chunk": 128, "spkcache": graph.width, "fifo": graph.width}
    inputs, parts = {}, {}
    for name, width in widths.items():
        inputs |= {name: [1, f"{name}_rows", width], f"{name}_lengths": [1]}
        shape = graph.op("Concat", [1], f"{name}_lengths", [width], axis=0)
        parts[name] = graph.op("Reshape", name, shape, allowzero=1)
    chunk = graph.convolve("encoder.pre_encode.conv", parts["chunk"], strides=[8])
    rows = graph.encode(graph.op("Concat", parts["spkcache"], parts["fifo"], chunk, axis=1))
    outputs = {
        "spkcache_fifo_chunk_preds": graph.op("Sigmoid", graph.classify(rows)),
        "chunk_pre_encode_embs": chunk,
        "chunk_pre_encode_lengths": graph.op("Shape", chunk, start=1, end=2),
    }
    return graph.model(inputs, outputs)
