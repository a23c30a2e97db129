"""Fast on-device speaker diarization: who spoke when."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import stages as stages
    from .audio import Audio as Audio
    from .diarization import Diarization as Diarization
    from .errors import AudioError as AudioError
    from .errors import DiarizeError as DiarizeError
    from .errors import DiarizeWarning as DiarizeWarning
    from .errors import ExtractionError as ExtractionError
    from .errors import FormatError as FormatError
    from .errors import LimitError as LimitError
    from .errors import ModelError as ModelError
    from .errors import OptionError as OptionError
    from .extraction import Extraction as Extraction
    from .options import ClusterOptions as ClusterOptions
    from .options import ComputeUnits as ComputeUnits
    from .options import MatcherOptions as MatcherOptions
    from .options import TurnOptions as TurnOptions
    from .options import WindowOptions as WindowOptions
    from .pipeline import Pipeline as Pipeline
    from .pipeline import diarize as diarize
    from .plda import Plda as Plda
    from .scoring import Score as Score
    from .scoring import score as score
    from .stream import Stream as Stream
    from .turn import Turn as Turn

# Each name is imported on first use, which keeps `--help` and `import diarize_rs` quick.
_NAMES = {
    "audio": ["Audio"],
    "diarization": ["Diarization"],
    "errors": [
        "AudioError",
        "DiarizeError",
        "DiarizeWarning",
        "ExtractionError",
        "FormatError",
        "LimitError",
        "ModelError",
        "OptionError",
    ],
    "extraction": ["Extraction"],
    "options": ["ClusterOptions", "ComputeUnits", "MatcherOptions", "TurnOptions", "WindowOptions"],
    "pipeline": ["Pipeline", "diarize"],
    "plda": ["Plda"],
    "scoring": ["Score", "score"],
    "stages": ["stages"],
    "stream": ["Stream"],
    "turn": ["Turn"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("diarize-rs")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f".{_HOMES[name]}", __name__)
        return module if name == "stages" else getattr(module, name)

    def __dir__() -> list[str]:
        return __all__
