"""The embedder on our own trunk, in float32 or INT16, or on ONNX Runtime, in INT8 or on CUDA too."""

import logging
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

MAX_COSINE_DISTANCE = 0.01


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
    """In the precision that is asked for, or in the fastest that is faithful here."""

    def own(is_integer: bool) -> Trunk:
        return pool.run(lambda: _core.Trunk(resnet.stem, resnet.blocks, is_integer)).run

    @cache
    def float32() -> Embedder:
        trunk = own(False) if backend == "cpu" else _trunk(_trunk_graph(resnet), backend == "cuda")
        return Embedder.of(trunk, resnet, identity)

    for rounded in _fast_precisions(backend) if precision == "auto" else {precision} - {"float32"}:
        try:
            recipe, trunk = (
                ("int16-1", own(True)) if rounded == "int16" else _int8(resnet, identity)
            )
            embedder = Embedder.of(trunk, resnet, identity)
            verify(
                f"the {rounded.upper()} embedder fails its self-check by cosine with float32",
                f"the embedder in {recipe}",
                embedder.reference_embeddings,
                Reference(identity, lambda: float32().reference_embeddings()),
                MAX_COSINE_DISTANCE,
                cosine_distance,
            )
        except ModelError as error:
            if precision != "auto":
                raise
            _log.info("%s", error)
        else:
            _log.info("the embedder computes in %s", rounded.upper())
            return embedder
    _log.info("the embedder computes in float32")
    return float32()


def _fast_precisions(backend: Backend) -> list[Precision]:
    """Those that beat float32 on this CPU, the fastest first."""
    is_fast: dict[Precision, bool] = {
        "int8": backend != "cuda" and _core.has_integer_dot_products(),
        "int16": backend == "cpu" and _core.has_pair_products(),
    }
    return [precision for precision in is_fast if is_fast[precision]]


def _int8(resnet: ResNet, identity: str) -> tuple[str, Trunk]:
    """The recipe's name, and its trunk."""
    # Without integer dot products, full 8-bit weights overflow the CPU's 16-bit sums.
    weight_bits = 8 if _core.has_integer_dot_products() else 7
    recipe = f"int{weight_bits}-2"
    stored = derived(identity.rpartition("-")[2], recipe, lambda: _quantised(resnet, weight_bits))
    return recipe, _trunk(stored["graph"].tobytes())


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
