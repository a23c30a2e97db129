"""CoreML, through coremltools, which is imported only when a model is used."""

import logging
import os
import platform
import sys
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Tensors
from ..errors import ModelError, one_line
from ..options import Units

_UNITS = {"ane": "CPU_AND_NE", "cpu": "CPU_ONLY", "gpu": "CPU_AND_GPU", "all": "ALL"}

# Predictions hold the GIL, so one lock for all models costs nothing, and lets them share buffers.
_lock = threading.Lock()
# CoreML borrows an input and may let go of it a second later, without the GIL. That crashes if
# its reference is the last, so these arrays last as long as the process.
_buffers: dict[tuple[object, ...], NDArray[Any]] = {}


def is_apple_silicon() -> bool:
    """Whether this is a native process on an Arm Mac."""
    return sys.platform == "darwin" and platform.machine() == "arm64"


def is_available() -> bool:
    """Whether CoreML models can run here."""
    return is_apple_silicon() and find_spec("coremltools") is not None


def require_coreml() -> None:
    """Fail unless CoreML models can run here."""
    if not is_apple_silicon():
        raise ModelError("the coreml backend needs a Mac with Apple Silicon; use the cpu backend")
    if not is_available():
        raise ModelError("the coreml backend needs coremltools: pip install --pre coremltools")


@cache
def coremltools() -> Any:
    """The library, without the warnings that it logs about converters that we do not use."""
    logging.getLogger("coremltools").setLevel(logging.ERROR)
    import coremltools

    return coremltools


def compile_package(package: Path, bundle: Path) -> None:
    """Compile an `.mlpackage` into a new `.mlmodelc`."""
    _require_usable()
    coremltools().models.utils.compile_model(str(package), str(bundle))


class CoreMLModel:
    """A compiled bundle of real files. Floats reach it as float32, and whole numbers as int32."""

    def __init__(self, path: Path, units: Units) -> None:
        _require_usable()
        self._name = path.name
        if not path.is_dir():
            raise ModelError(f"{path} is not a compiled CoreML model")
        try:
            library = coremltools()
            self._model = library.models.CompiledMLModel(
                str(path), compute_units=library.ComputeUnit[_UNITS[units]]
            )
        except Exception as error:
            raise ModelError(f"cannot load {self._name}: {one_line(error)}") from error

    def __call__(self, inputs: Tensors, /) -> Tensors:
        """The outputs by name."""
        _refuse_fork()
        with _lock:
            lent = {name: _buffered(name, values) for name, values in inputs.items()}
            try:
                return dict(self._model.predict(lent))
            except Exception as error:
                raise ModelError(f"cannot run {self._name}: {one_line(error)}") from error


def _buffered(name: str, values: NDArray[Any]) -> NDArray[Any]:
    kind = np.float32 if values.dtype.kind == "f" else np.int32
    key = name, values.shape, kind
    if key not in _buffers:
        _buffers[key] = np.empty(values.shape, kind)
    _buffers[key][...] = values
    return _buffers[key]


def _require_usable() -> None:
    require_coreml()
    _refuse_fork()


@cache
def _first_process() -> int:
    return os.getpid()


def _refuse_fork() -> None:
    if _first_process() != os.getpid():
        raise ModelError("CoreML cannot run in a forked process; start workers with 'spawn'")


def output(outputs: Tensors, name: str, *shape: int) -> Floats:
    """An output in the shape that its contract gives, whatever rank the bundle declares."""
    if name not in outputs or outputs[name].size != np.prod(shape):
        found = ", ".join(f"{name} {values.shape}" for name, values in outputs.items())
        raise ModelError(f"the CoreML model gives {found}, not {name} {shape}")
    return outputs[name].reshape(shape)
