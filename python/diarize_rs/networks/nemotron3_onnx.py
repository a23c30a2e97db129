"""Nemotron 3 on ONNX Runtime: a published graph, or a faster one that we derive from it."""

import hashlib
from pathlib import Path

import numpy as np

from ..arrays import Floats, Tensors
from ..models.cache import derived, file_hash
from ..runtimes.onnx import OnnxModel
from .nemotron3 import PRESETS, at_true_length
from .reference import reference_windows
from .step import StepNetwork, declared_width

MAX_DRIFT = 0.02


def load(
    graph: Path | bytes, threads: int, cuda: bool = False, weights: Path | None = None
) -> StepNetwork:
    """A graph as it stands."""
    name = graph.name if isinstance(graph, Path) else "Nemotron 3"
    model = OnnxModel(graph, name, weights=weights, threads=threads, cuda=cuda)
    return at_true_length(model, declared_width(model, "cached_embeds"))


def load_fastest(graph: Path, weights: Path, threads: int) -> StepNetwork:
    """The INT8 graph with integer products if they are faithful to it, and else as it stands."""

    def convert() -> Tensors:
        from .graphs import integer_products

        expected = on_reference(load(graph, threads, weights=weights))
        converted = integer_products.convert(graph, weights)
        if converted and drift(on_reference(load(converted, threads)), expected) <= MAX_DRIFT:
            return {"graph": np.frombuffer(converted, np.uint8)}
        return {}

    source = hashlib.sha256(f"{file_hash(graph)} {file_hash(weights)}".encode()).hexdigest()
    faithful = derived(source, "integer-products-1", convert)
    if faithful:
        return load(faithful.pop("graph").tobytes(), threads)
    return load(graph, threads, weights=weights)


def drift(found: Floats, expected: Floats) -> float:
    """The probability that has moved, as a share of all the speech: a soft error rate."""
    return float(np.abs(found - expected).sum()) / max(float(expected.sum()), 1)


def on_reference(network: StepNetwork) -> Floats:
    """The probabilities for the speech that ships with the package."""
    preset = PRESETS["offline"]
    return np.concatenate([network.probabilities(preset, clip) for clip in reference_windows()])
