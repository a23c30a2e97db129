"""All that `Pipeline.from_pretrained` is told, in one checked value."""

from collections.abc import Collection
from dataclasses import dataclass, fields

from . import _core
from .errors import OptionError
from .files import StrPath
from .options import (
    Backend,
    ClusterOptions,
    ComputeUnits,
    MatcherOptions,
    Precision,
    TurnOptions,
    Units,
    WindowOptions,
    require_choice,
    require_whole,
)

# Each thread holds about 100 MB of activations, and beyond this many the decoder is the limit.
_MAX_DEFAULT_THREADS = 16


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `Pipeline.from_pretrained`, which documents them."""

    backend: Backend = "auto"
    precision: Precision = "auto"
    models: StrPath | None = None
    threads: int | None = None
    exact: bool = False
    preset: str | None = None
    vad_filter: bool = False
    embeddings: bool = False
    embedding_backend: Backend | None = None
    compute_units: Units | ComputeUnits | None = None
    window_options: WindowOptions | None = None
    cluster_options: ClusterOptions | None = None
    matcher_options: MatcherOptions | None = None
    turn_options: TurnOptions | None = None

    def __post_init__(self) -> None:
        require_choice("backend", self.backend, Backend)
        require_choice("embedding_backend", self.embedding_backend or "auto", Backend)
        require_choice("precision", self.precision, Precision)
        if self.threads is not None:
            require_whole("threads", self.threads, 1, 1024)
        if isinstance(self.compute_units, str):
            require_choice("compute_units", self.compute_units, Units)

    @property
    def workers(self) -> int:
        """The threads to use."""
        return self.threads or default_threads()

    @property
    def units(self) -> ComputeUnits:
        """The compute units of each model."""
        given = self.compute_units or ComputeUnits()
        return ComputeUnits(given, given, given) if isinstance(given, str) else given

    def refuse(self, engine: str, names: Collection[str]) -> None:
        """Fail if any of the settings in `names` is not at its default."""
        for field in fields(self):
            if field.name in names and getattr(self, field.name) != field.default:
                raise OptionError(f"{field.name} does not apply to the {engine} engine")


def default_threads() -> int:
    """The cores that affinity and any cgroup quota leave to this process."""
    return min(_core.available_threads(), _MAX_DEFAULT_THREADS)
