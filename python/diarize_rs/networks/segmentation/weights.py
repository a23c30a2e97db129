"""Reading the segmenter's weights from an ONNX export of PyanNet."""

from pathlib import Path

from ...arrays import Floats, Tensors
from ...errors import ModelError
from ...models.cache import derived, file_hash

# For each kind of layer: its operator, how many there are, and the weights that each takes.
_LAYERS = {
    "norm": ("InstanceNormalization", 4, ("gain", "bias")),
    "conv": ("Conv", 2, ("weight", "bias")),
    "lstm": ("LSTM", 4, ("input", "hidden", "bias")),
    "linear": ("MatMul", 3, ("weight",)),
    "shift": ("Add", 3, ("bias",)),
}


def stored_weights(path: Path) -> Tensors:
    """`filters`, and `<kind>.<index>.<weight>` for each other layer, in ONNX's own layouts."""
    return derived(file_hash(path), "pyannet-1", lambda: _read(path))


def layers(weights: Tensors, kind: str) -> list[tuple[Floats, ...]]:
    """The weights of each layer of one kind."""
    _, count, parts = _LAYERS[kind]
    return [tuple(weights[f"{kind}.{index}.{part}"] for part in parts) for index in range(count)]


def _read(path: Path) -> Tensors:
    from ...runtimes.onnx_graph import Topology

    graph = Topology(path)
    stored = graph.model.graph.initializer
    # The filters' own convolution may be inside a branch, so they are found by their shape.
    filters = [graph.constant(tensor.name) for tensor in stored if tensor.dims[1:] == [1, 251]]
    if not filters or filters[0] is None:
        raise ModelError(f"{path} is not a PyanNet: it stores no sinc filters")
    tensors = {"filters": filters[0]}
    for kind, (operator, count, parts) in _LAYERS.items():
        nodes = [node for node in graph.nodes if node.op_type == operator]
        inputs = [[graph.constant(name) for name in node.input] for node in nodes]
        weights = [[value for value in values if value is not None] for values in inputs]
        found = [values for values in weights if len(values) >= len(parts) and values[0].ndim]
        if len(found) != count:
            raise ModelError(
                f"{path} is not a PyanNet: it has {len(found)} of {count} {operator} layers"
            )
        for index, values in enumerate(found):
            tensors |= {f"{kind}.{index}.{part}": values[at] for at, part in enumerate(parts)}
    return tensors
