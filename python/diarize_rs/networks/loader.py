"""The networks that some settings call for, each loaded once, when it is first needed."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from ..errors import OptionError
from ..models import catalogue
from ..models.store import ModelStore
from ..options import Backend
from ..plda import Plda
from ..runtimes.onnx import require_cuda
from ..settings import Settings
from . import on_cpu
from .embedder import Embedder
from .segmenter import Segmenter

Loaded = TypeVar("Loaded")


class Networks:
    """Engines ask this for a network, and never learn which runtime is behind it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.store = ModelStore(settings.models)
        self._loaded: dict[str, Any] = {}
        self._lock = threading.RLock()
        if "cuda" in (settings.backend, settings.embedding_backend):
            if settings.precision == "int8":
                raise OptionError("the cuda backend runs in float32 only")
            require_cuda()

    def segmenter(self) -> Segmenter:
        """The segmentation network."""
        return self._once("segmenter", self._load_segmenter)

    def embedder(self) -> Embedder:
        """The embedding network."""
        return self._once("embedder", self._load_embedder)

    def plda(self) -> Plda:
        """The PLDA that goes with the embedder."""
        files = catalogue.PLDA, catalogue.XVEC_TRANSFORM
        return self._once("plda", lambda: Plda.from_files(*map(self.store.path, files)))

    def _once(self, name: str, load: Callable[[], Loaded]) -> Loaded:
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = load()
            loaded: Loaded = self._loaded[name]
        return loaded

    def _load_segmenter(self) -> Segmenter:
        path = self.store.path(catalogue.SEGMENTATION)
        return on_cpu.load_segmenter(
            path, exact=self._settings.exact, cuda=self._settings.backend == "cuda"
        )

    def _load_embedder(self) -> Embedder:
        settings = self._settings
        asked = settings.embedding_backend or settings.backend
        backend: Backend = "cpu" if asked == "auto" else asked
        precision = (
            "float32" if settings.exact and settings.precision == "auto" else settings.precision
        )
        resnet, identity = on_cpu.read_resnet(self.store.path(catalogue.EMBEDDING))
        return on_cpu.load_embedder(resnet, identity, backend, precision, settings.workers)
