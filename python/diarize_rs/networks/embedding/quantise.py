"""A static INT8 trunk."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ...arrays import Floats, Tensors
from ...runtimes import onnx as _  # noqa: F401 - turns telemetry off before the library loads

# isort: split
from onnxruntime import quantization


class _Calibration:
    def __init__(self, features: Sequence[Floats]) -> None:
        self._inputs = iter({"input": frames[None]} for frames in features)

    def get_next(self) -> Tensors | None:
        return next(self._inputs, None)


def quantise(graph: bytes, features: Sequence[Floats], seven_bit_weights: bool) -> bytes:
    """`graph` with per-channel integer weights, and activation ranges taken from `features`."""
    # The quantiser advises a pre-processing step through the root logger; our graph needs none.
    root = logging.getLogger()
    quiet = logging.NullHandler()
    root.addHandler(quiet)
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            source.write_bytes(graph)
            quantization.quantize_static(
                source,
                target,
                _Calibration(features),
                per_channel=True,
                reduce_range=seven_bit_weights,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
            )
            return target.read_bytes()
    finally:
        root.removeHandler(quiet)
