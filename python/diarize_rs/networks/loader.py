"""The segmenter, the embedder, the PLDA and the VAD, each loaded once, when it is first needed."""

import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple

from ..models import apple, catalogue
from ..models.store import ModelStore
from ..options import Backend, LoadOptions
from ..results.plda import Plda
from ..runtimes import Model, onnx
from ..runtimes.pool import Pool
from .backends import Support, choose
from .embedding import on_coreml as coreml_embedder
from .embedding import on_cpu as cpu_embedder
from .embedding import on_mlx as mlx_embedder
from .embedding.network import Embedder, WindowEmbedder, probe_embedder
from .embedding.resnet import ResNet
from .segmentation import on_coreml as coreml_segmenter
from .segmentation import on_cpu as cpu_segmenter
from .segmentation import on_mlx as mlx_segmenter
from .segmentation import on_onnx as onnx_segmenter
from .segmentation.network import Segmenter
from .vad import load_silero
from .verify import Reference

_SEGMENTER = Support(
    "the segmenter",
    "segmentation",
    # It takes every precision that the embedder might, but is float32 except on our own kernels.
    dict.fromkeys(("cpu", "onnx", "cuda", "coreml", "mlx"), ("float32", "int16", "int8")),
    # CoreML runs one prediction at a time, and the CPU can segment while it embeds.
    prefers_coreml=False,
)
_EMBEDDER = Support(
    "the embedder",
    "embedding",
    {
        "cpu": ("float32", "int16", "int8"),
        "onnx": ("float32", "int8"),
        "cuda": ("float32",),
        "coreml": ("float32",),
        "mlx": ("float32",),
    },
)
_PLDA_FILES = (catalogue.PLDA, catalogue.XVEC_TRANSFORM)
_BUNDLED_EMBEDDER_FILES = (apple.CONFIG, apple.EMBEDDER, apple.BUNDLED_PLDA)


class WindowEmbedding(NamedTuple):
    """The embedder for one whole window at a time. The published bundle has a PLDA of its own."""

    embed: WindowEmbedder
    identity: str
    is_bundle: bool


class Networks:
    """Engines ask this for a network, and never learn which runtime is behind it."""

    def __init__(self, options: LoadOptions, pool: Pool | None = None) -> None:
        self._options, self.pool = options, pool or Pool(options.threads)
        self.store = ModelStore(options.models)
        self._segmenting, self._embedding = choose(
            options,
            (_SEGMENTER, options.backend),
            (_EMBEDDER, options.embedding_backend or options.backend),
        )
        self._loaded: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def expect_all(self) -> None:
        """Tell the store that both networks and the PLDA will be needed."""
        self.store.expect([catalogue.SEGMENTATION, catalogue.EMBEDDING])
        if self._segmenting.backend == "coreml":
            self.store.expect([apple.CONFIG, apple.SEGMENTER])
        if not (self._options.exact and self._embedding.backend == "coreml"):
            self.store.expect(_PLDA_FILES)
        elif not self._embedding.may_fall_back:
            self.store.expect(_BUNDLED_EMBEDDER_FILES)

    def load_all(self) -> None:
        """Load both networks and the PLDA."""
        self.segmenter()
        self.window_embedder()
        self.plda()

    def segmenter(self) -> Segmenter:
        """The segmentation network."""
        return self._once("segmenter", lambda: self._segmenting.load(self._segmenter_on))

    def embedder(self) -> Embedder:
        """The embedding network."""
        return self._once("embedder", lambda: self._embedding.load(self._embedder_on))

    def window_embedder(self) -> WindowEmbedding:
        """The embedding network for one whole window at a time."""
        if not self._options.exact:
            return _per_window(self.embedder())

        def load() -> WindowEmbedding:
            has_bundles = self.store.may_have(_BUNDLED_EMBEDDER_FILES)
            return self._embedding.load(self._exact_embedder_on, has_bundles=has_bundles)

        return self._once("exact embedder", load)

    def plda(self) -> Plda:
        """The PLDA that goes with the embedder."""
        is_bundled = self._options.exact and self.window_embedder().is_bundle
        files = [apple.BUNDLED_PLDA] if is_bundled else _PLDA_FILES
        return self._once("plda", lambda: Plda.from_files(*self.store.paths(files)))

    def vad(self) -> Model:
        """Silero's voice activity detector."""
        return self._once("vad", lambda: load_silero(self.store.path(catalogue.SILERO_VAD)))

    def release_idle_memory(self) -> None:
        """Free what the runtimes keep for the next call."""
        onnx.release_idle_memory()

    def _once[Loaded](self, key: Hashable, load: Callable[[], Loaded]) -> Loaded:
        # What is loaded is had without the lock, which a download of something else may hold.
        if key not in self._loaded:
            with self._lock:
                if key not in self._loaded:
                    self._loaded[key] = load()
        loaded: Loaded = self._loaded[key]
        return loaded

    def _segmenter_on(self, backend: Backend) -> Segmenter:
        path, exact = self.store.path(catalogue.SEGMENTATION), self._options.exact
        match backend:
            case "mlx":
                return mlx_segmenter.load(path, exact=exact)
            case "coreml":
                units = self._options.units.segmentation
                return coreml_segmenter.load(self.store, path, units, exact=exact)
            case "cpu" if not exact:
                return cpu_segmenter.load(path, self._options.precision)
            case _:
                return onnx_segmenter.load(path, exact=exact, cuda=backend == "cuda")

    def _embedder_on(self, backend: Backend) -> Embedder:
        return self._once(("embedder", backend), lambda: self._load_embedder(backend))

    def _load_embedder(self, backend: Backend) -> Embedder:
        resnet, identity = self._resnet()
        precision = self._options.precision
        if self._options.exact and precision == "auto":
            precision = "float32"
        match backend:
            case "mlx":
                return Embedder.of(mlx_embedder.load_trunk(resnet), resnet, identity)
            case "coreml":
                units, reference = self._options.units.embedding, cache(self._reference_embedder)
                trunk = coreml_embedder.load_trunk(resnet, identity, units, precision, reference)
                return Embedder.of(trunk, resnet, identity)
            case _:
                return cpu_embedder.load(resnet, identity, backend, precision, self.pool)

    def _exact_embedder_on(self, backend: Backend) -> WindowEmbedding:
        if backend != "coreml":
            return _per_window(self._embedder_on(backend))
        # It has the ONNX file's identity, since the self-check holds it to that file's output.
        _, identity = self._resnet()
        reference = Reference(identity, lambda: probe_embedder(self._reference_embedder().embed))
        embed = coreml_embedder.load_bundle(self.store, self._options.units.embedding, reference)
        return WindowEmbedding(embed, identity, is_bundle=True)

    def _reference_embedder(self) -> Embedder:
        return cpu_embedder.load(*self._resnet(), "cpu", "float32", self.pool)

    def _resnet(self) -> tuple[ResNet, str]:
        return cpu_embedder.read_resnet(self.store.path(catalogue.EMBEDDING))


def _per_window(embedder: Embedder) -> WindowEmbedding:
    return WindowEmbedding(embedder.embed, embedder.identity, is_bundle=False)
