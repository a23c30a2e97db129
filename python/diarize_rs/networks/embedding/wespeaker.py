"""Reading WeSpeaker's ResNet from any ONNX export of it, and writing its trunk as a graph."""

from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...errors import ModelError
from ...runtimes.onnx_graph import GraphBuilder, Topology, attribute
from .resnet import Block, Convolution, ResNet


class _UnrecognisedError(Exception):
    pass


def read(path: Path) -> ResNet:
    """The weights up to the pooling, and the linear layer after it. Whatever follows is left out."""
    graph = Topology(path)
    try:
        image = _trunk_output(graph)
        blocks: list[Block] = []
        while (joint := graph.producer(_before_relu(graph, image))).op_type == "Add":
            block, image = _block(graph, list(joint.input))
            blocks.insert(0, block)
        return ResNet(_convolution(graph, _before_relu(graph, image))[0], blocks, *_head(graph))
    except _UnrecognisedError as error:
        raise ModelError(f"{path} is not a float WeSpeaker ResNet34: {error}") from None


def trunk_graph(resnet: ResNet) -> bytes:
    """A graph from `[1, frames, 80]` features to `[1, channels, frequencies, steps]`."""
    graph = GraphBuilder()

    def convolve(image: str, layer: Convolution) -> str:
        return graph.add(
            "Conv",
            image,
            layer.weight,
            layer.bias,
            strides=[layer.stride] * 2,
            pads=[layer.padding] * 4,
        )

    image = graph.add("Unsqueeze", graph.add("Transpose", "input", perm=[0, 2, 1]), np.array([1]))
    resnet.trunk(
        image, convolve, lambda a, b: graph.add("Add", a, b), lambda a: graph.add("Relu", a)
    )
    return graph.finish([1, "frames", 80])


def _trunk_output(graph: Topology) -> str:
    for node in reversed(graph.nodes):
        if node.op_type == "Relu" and graph.producer(node.input[0]).op_type == "Add":
            return str(node.output[0])
    raise _UnrecognisedError("it has no residual block")


def _before_relu(graph: Topology, tensor: str) -> str:
    node = graph.producer(tensor)
    if node.op_type != "Relu":
        raise _UnrecognisedError(f"{tensor} does not come from a ReLU")
    return graph.source(node.input[0])


def _block(graph: Topology, addends: list[str]) -> tuple[Block, str]:
    """The block that ends in the sum of `addends`, and its input."""
    for residual, bypass in (addends, addends[::-1]):
        try:
            second, inner = _convolution(graph, residual)
            first, image = _convolution(graph, _before_relu(graph, inner))
            plain = graph.source(bypass) == image
            shortcut, bypassed = (None, image) if plain else _convolution(graph, bypass)
        except _UnrecognisedError:
            continue
        if bypassed == image:
            return Block(first, second, shortcut), image
    raise _UnrecognisedError(f"{addends[0]} is not part of a basic block")


def _convolution(graph: Topology, tensor: str) -> tuple[Convolution, str]:
    """The convolution that gives `tensor`, with any batch norm folded in, and its input."""
    node = graph.producer(tensor)
    if node.op_type not in ("Conv", "BatchNormalization"):
        raise _UnrecognisedError(f"{tensor} does not come from a convolution")
    values = [_constant(graph, name) for name in node.input[1:]]
    if node.op_type == "Conv":
        bias = values[1] if len(values) > 1 else np.zeros(len(values[0]), np.float32)
        return Convolution(values[0], bias, attribute(node, "strides", [1])[0]), graph.source(
            node.input[0]
        )
    (weight, bias, stride), image = _convolution(graph, node.input[0])
    gain, shift, mean, variance = values
    scale = gain / np.sqrt(variance + np.float32(attribute(node, "epsilon", 1e-5)))
    return Convolution(
        weight * scale[:, None, None, None], (bias - mean) * scale + shift, stride
    ), image


def _head(graph: Topology) -> tuple[Floats, Floats]:
    for node in reversed(graph.nodes):
        weight = graph.constant(node.input[1]) if node.op_type in ("Gemm", "MatMul") else None
        if weight is not None:
            weight = np.ascontiguousarray(weight if attribute(node, "transB", 0) else weight.T)
            sums = [after for after in graph.consumers(node.output[0]) if after.op_type == "Add"]
            addends = map(
                graph.constant, node.input[2:] or [name for after in sums for name in after.input]
            )
            return weight, next(
                (bias for bias in addends if bias is not None), np.zeros(len(weight), np.float32)
            )
    raise _UnrecognisedError("it has no linear layer")


def _constant(graph: Topology, tensor: str) -> Floats:
    value = graph.constant(tensor)
    if value is None:
        raise _UnrecognisedError(f"{tensor} is not a stored weight")
    return value
