"""The segmenter on ONNX Runtime, on the CPU or CUDA."""

from pathlib import Path

from ... import _core
from ...arrays import Tensors, floats
from ...models.cache import derived, file_hash
from ...runtimes.onnx import load_function
from .network import Segmenter, split_segmenter, whole_segmenter


def load(path: Path, *, exact: bool, cuda: bool = False) -> Segmenter:
    """The file's graph as it stands if `exact`, and else split after its filters where it can be."""

    def split() -> Tensors:
        from . import split_graph

        return split_graph.split(path)

    halves = {} if exact or cuda else derived(file_hash(path), "split-2", split)
    if not halves:
        return whole_segmenter(load_function(path, path.name, cuda), level=not exact)
    gain, bias = halves["norm"]
    rest = load_function(halves["rest"].tobytes(), path.name)
    front = _core.SincFront(gain, bias, halves["filters"])
    return split_segmenter(front, lambda pooled: rest(floats(pooled.swapaxes(1, 2))))
