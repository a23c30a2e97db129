"""The form of Sortformer or Nemotron 3 that some options call for, loaded once, on first use."""

import threading
from typing import NamedTuple

from ...models import nvidia
from ...models.catalogue import ModelFile
from ...models.store import ModelStore
from ...options import Backend, LoadOptions, Precision
from ...runtimes.onnx import OnnxModel
from ...runtimes.pool import Pool
from ..backends import Support, choose
from . import nemotron3, on_coreml, on_mlx, on_onnx, sortformer
from .network import Architecture, EendNetwork, Preset


class EendModel(NamedTuple):
    """What one engine offers.

    Attributes:
        architecture: That of its network.
        presets: By name.
        for_files: The preset for whole recordings, if none is named.
        for_streams: The same for live audio.
        precisions: For each backend, those that it can be asked for beside "auto".
    """

    architecture: Architecture
    presets: dict[str, Preset]
    for_files: str
    for_streams: str
    precisions: dict[Backend, tuple[Precision, ...]]


MODELS = {
    "sortformer": EendModel(
        sortformer.ARCHITECTURE,
        sortformer.PRESETS,
        "default",
        "streaming",
        {"cpu": ("float32",), "onnx": ("float32",), "cuda": ("float32",), "coreml": ()},
    ),
    "nemotron3": EendModel(
        nemotron3.ARCHITECTURE,
        nemotron3.PRESETS,
        "offline",
        "low_latency",
        {
            "cpu": ("float32", "int8"),
            "onnx": ("float32", "int8"),
            "cuda": ("float32",),
            "coreml": ("int8",),
            "mlx": ("int8",),
        },
    ),
}


class EendNetworks:
    """The engine asks this for a preset's network, and never learns which runtime is behind it."""

    def __init__(self, engine: str, options: LoadOptions, store: ModelStore, pool: Pool) -> None:
        self._engine, self._options, self._store, self._pool = engine, options, store, pool
        support = Support(f"the {engine} engine", "streaming", MODELS[engine].precisions)
        (self._choice,) = choose(options, (support, options.backend))
        if self._choice.backend != "coreml":
            store.expect(self._files(self._choice.backend, MODELS[engine].for_files))
        self._by_preset: dict[str, EendNetwork] = {}
        self._by_files: dict[tuple[ModelFile, ...], EendNetwork] = {}
        self._lock = threading.Lock()

    def network(self, preset: str) -> EendNetwork:
        """The network that runs a preset. Presets that need the same files share one."""

        def load(backend: Backend) -> EendNetwork:
            files = self._files(backend, preset)
            if files not in self._by_files:
                self._by_files[files] = self._load(backend, files, preset)
            return self._by_files[files]

        with self._lock:
            if preset not in self._by_preset:
                has_bundles = self._store.may_have(self._files("coreml", preset))
                self._by_preset[preset] = self._choice.load(load, has_bundles=has_bundles)
            return self._by_preset[preset]

    def _files(self, backend: Backend, preset: str) -> tuple[ModelFile, ...]:
        match self._engine, backend, self._options.precision:
            case "sortformer", "coreml", _:
                return (nvidia.SORTFORMER_BUNDLES[preset],)
            case "sortformer", _, _:
                return (nvidia.SORTFORMER,)
            case "nemotron3", "coreml", _:
                return nvidia.NEMOTRON3_COREML
            case "nemotron3", "mlx", _:
                return (nvidia.NEMOTRON3_MLX,)
            case (_, "cuda", _) | (_, _, "float32"):
                return nvidia.NEMOTRON3_FLOAT32
            case _:
                return nvidia.NEMOTRON3_INT8

    def _load(self, backend: Backend, files: tuple[ModelFile, ...], preset: str) -> EendNetwork:
        path, *others = self._store.paths(files)
        units, pool, cuda = self._options.units.streaming, self._pool, backend == "cuda"
        match self._engine, backend, self._options.precision:
            case "sortformer", "coreml", _:
                return on_coreml.load_sortformer(path, sortformer.BUNDLE_PRESETS[preset], units)
            case "sortformer", _, _:
                return sortformer.on_onnx(OnnxModel(path, path.name, pool=pool, cuda=cuda))
            case "nemotron3", "coreml", _:
                head, silence = others
                return on_coreml.load_nemotron3(path, head, silence, units)
            case "nemotron3", "mlx", _:
                return on_mlx.load(path)
            case "nemotron3", "cpu" | "onnx", "auto":
                return on_onnx.load_fastest(path, others[0], pool)
            case _:
                return on_onnx.load(path, pool, cuda, weights=others[0])
