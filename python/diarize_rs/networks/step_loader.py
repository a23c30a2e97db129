"""The form of Sortformer or Nemotron 3 that some settings call for, loaded once, on first use."""

import logging
import threading
from typing import NamedTuple

from ..errors import ModelError, OptionError
from ..models import nvidia
from ..models.catalogue import ModelFile
from ..models.store import ModelStore
from ..options import ComputeUnits
from ..runtimes import coreml
from ..runtimes.onnx import OnnxModel
from ..runtimes.requirements import require_backend
from ..settings import Settings
from . import nemotron3, nemotron3_mlx, nemotron3_onnx, sortformer, step_coreml
from .step import Architecture, Preset, StepNetwork

_log = logging.getLogger("diarize_rs")


class Family(NamedTuple):
    """What one engine offers.

    Attributes:
        architecture: That of its network.
        presets: By name.
        for_files: The preset for whole recordings, if none is named.
        for_streams: The same for live audio.
        precisions: For each runtime, those that it can be asked for beside "auto".
    """

    architecture: Architecture
    presets: dict[str, Preset]
    for_files: str
    for_streams: str
    precisions: dict[str, tuple[str, ...]]


FAMILIES = {
    "sortformer": Family(
        sortformer.ARCHITECTURE,
        sortformer.PRESETS,
        "default",
        "streaming",
        {"onnx": ("float32",), "cuda": ("float32",), "coreml": ()},
    ),
    "nemotron3": Family(
        nemotron3.ARCHITECTURE,
        nemotron3.PRESETS,
        "offline",
        "low_latency",
        {"onnx": ("float32", "int8"), "cuda": ("float32",), "coreml": ("int8",), "mlx": ("int8",)},
    ),
}


class StepNetworks:
    """The engine asks this for a preset's network, and never learns which runtime is behind it."""

    def __init__(self, engine: str, settings: Settings, store: ModelStore) -> None:
        self._engine, self._settings, self._store = engine, settings, store
        self._runtime = "onnx" if settings.backend in ("auto", "cpu") else settings.backend
        may_choose = settings.backend == "auto" and coreml.is_apple_silicon()
        if may_choose and settings.compute_units:
            self._runtime, may_choose = "coreml", False
        precisions = FAMILIES[engine].precisions
        if self._runtime not in precisions:
            raise OptionError(f"the {engine} engine has no {settings.backend} backend")
        if settings.precision not in ("auto", *precisions[self._runtime]):
            raise OptionError(
                f"the {engine} engine has no {settings.precision} model for {self._runtime}"
            )
        if settings.compute_units and self._runtime != "coreml":
            raise OptionError("compute_units applies only to the coreml backend")
        units = settings.compute_units
        if isinstance(units, ComputeUnits) and units != ComputeUnits(streaming=units.streaming):
            raise OptionError(f"only compute_units.streaming applies to the {engine} engine")
        require_backend(self._runtime)
        self._tries_coreml = (
            may_choose
            and settings.precision in ("auto", *precisions["coreml"])
            and coreml.is_available()
        )
        if self._runtime != "coreml" and not self._tries_coreml:
            store.expect(self._files(self._runtime, FAMILIES[engine].for_files))
        self._loaded: dict[tuple[str, tuple[ModelFile, ...]], StepNetwork] = {}
        self._lock = threading.Lock()

    def network(self, preset: str) -> StepNetwork:
        """The network that runs a preset. Presets that need the same files share one."""
        with self._lock:
            if self._tries_coreml and self._may_have(self._files("coreml", preset)):
                try:
                    return self._once("coreml", preset)
                except ModelError as error:
                    _log.warning("%s; using ONNX Runtime", error)
                    self._tries_coreml = False
            return self._once(self._runtime, preset)

    def _may_have(self, files: tuple[ModelFile, ...]) -> bool:
        return not self._store.folder or all(map(self._store.local, files))

    def _once(self, runtime: str, preset: str) -> StepNetwork:
        key = runtime, self._files(runtime, preset)
        if key not in self._loaded:
            self._loaded[key] = self._load(*key, preset)
        return self._loaded[key]

    def _files(self, runtime: str, preset: str) -> tuple[ModelFile, ...]:
        if self._engine == "sortformer":
            on_coreml = runtime == "coreml"
            return (nvidia.SORTFORMER_BUNDLES[preset] if on_coreml else nvidia.SORTFORMER,)
        if runtime == "coreml":
            return nvidia.NEMOTRON3_COREML
        if runtime == "mlx":
            return (nvidia.NEMOTRON3_MLX,)
        in_floats = runtime == "cuda" or self._settings.precision == "float32"
        return nvidia.NEMOTRON3_FLOAT32 if in_floats else nvidia.NEMOTRON3_INT8

    def _load(self, runtime: str, files: tuple[ModelFile, ...], preset: str) -> StepNetwork:
        path, *others = self._store.paths(files)
        units, threads = self._settings.units.streaming, self._settings.workers
        cuda = runtime == "cuda"
        match self._engine, runtime, self._settings.precision:
            case "sortformer", "coreml", _:
                return step_coreml.load_sortformer(path, sortformer.BUNDLE_PRESETS[preset], units)
            case "sortformer", _, _:
                return sortformer.on_onnx(OnnxModel(path, path.name, threads=threads, cuda=cuda))
            case _, "coreml", _:
                head, silence = others
                return step_coreml.load_nemotron3(path, head, silence, units)
            case _, "mlx", _:
                return nemotron3_mlx.load(path)
            case _, "onnx", "auto":
                return nemotron3_onnx.load_fastest(path, others[0], threads)
            case _:
                return nemotron3_onnx.load(path, threads, cuda, weights=others[0])
