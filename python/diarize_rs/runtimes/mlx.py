"""MLX: on the GPU of a Mac, and on the CPU elsewhere."""

import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from ..arrays import Tensors
from ..errors import ModelError, one_line

# An `mlx.core.array`. The package is optional, so its types are not imported.
type Array = Any
type Arrays = dict[str, Array]

# MLX is not safe to evaluate from two threads at once.
_lock = threading.Lock()


def require_mlx() -> Any:
    """The module `mlx.core`."""
    try:
        return import_module("mlx.core")
    except ImportError as error:
        raise ModelError("the mlx backend needs MLX: pip install 'diarize-rs[mlx]'") from error


class MlxModel:
    """A function of MLX arrays, called with NumPy's.

    The arrays that `forward` closes over must be evaluated already, since a pending operation
    belongs to the thread that made it.
    """

    def __init__(self, forward: Callable[[Arrays], Arrays], name: str) -> None:
        self._mx, self._forward, self._name = require_mlx(), forward, name

    def __call__(self, inputs: Tensors, /) -> Tensors:
        """The outputs by name."""
        with _lock:
            try:
                outputs = self._forward({name: self._mx.array(x) for name, x in inputs.items()})
                self._mx.eval(outputs)
            except (ValueError, RuntimeError) as error:
                raise ModelError(f"cannot run {self._name}: {one_line(error)}") from error
            return {name: np.array(values, order="C") for name, values in outputs.items()}
