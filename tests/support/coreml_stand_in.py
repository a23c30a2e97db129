"""A strict stand-in for CoreML's native half, under coremltools' own `CompiledMLModel`.

Import the `coreml` fixture, and register what each bundle takes and computes:

    coreml.register(folder / "Net.mlmodelc", {"x": ((1, 4), np.float32)}, lambda x: {"y": x["x"]})
"""

import os
import threading
import weakref
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from diarize_rs.models.cache import cache_folder
from diarize_rs.runtimes import coreml as runtime
from ml_program import run_onnx, to_onnx

_NAME_FILE = "coremldata.bin"
_PROGRAM_FILE = "program.onnx"


class Prediction(NamedTuple):
    bundle: str
    units: str


class StandIn:
    """Bundles are known by a file inside them, so they can be moved and copied.

    Attributes:
        loads: Each bundle loaded, with the name of its `ComputeUnit`.
        predictions: The same for each prediction.
        faults: For the name of a `ComputeUnit`, a function that spoils each output made on it.
    """

    def __init__(self):
        self.loads, self.predictions, self.faults = [], [], {}
        self.lent = []
        self._bundles = {}

    def register(self, path, inputs, function):
        """Make a bundle that runs `function` on `inputs`, given as `{name: (shape, dtype)}`."""
        key = f"{len(self._bundles)} {path.name}"
        path.mkdir(parents=True, exist_ok=True)
        (path / _NAME_FILE).write_text(f"{key}\n{os.urandom(8).hex()}")
        self._bundles[key] = inputs, function
        return path

    def compile(self, package, bundle):
        """A bundle that evaluates the operations of a saved ML program."""
        assert package.endswith(".mlpackage") and bundle.endswith(".mlmodelc")
        Path(bundle).mkdir()
        Path(bundle, _PROGRAM_FILE).write_bytes(to_onnx(package))

    def load(self, path, units, *_):
        path = Path(path)
        if path.suffix != ".mlmodelc" or not any(path.iterdir()):
            raise RuntimeError(f"Unable to load model: {path}")
        assert not any(file.is_symlink() for file in path.rglob("*")), "a bundle holds a link"
        if (path / _PROGRAM_FILE).exists():
            inputs, function = run_onnx((path / _PROGRAM_FILE).read_bytes())
        else:
            inputs, function = self._bundles[(path / _NAME_FILE).read_text().partition("\n")[0]]
        self.loads.append(Prediction(path.name, units))
        return _Proxy(self, self.loads[-1], inputs, function)


class _Proxy:
    def __init__(self, stand_in, label, inputs, function):
        self._stand_in, self._label = stand_in, label
        self._inputs, self._function = inputs, function
        self._process, self._busy = os.getpid(), threading.Lock()

    def predict(self, data, state):
        assert os.getpid() == self._process, "a prediction in a forked process"
        assert self._busy.acquire(blocking=False), "two predictions at once"
        try:
            self._check(data)
            self._stand_in.predictions.append(self._label)
            outputs = self._function({name: array.copy() for name, array in data.items()})
        finally:
            self._busy.release()
        spoil = self._stand_in.faults.get(self._label.units, lambda values: values)
        return {name: _copied_out(spoil(np.asarray(values))) for name, values in outputs.items()}

    def _check(self, data):
        if set(data) != set(self._inputs):
            raise KeyError(f"the inputs are {sorted(self._inputs)}, not {sorted(data)}")
        for name, array in data.items():
            shape, dtype = self._inputs[name]
            wanted = np.float32 if np.dtype(dtype).kind == "f" else np.int32
            if array.dtype != wanted:
                raise RuntimeError(f"value type not convertible: {name} is {array.dtype}")
            if array.shape != tuple(shape):
                raise RuntimeError(f"{name} has the shape {array.shape}, not {tuple(shape)}")
            flags = array.flags
            assert flags.writeable and flags.c_contiguous and flags.owndata, f"{name} is a view"
            self._stand_in.lent.append(weakref.ref(array))


def _copied_out(values):
    return np.array(values, np.float32 if values.dtype.kind == "f" else np.int32)


@pytest.fixture
def coreml(monkeypatch, unavailable):
    """Makes this machine an Arm Mac, as far as CoreML goes."""
    try:
        compiled = runtime.coremltools().models._compiled_model
    except ImportError:
        unavailable("need coremltools")
    stand_in = StandIn()
    monkeypatch.setattr(runtime, "is_apple_silicon", lambda: True)
    monkeypatch.setattr(compiled, "_macos_version", lambda: (15, 0))
    monkeypatch.setattr(compiled, "_MLModelProxy", stand_in.load)
    monkeypatch.setattr(runtime.coremltools().models.utils, "compile_model", stand_in.compile)
    for verdict in cache_folder().glob("derived/*-verdict-*"):
        verdict.unlink()
    yield stand_in
    assert all(array() is not None for array in stand_in.lent), "an input did not outlive its call"
