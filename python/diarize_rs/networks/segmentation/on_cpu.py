"""The segmenter on our own kernels, with its products in 16-bit integers."""

import logging
from functools import partial
from pathlib import Path

from ... import _core
from ...errors import ModelError
from ...models.cache import file_hash
from ...options import Precision
from ..verify import Reference, drift, verify
from . import on_onnx
from .network import Segmenter, probe_segmenter, split_segmenter
from .weights import layers, stored_weights

_log = logging.getLogger(__name__)

MAX_INT16_DRIFT = 0.01


def load(path: Path, precision: Precision) -> Segmenter:
    """INT16 if it is asked for, or is both fast and faithful here; else float32 on ONNX Runtime."""
    float32 = partial(on_onnx.load, path, exact=False)
    if precision == "int16" or (precision != "float32" and _core.has_pair_products()):
        try:
            segmenter, identity = _int16(path), file_hash(path)
            verify(
                "the INT16 segmenter fails its self-check against float32",
                "the segmenter in int16-1",
                lambda: probe_segmenter(segmenter),
                Reference(identity, lambda: probe_segmenter(float32())),
                MAX_INT16_DRIFT,
                drift,
            )
        except ModelError as error:
            if precision == "int16":
                raise
            _log.info("%s", error)
        else:
            _log.info("the segmenter computes in INT16")
            return segmenter
    return float32()


def _int16(path: Path) -> Segmenter:
    weights = stored_weights(path)
    (gain, bias), *norms = layers(weights, "norm")
    linears = zip(layers(weights, "linear"), layers(weights, "shift"), strict=True)
    rest = _core.Segmenter(
        norms,
        layers(weights, "conv"),
        layers(weights, "lstm"),
        [(*weight, *shift) for weight, shift in linears],
    )
    return split_segmenter(_core.SincFront(gain[0], bias[0], weights["filters"][:, 0]), rest.run)
