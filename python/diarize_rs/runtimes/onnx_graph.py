"""Walking an ONNX graph by its structure, since every exporter names things its own way."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from ..arrays import Floats
from ..errors import ModelError, one_line

_OPSET = 14
_IR_VERSION = 8


class Topology:
    """A graph with each tensor's producer and value at hand."""

    def __init__(self, path: Path) -> None:
        try:
            self.model = onnx.load(path)
        except Exception as error:
            raise ModelError(f"{path} is not an ONNX model: {one_line(error)}") from error
        self.nodes = list(self.model.graph.node)
        self._producers: dict[str, NodeProto] = {
            output: node for node in self.nodes for output in node.output
        }
        self._initializers = {tensor.name: tensor for tensor in self.model.graph.initializer}

    def source(self, tensor: str) -> str:
        """The tensor that `tensor` is a copy or a cast of, or else itself."""
        node = self._producers.get(tensor)
        return (
            self.source(node.input[0]) if node and node.op_type in ("Identity", "Cast") else tensor
        )

    def producer(self, tensor: str) -> NodeProto:
        """The node that computes a tensor; one with no type for an input or a weight."""
        return self._producers.get(self.source(tensor), NodeProto())

    def consumers(self, tensor: str) -> list[NodeProto]:
        """The nodes that read a tensor."""
        return [node for node in self.nodes if tensor in map(self.source, node.input)]

    def constant(self, tensor: str) -> Floats | None:
        """A tensor's value, if the file stores it."""
        node = self.producer(tensor)
        stored = (
            attribute(node, "value")
            if node.op_type == "Constant"
            else self._initializers.get(self.source(tensor))
        )
        return None if stored is None else numpy_helper.to_array(stored).astype(np.float32)

    def tail(self, tensor: str) -> bytes:
        """The graph from `tensor`, which becomes its input, to its first output."""
        output = self.model.graph.output[0]
        needed, nodes = {output.name}, []
        for node in reversed(self.nodes):
            if (needed - {tensor}).intersection(node.output):
                nodes.append(node)
                needed.update(node.input)
        weights = [weight for name, weight in self._initializers.items() if name in needed]
        graph = helper.make_graph(
            nodes[::-1], "tail", [float_tensor(tensor, None)], [output], weights
        )
        model = helper.make_model(
            graph, opset_imports=self.model.opset_import, ir_version=self.model.ir_version
        )
        return bytes(model.SerializeToString())


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    """The value of a node's attribute."""
    return next(
        (helper.get_attribute_value(item) for item in node.attribute if item.name == name), default
    )


def float_tensor(name: str, shape: list[int | str] | None) -> onnx.ValueInfoProto:
    """The declaration of a float32 input or output."""
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


class GraphBuilder:
    """Builds a graph from `input` to `output`, one node at a time."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._weights: list[onnx.TensorProto] = []

    def add(self, op: str, *inputs: str | np.ndarray[Any, Any], **attributes: Any) -> str:
        """Add a node, whose inputs are tensor names or weights, and return its output's name."""
        name = f"{op}_{len(self._nodes)}"
        names = [
            given if isinstance(given, str) else f"{name}_{at}" for at, given in enumerate(inputs)
        ]
        weights = zip(inputs, names, strict=True)
        self._weights += [
            numpy_helper.from_array(given, name)
            for given, name in weights
            if not isinstance(given, str)
        ]
        self._nodes.append(helper.make_node(op, names, [name], name, **attributes))
        return name

    def finish(self, input_shape: list[int | str]) -> bytes:
        """The model, whose output is that of the last node."""
        self._nodes[-1].output[0] = "output"
        ends = [float_tensor("input", input_shape)], [float_tensor("output", None)]
        graph = helper.make_graph(self._nodes, "derived", *ends, self._weights)
        opsets = [helper.make_opsetid("", _OPSET)]
        return bytes(
            helper.make_model(
                graph, opset_imports=opsets, ir_version=_IR_VERSION
            ).SerializeToString()
        )
