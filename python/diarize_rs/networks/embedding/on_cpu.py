"""The embedder on our own float32 trunk, or on ONNX Runtime, in INT8 or on CUDA too."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from ... import _core
from ...arrays import Tensors
from ...errors import ModelError
from ...models.cache import derived, file_hash
from ...options import Backend, Precision
from ...runtimes.onnx import load_function
from ...runtimes.pool import Pool
from ..reference import reference_windows
from ..verify import Reference, cosine_distance, verify
from .network import WINDOW_FEATURES, Embedder, Trunk, as_steps
from .resnet import ResNet

_log = logging.getLogger(__name__)

MAX_INT8_COSINE_DISTANCE = 0.01


def read_resnet(path: Path) -> tuple[ResNet, str]:
    """The weights in any export of WeSpeaker, and their identity."""

    def read() -> Tensors:
        from . import wespeaker

        return wespeaker.read(path).to_tensors()

    tensors = derived(file_hash(path), "resnet-1", read)
    return ResNet.from_tensors(tensors), str(tensors["identity"])


def load(
    resnet: ResNet, identity: str, backend: Backend, precision: Precision, pool: Pool
) -> Embedder:
    """INT8 if it is asked for, or is both fast and faithful here; else float32."""

    @cache
    def float32() -> Embedder:
        if backend != "cpu":
            return Embedder.of(_trunk(_trunk_graph(resnet), backend == "cuda"), resnet, identity)
        trunk = pool.run(lambda: _core.Trunk(resnet.stem, resnet.blocks))
        return Embedder.of(trunk.run, resnet, identity)

    is_int8_fast = backend != "cuda" and _core.has_integer_dot_products()
    if precision == "int8" or (precision == "auto" and is_int8_fast):
        try:
            return _int8(resnet, identity, float32)
        except ModelError as error:
            if precision == "int8":
                raise
            _log.info("%s", error)
    _log.info("the embedder computes in float32")
    return float32()


def _int8(resnet: ResNet, identity: str, float32: Callable[[], Embedder]) -> Embedder:
    # Without integer dot products, full 8-bit weights overflow the CPU's 16-bit sums.
    weight_bits = 8 if _core.has_integer_dot_products() else 7
    recipe = f"int{weight_bits}-2"
    stored = derived(identity.rpartition("-")[2], recipe, lambda: _quantised(resnet, weight_bits))
    embedder = Embedder.of(_trunk(stored["graph"].tobytes()), resnet, identity)
    verify(
        "the INT8 embedder fails its self-check by cosine with float32",
        f"the embedder in {recipe}",
        embedder.reference_embeddings,
        Reference(identity, lambda: float32().reference_embeddings()),
        MAX_INT8_COSINE_DISTANCE,
        cosine_distance,
    )
    _log.info("the embedder computes in INT8, with %d-bit weights", weight_bits)
    return embedder


def _quantised(resnet: ResNet, weight_bits: int) -> Tensors:
    from .quantise import quantise

    features = [_core.fbank(window, WINDOW_FEATURES) for window in reference_windows()]
    # Calibration keeps every layer's output, so short pieces keep its memory small.
    pieces = [piece for frames in features for piece in np.array_split(frames, 5)]
    graph = quantise(_trunk_graph(resnet), pieces, weight_bits == 7)
    return {"graph": np.frombuffer(graph, np.uint8)}


def _trunk_graph(resnet: ResNet) -> bytes:
    from .wespeaker import trunk_graph

    return trunk_graph(resnet)


def _trunk(graph: bytes, cuda: bool = False) -> Trunk:
    network = load_function(graph, "the embedder", cuda)
    return lambda features: as_steps(network(features[None]))
