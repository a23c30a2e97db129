"""Splitting the segmenter after its sinc filters, so that they can run once for all windows."""

from pathlib import Path

import numpy as np

from ...arrays import Tensors
from ...runtimes.onnx_graph import Topology, attribute


def split(path: Path) -> Tensors:
    """The normalisation, the filters and the graph after them; nothing for a graph of another build."""
    graph = Topology(path)
    kinds = ("InstanceNormalization", "MaxPool")
    norm, pool = (
        next((node for node in graph.nodes if node.op_type == kind), None) for kind in kinds
    )
    stored = graph.model.graph.initializer
    filters = next(
        (graph.constant(tensor.name) for tensor in stored if tensor.dims[1:] == [1, 251]), None
    )
    if norm is None or pool is None or filters is None:
        return {}
    batch = graph.model.graph.input[0].type.tensor_type.shape.dim[0]
    rectified = graph.producer(pool.input[0]).op_type == "Abs"
    if batch.dim_value or not rectified or attribute(pool, "strides") != [3]:
        return {}
    return {
        "filters": filters[:, 0],
        "rest": np.frombuffer(graph.tail(pool.output[0]), np.uint8),
        "norm": np.array([graph.constant(tensor) for tensor in norm.input[1:]]).ravel(),
    }
