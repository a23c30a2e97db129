"""The segmenter and the embedder from their ONNX files, on the CPU or CUDA."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import _core
from ..arrays import Floats, Tensors
from ..errors import ModelError
from ..models.cache import derived, file_hash
from ..options import Backend, Precision
from ..runtimes.onnx import OnnxModel
from .embedder import WINDOW_FEATURES, Embedder, Trunk, as_steps
from .reference import mean_cosine, reference_windows
from .resnet import ResNet
from .segmenter import Network, Segmenter, split_segmenter, whole_segmenter

MIN_INT8_COSINE = 0.99


def load_segmenter(path: Path, *, exact: bool, cuda: bool = False) -> Segmenter:
    """The file's graph as it stands if `exact`, and else split after its filters where it can be."""

    def split() -> Tensors:
        from .graphs import pyannet

        return pyannet.split(path)

    halves = {} if exact or cuda else derived(file_hash(path), "split-1", split)
    if not halves:
        return whole_segmenter(_network(path, path.name, cuda), level=not exact)
    gain, bias = halves["norm"]
    front = _core.SincFront(gain, bias, halves["filter_sums"].tolist())
    filters, rest = (_network(halves[half].tobytes(), path.name) for half in ("filters", "rest"))
    return split_segmenter(filters, front, rest)


def read_resnet(path: Path) -> tuple[ResNet, str]:
    """The weights in any export of WeSpeaker, and their identity."""

    def read() -> Tensors:
        from .graphs import wespeaker

        return wespeaker.read(path).to_tensors()

    tensors = derived(file_hash(path), "resnet-1", read)
    return ResNet.from_tensors(tensors), str(tensors["identity"])


def load_embedder(
    resnet: ResNet, identity: str, backend: Backend, precision: Precision, threads: int
) -> Embedder:
    """INT8 if it is asked for, or is both fast and faithful here; else float32."""
    head = _core.EmbeddingHead(resnet.head_weight, resnet.head_bias)

    def float32() -> Embedder:
        if backend == "cpu":
            return Embedder(_core.Trunk(resnet.stem, resnet.blocks, threads).run, head, identity)
        return Embedder(_trunk(_trunk_graph(resnet), backend == "cuda"), head, identity)

    # Without integer dot products, full 8-bit weights overflow the CPU's 16-bit sums.
    fast = _core.has_integer_dot_products()
    if precision == "float32" or backend == "cuda" or (precision == "auto" and not fast):
        return float32()
    int8 = derived(
        identity.rpartition("-")[2],
        f"int{7 + fast}-1",
        lambda: _quantised(resnet, float32(), not fast),
    )
    if int8["cosine"] >= MIN_INT8_COSINE:
        return Embedder(_trunk(int8["graph"].tobytes()), head, identity)
    if precision == "int8":
        raise ModelError(
            f"the INT8 embedder keeps a cosine of only {int8['cosine']:.3f} with float32; use float32"
        )
    return float32()


def _quantised(resnet: ResNet, exact: Embedder, seven_bit_weights: bool) -> Tensors:
    from .graphs.quantise import quantise

    features = [_core.fbank(window, WINDOW_FEATURES) for window in reference_windows()]
    # Calibration keeps every layer's output, so short pieces keep its memory small.
    pieces = [piece for frames in features for piece in np.array_split(frames, 5)]
    graph = quantise(_trunk_graph(resnet), pieces, seven_bit_weights)
    rounded = replace(exact, trunk=_trunk(graph))
    cosine = mean_cosine(exact.reference_embeddings(), rounded.reference_embeddings())
    return {"graph": np.frombuffer(graph, np.uint8), "cosine": np.array(cosine)}


def _trunk_graph(resnet: ResNet) -> bytes:
    from .graphs.wespeaker import trunk_graph

    return trunk_graph(resnet)


def _trunk(graph: bytes, cuda: bool = False) -> Trunk:
    network = _network(graph, "the embedder", cuda)
    return lambda features: as_steps(network(features[None]))


def _network(graph: Path | bytes, name: str, cuda: bool = False) -> Network:
    model = OnnxModel(graph, name, cuda=cuda)
    (source, shape), output = next(iter(model.inputs.items())), model.outputs[0]

    def run(batch: Floats) -> Floats:
        batches = np.split(batch, len(batch)) if shape[:1] == [1] else [batch]
        results = [model({source: part})[output] for part in batches]
        return results[0] if len(results) == 1 else np.concatenate(results)

    return run
