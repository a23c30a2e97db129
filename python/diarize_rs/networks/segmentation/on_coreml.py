"""The segmenter on CoreML, from a published bundle."""

from pathlib import Path

import numpy as np

from ... import _core
from ...arrays import Floats
from ...models import apple
from ...models.cache import file_hash
from ...models.store import ModelStore
from ...options import Units
from ...runtimes import Model
from ...runtimes.coreml import output
from ..verify import EXPORT_TOLERANCE, Reference, verified_bundle
from . import on_onnx
from .network import Segmenter, probe_segmenter, whole_segmenter


def load(store: ModelStore, onnx_file: Path, units: Units, *, exact: bool) -> Segmenter:
    """The bundle, if it agrees with the ONNX file."""
    config = store.path(apple.CONFIG)
    source, scores = apple.tensor_names(config, "segmentation", "input_name", "output_name")
    load_model = verified_bundle(
        store.path(apple.SEGMENTER),
        units,
        lambda model: probe_segmenter(as_segmenter(model, source, scores)),
        EXPORT_TOLERANCE,
        Reference(
            file_hash(onnx_file), lambda: probe_segmenter(on_onnx.load(onnx_file, exact=True))
        ),
    )
    return as_segmenter(load_model(), source, scores, level=not exact)


def as_segmenter(model: Model, source: str, scores: str, *, level: bool = False) -> Segmenter:
    """From a bundle that takes one window as `source`."""

    def network(windows: Floats) -> Floats:
        results = (model({source: window[None]}) for window in windows)
        return np.stack([output(result, scores, _core.WINDOW_FRAMES, 7) for result in results])

    return whole_segmenter(network, level=level)
