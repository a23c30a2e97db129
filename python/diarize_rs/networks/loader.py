"""The networks that some settings call for, each loaded once, when it is first needed."""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from .. import _core
from ..errors import ModelError, OptionError, warn
from ..models import apple, catalogue
from ..models.cache import file_hash
from ..models.store import ModelStore
from ..options import Backend, ComputeUnits, Precision
from ..plda import Plda
from ..runtimes import coreml
from ..runtimes.requirements import require_backend
from ..settings import Settings
from . import on_coreml, on_cpu, on_mlx
from .embedder import Embedder, Trunk, WindowEmbedder
from .probes import probe_embedder, probe_segmenter
from .resnet import ResNet
from .segmenter import Segmenter, whole_segmenter
from .self_check import Reference, require_speed


class Networks:
    """Engines ask this for a network, and never learn which runtime is behind it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.store = ModelStore(settings.models)
        self._loaded: dict[str, Any] = {}
        self._lock = threading.RLock()
        self._segmenting = self._resolved(settings.backend)
        self._embedding = self._resolved(settings.embedding_backend or settings.backend)
        exact = settings.exact and settings.precision == "auto"
        self._precision: Precision = "float32" if exact else settings.precision
        if "cuda" in (self._segmenting, self._embedding) and settings.precision == "int8":
            raise OptionError("the cuda backend runs in float32 only")
        self._refuse_idle_units()
        require_backend(self._segmenting)
        require_backend(self._embedding)

    def check_embedder(self) -> None:
        """Fail now if the embedder cannot honour the settings. Nothing is loaded."""
        if self._settings.precision == "int8" and self._embedding in ("coreml", "mlx"):
            raise OptionError(f"the embedder has no int8 form on the {self._embedding} backend")

    def expect_all(self) -> None:
        """Tell the store that both networks and the PLDA will be needed."""
        bundled = self._embedding == "coreml" and self._settings.exact
        files = [catalogue.SEGMENTATION, catalogue.EMBEDDING]
        if self._segmenting == "coreml":
            files += [apple.CONFIG, apple.SEGMENTER]
        if bundled:
            files += [apple.CONFIG, apple.EMBEDDER, apple.BUNDLED_PLDA]
        elif not (self._embedding == "auto" and self._settings.exact):
            files += [catalogue.PLDA, catalogue.XVEC_TRANSFORM]
        self.store.expect(files)

    def segmenter(self) -> Segmenter:
        """The segmentation network."""
        return self._once("segmenter", self._load_segmenter)

    def embedder(self) -> Embedder:
        """The embedding network."""
        return self._once("embedder", self._load_embedder)

    def window_embedder(self) -> tuple[WindowEmbedder, str]:
        """The embedding network for one whole window at a time, and its identity."""
        if bundle := self._bundle():
            return bundle
        embedder = self.embedder()
        return embedder.embed, embedder.identity

    def plda(self) -> Plda:
        """The PLDA that goes with the embedder."""
        files = (
            [apple.BUNDLED_PLDA] if self._bundle() else [catalogue.PLDA, catalogue.XVEC_TRANSFORM]
        )
        return self._once("plda", lambda: Plda.from_files(*self.store.paths(files)))

    def _once[Loaded](self, name: str, load: Callable[[], Loaded]) -> Loaded:
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = load()
            loaded: Loaded = self._loaded[name]
        return loaded

    def _resolved(self, backend: Backend) -> Backend:
        """It stays "auto" only where CoreML is worth a try. Compute units ask for CoreML."""
        if backend != "auto":
            return backend
        if not coreml.is_apple_silicon():
            return "cpu"
        if self._settings.compute_units:
            return "coreml"
        return "auto" if coreml.is_available() and self._settings.precision != "int8" else "cpu"

    def _refuse_idle_units(self) -> None:
        given = self._settings.compute_units
        if given and "coreml" not in (self._segmenting, self._embedding):
            raise OptionError("compute_units applies only to the coreml backend")
        if isinstance(given, ComputeUnits):
            backends = dict.fromkeys(("segmentation", "streaming"), self._segmenting)
            for model, backend in (backends | {"embedding": self._embedding}).items():
                if backend != "coreml" and getattr(given, model) != getattr(ComputeUnits(), model):
                    raise OptionError(
                        f"compute_units.{model} does not apply to the {backend} backend"
                    )

    def _load_segmenter(self) -> Segmenter:
        path, exact = self.store.path(catalogue.SEGMENTATION), self._settings.exact
        if self._segmenting == "mlx":
            return whole_segmenter(on_mlx.load_segmentation(path), level=not exact)
        if self._segmenting == "coreml":
            reference = Reference(
                file_hash(path), lambda: probe_segmenter(on_cpu.load_segmenter(path, exact=True))
            )
            units = self._settings.units.segmentation
            return on_coreml.load_segmenter(self.store, units, reference, exact=exact)
        # "auto" too: CoreML runs one prediction at a time, and the CPU can segment meanwhile.
        return on_cpu.load_segmenter(path, exact=exact, cuda=self._segmenting == "cuda")

    def _load_embedder(self) -> Embedder:
        self.check_embedder()
        if self._embedding == "mlx":
            resnet, identity = self._resnet()
            return _embedder(on_mlx.load_trunk(resnet), resnet, identity)
        return self._if_coreml(self._load_ml_program) or self._on_cpu(self._precision)

    def _bundle(self) -> tuple[WindowEmbedder, str] | None:
        """The published CoreML embedder, where it is the one in use."""
        if not self._settings.exact:
            return None
        return self._once("bundle", lambda: self._if_coreml(self._load_bundle))

    def _if_coreml[Loaded](self, load: Callable[[], Loaded]) -> Loaded | None:
        if self._embedding not in ("auto", "coreml"):
            return None
        self.check_embedder()
        try:
            coreml.require_coreml()
            return load()
        except ModelError as error:
            if self._embedding == "coreml":
                raise
            warn(f"embedding on the CPU: {error}")
            self._embedding = "cpu"
            return None

    def _load_ml_program(self) -> Embedder:
        resnet, identity = self._resnet()
        precision = "float16" if self._precision == "auto" else "float32"
        units, reference = self._settings.units.embedding, cache(lambda: self._on_cpu("float32"))

        @cache
        def load() -> Embedder:
            trunk = on_coreml.load_trunk(
                resnet, identity, units, precision, lambda: reference().trunk
            )
            return _embedder(trunk, resnet, identity)

        self._require_gain(f"{identity} {precision} trunk", lambda: load().embed)
        return load()

    def _load_bundle(self) -> tuple[WindowEmbedder, str]:
        # It has the ONNX file's identity, since the self-check holds it to that file's output.
        identity, units = self._resnet()[1], self._settings.units.embedding
        reference = Reference(identity, lambda: probe_embedder(self._on_cpu("float32").embed))
        load = cache(lambda: on_coreml.load_window_embedder(self.store, units, reference))
        self._require_gain(f"{identity} bundle", load)
        return load(), identity

    def _require_gain(self, subject: str, load: Callable[[], WindowEmbedder]) -> None:
        if self._embedding == "auto":
            require_speed(
                subject,
                lambda: partial(probe_embedder, load()),
                lambda: partial(probe_embedder, self._on_cpu(self._precision).embed),
            )

    def _resnet(self) -> tuple[ResNet, str]:
        return on_cpu.read_resnet(self.store.path(catalogue.EMBEDDING))

    def _on_cpu(self, precision: Precision) -> Embedder:
        backend = self._embedding if self._embedding in ("onnx", "cuda") else "cpu"
        return on_cpu.load_embedder(*self._resnet(), backend, precision, self._settings.workers)


def _embedder(trunk: Trunk, resnet: ResNet, identity: str) -> Embedder:
    return Embedder(trunk, _core.EmbeddingHead(resnet.head_weight, resnet.head_bias), identity)
