"""Fast on-device speaker diarization: who spoke when."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import stages as stages
    from .audio import Audio as Audio
    from .batch import BatchReport as BatchReport
    from .batch import run_batch as run_batch
    from .bundles import Bundles as Bundles
    from .clips import chunks as chunks
    from .clips import cut as cut
    from .clips import write_speech as write_speech
    from .diarization import Diarization as Diarization
    from .errors import AudioError as AudioError
    from .errors import DiarizeError as DiarizeError
    from .errors import DiarizeWarning as DiarizeWarning
    from .errors import ExtractionError as ExtractionError
    from .errors import FormatError as FormatError
    from .errors import LimitError as LimitError
    from .errors import ModelError as ModelError
    from .errors import OptionError as OptionError
    from .evaluation import evaluate as evaluate
    from .extraction import Extraction as Extraction
    from .options import ClusterOptions as ClusterOptions
    from .options import ComputeUnits as ComputeUnits
    from .options import MatcherOptions as MatcherOptions
    from .options import TurnOptions as TurnOptions
    from .options import WindowOptions as WindowOptions
    from .output import Output as Output
    from .pipeline import Pipeline as Pipeline
    from .pipeline import diarize as diarize
    from .plda import Plda as Plda
    from .recipe import Recipe as Recipe
    from .recipe import Shaping as Shaping
    from .report import html_report as html_report
    from .scoring import Score as Score
    from .scoring import score as score
    from .stream import Stream as Stream
    from .transcript import Transcript as Transcript
    from .transcript import Word as Word
    from .transcript import assign_words as assign_words
    from .turn import Turn as Turn
    from .voices import Voice as Voice
    from .voices import Voices as Voices
    from .voices import name_speakers as name_speakers

# Each name is imported on first use, which keeps `--help` and `import diarize_rs` quick.
_NAMES = {
    "audio": ["Audio"],
    "batch": ["BatchReport", "run_batch"],
    "bundles": ["Bundles"],
    "clips": ["chunks", "cut", "write_speech"],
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
    "evaluation": ["evaluate"],
    "extraction": ["Extraction"],
    "options": ["ClusterOptions", "ComputeUnits", "MatcherOptions", "TurnOptions", "WindowOptions"],
    "output": ["Output"],
    "pipeline": ["Pipeline", "diarize"],
    "plda": ["Plda"],
    "recipe": ["Recipe", "Shaping"],
    "report": ["html_report"],
    "scoring": ["Score", "score"],
    "stages": ["stages"],
    "stream": ["Stream"],
    "transcript": ["Transcript", "Word", "assign_words"],
    "turn": ["Turn"],
    "voices": ["Voice", "Voices", "name_speakers"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("._core", __name__).__version__
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f".{_HOMES[name]}", __name__)
        return module if name == "stages" else getattr(module, name)

    def __dir__() -> list[str]:
        return __all__
