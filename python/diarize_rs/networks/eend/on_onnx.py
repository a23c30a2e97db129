"""Nemotron 3 on ONNX Runtime: a published graph, or a faster one that we derive from it."""

import hashlib
import logging
from functools import cache
from pathlib import Path

import numpy as np

from ...arrays import Floats, Tensors
from ...errors import ModelError
from ...models.cache import derived, file_hash
from ...runtimes.onnx import OnnxModel
from ...runtimes.pool import Pool
from ..reference import reference_windows
from ..verify import Reference, drift, verify
from .nemotron3 import PRESETS, at_true_length
from .network import EendNetwork, declared_width

_log = logging.getLogger(__name__)

MAX_DRIFT = 0.02
_RECIPE = "integer-products-2"


def load(
    graph: Path | bytes, pool: Pool, cuda: bool = False, weights: Path | None = None
) -> EendNetwork:
    """A graph as it stands."""
    name = graph.name if isinstance(graph, Path) else "Nemotron 3"
    model = OnnxModel(graph, name, weights=weights, pool=pool, cuda=cuda)
    return at_true_length(model, declared_width(model, "cached_embeds"))


def load_fastest(graph: Path, weights: Path, pool: Pool) -> EendNetwork:
    """The INT8 graph with integer products if they are faithful to it, and else as it stands."""
    as_stored = cache(lambda: load(graph, pool, weights=weights))

    def convert() -> Tensors:
        from . import integer_products

        as_stored()  # A file that will not load is reported by its name.
        converted = integer_products.convert(graph, weights)
        return {"graph": np.frombuffer(converted, np.uint8)} if converted else {}

    source = hashlib.sha256(f"{file_hash(graph)} {file_hash(weights)}".encode()).hexdigest()
    if converted := derived(source, _RECIPE, convert):
        faster = cache(lambda: load(converted.pop("graph").tobytes(), pool))
        try:
            verify(
                "Nemotron 3 with integer products fails its self-check",
                f"Nemotron 3 with {_RECIPE}",
                lambda: on_reference(faster()),
                Reference(source, lambda: on_reference(as_stored())),
                MAX_DRIFT,
                drift,
            )
        except ModelError as error:
            _log.info("%s", error)
        else:
            _log.info("Nemotron 3 computes with integer products")
            return faster()
    return as_stored()


def on_reference(network: EendNetwork) -> Floats:
    """The probabilities for the speech that ships with the package."""
    preset = PRESETS["offline"]
    return np.concatenate([network.probabilities(preset, clip) for clip in reference_windows()])
