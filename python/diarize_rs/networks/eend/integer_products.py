"""Turns weights that are merely stored in 8 bits into products that are computed in 8 bits.

ONNX Runtime's `MatMulNBits` widens its weights on every call, which is slower than float32.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import external_data_helper, helper, numpy_helper

from ...arrays import Floats

_DOMAIN = "com.microsoft"
_LARGEST = 127
_DEFAULT_ZERO = 128


def convert(path: Path, weights: Path) -> bytes | None:
    """The graph with its repeated layers converted, or `None` if it has none of that kind.

    A product whose shape occurs once belongs to the front or the head, and stays as it is.
    """
    model = _read(path, weights)
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    products = [node for node in graph.node if _is_convertible(node, tensors)]
    shapes = [(_attribute(node, "K"), _attribute(node, "N")) for node in products]
    counts = Counter(shapes)
    repeated = [node for node, shape in zip(products, shapes, strict=True) if counts[shape] > 1]
    for node in repeated:
        rows, *_, bias = _inputs(node)
        names = [f"{node.output[0]}/{part}" for part in ("integers", "scales")]
        arrays = _per_channel(_widened(node, tensors))
        graph.initializer.extend(map(numpy_helper.from_array, arrays, names, strict=False))
        inputs = [rows, *names, "", bias] if bias else [rows, *names]
        node.CopyFrom(
            helper.make_node("DynamicQuantizeMatMul", inputs, list(node.output), domain=_DOMAIN)
        )
    replaced = tensors.keys() - {name for node in graph.node for name in node.input}
    replaced -= {output.name for output in graph.output}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name in replaced:
            del graph.initializer[index]
    return model.SerializeToString() if repeated else None


def _read(path: Path, weights: Path) -> onnx.ModelProto:
    """`onnx.load` refuses weights that are a link, as they are in the hub client's own cache."""
    model = onnx.load(path, load_external_data=False)
    with weights.open("rb") as file:
        for tensor in filter(external_data_helper.uses_external_data, model.graph.initializer):
            place = external_data_helper.ExternalDataInfo(tensor)
            file.seek(place.offset or 0)
            tensor.raw_data = file.read(place.length)
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
    return model


def _inputs(node: onnx.NodeProto) -> list[str]:
    """Rows, weights, scales, zero points, group indices and bias; empty where one is left out."""
    return [*node.input, *[""] * (6 - len(node.input))]


def _attribute(node: onnx.NodeProto, name: str) -> int:
    return next((attribute.i for attribute in node.attribute if attribute.name == name), 0)


def _is_convertible(node: onnx.NodeProto, tensors: dict[str, onnx.TensorProto]) -> bool:
    if (node.op_type, _attribute(node, "bits")) != ("MatMulNBits", 8):
        return False
    _, weights, scales, zeros, groups, _ = _inputs(node)
    return not groups and all(name in tensors for name in (weights, scales, zeros or scales))


def _widened(node: onnx.NodeProto, tensors: dict[str, onnx.TensorProto]) -> Floats:
    """`[outputs, inputs]` weights."""
    outputs, block = _attribute(node, "N"), _attribute(node, "block_size")

    def blocks(name: str, size: int) -> Floats:
        return numpy_helper.to_array(tensors[name]).reshape(outputs, -1, size).astype(np.float32)

    _, weights, scales, zeros, *_ = _inputs(node)
    centred = blocks(weights, block) - (blocks(zeros, 1) if zeros else np.float32(_DEFAULT_ZERO))
    return (centred * blocks(scales, 1)).reshape(outputs, -1)[:, : _attribute(node, "K")]


def _per_channel(weights: Floats) -> tuple[NDArray[Any], Floats]:
    """`[inputs, outputs]` integers, and a scale for each output.

    An x86 CPU without VNNI adds each two neighbouring products in 16 bits, and saturates. So the
    sum of such a pair of weights must fit in 8 bits too.
    """
    pairs = weights[:, :-1:2] + weights[:, 1::2]
    peaks = np.maximum(np.abs(weights).max(axis=1), np.abs(pairs).max(axis=1))
    scales = np.where(peaks > 0, peaks / _LARGEST, 1).astype(np.float32)
    return np.rint(weights / scales[:, None]).astype(np.int8).T, scales
