"""The options of loading and of a call, as frozen objects that check themselves."""

import math
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, Literal, TypedDict, get_args

from .errors import OptionError
from .files import StrPath

EngineName = Literal["community1", "pyannote", "sortformer", "nemotron3"]
Backend = Literal["auto", "cpu", "onnx", "cuda", "coreml", "mlx"]
Precision = Literal["auto", "float32", "int16", "int8"]
Units = Literal["ane", "cpu", "gpu", "all"]
type Track = int | Literal["all"] | None
Format = Literal["text", "rttm", "json", "csv", "audacity", "srt", "vtt", "html"]
Clustering = Literal["refined", "community1", "online"]

DEFAULT_ENGINE: EngineName = "community1"


def require_choice(name: str, value: object, choices: object) -> None:
    """Refuse a value that is not in a `Literal` or a tuple."""
    allowed = choices if isinstance(choices, tuple) else get_args(choices)
    if value not in allowed:
        raise OptionError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")


def require_number(name: str, value: float, low: float = 0, high: float = math.inf) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    if not (isinstance(value, Real) and math.isfinite(value) and low <= value <= high):
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise OptionError(f"{name} must be a number {limits}, not {value!r}")


def require_whole(name: str, value: int, low: int = 1, high: int = 2**31) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= value <= high:
        raise OptionError(f"{name} must be a whole number from {low} to {high}, not {value!r}")


def require_threads(threads: int | None) -> None:
    """Refuse anything but None or a number of threads."""
    if threads is not None:
        require_whole("threads", threads, 1, 1024)


@dataclass(frozen=True)
class WindowOptions:
    """Where the segmenter's 10 s windows lie.

    Attributes:
        step_samples: The step of the window grid, at 16 kHz.
        max_gap: Seconds between windows where neighbours agree. Exact mode runs the whole grid.
    """

    step_samples: int = 16_000
    max_gap: float = 4.0

    def __post_init__(self) -> None:
        require_whole("step_samples", self.step_samples, 1, 160_000)
        require_number("max_gap", self.max_gap, 0, 9)


@dataclass(frozen=True)
class ClusterOptions:
    """The first pass of clustering, with community-1's constants.

    Attributes:
        threshold: The distance between unit embeddings up to which AHC merges.
        fa: VBx's acoustic scaling factor; higher finds more speakers.
        fb: VBx's speaker regularisation coefficient; higher finds fewer.
        max_iterations: The most VBx iterations.
    """

    threshold: float = 0.6
    fa: float = 0.07
    fb: float = 0.8
    max_iterations: int = 20

    def __post_init__(self) -> None:
        require_number("threshold", self.threshold, 0, 2)
        require_number("fa", self.fa, 0.001, 1000)
        require_number("fb", self.fb, 0.001, 1000)
        require_whole("max_iterations", self.max_iterations, 1, 1000)


@dataclass(frozen=True)
class MatcherOptions:
    """The online matcher.

    Attributes:
        speaker_threshold: The cosine distance below which speech is a known speaker's.
        embedding_threshold: The distance below which it also updates that speaker.
        min_speech_duration: Seconds of speech that it takes to create a speaker.
    """

    speaker_threshold: float = 0.65
    embedding_threshold: float = 0.45
    min_speech_duration: float = 1.0

    def __post_init__(self) -> None:
        require_number("speaker_threshold", self.speaker_threshold, 0, 2)
        require_number("embedding_threshold", self.embedding_threshold, 0, 2)
        require_number("min_speech_duration", self.min_speech_duration)


@dataclass(frozen=True)
class TurnOptions:
    """How probabilities become turns, in the engines that give probabilities.

    Attributes:
        onset: A turn opens at this probability.
        offset: It closes below this one.
        min_speech: Shorter turns are dropped, in seconds.
        min_silence: A speaker's shorter pauses are filled first, in seconds.
    """

    onset: float = 0.5
    offset: float = 0.5
    min_speech: float = 0.3
    min_silence: float = 0.15

    def __post_init__(self) -> None:
        require_number("onset", self.onset, 0.001, 1)
        require_number("offset", self.offset, 0, self.onset)
        require_number("min_speech", self.min_speech)
        require_number("min_silence", self.min_silence)


@dataclass(frozen=True)
class ComputeUnits:
    """Where CoreML may run each model. `streaming` is Sortformer or Nemotron 3.

    Segmentation is float32, which the Neural Engine does not run.
    """

    segmentation: Units = "cpu"
    embedding: Units = "ane"
    streaming: Units = "ane"

    def __post_init__(self) -> None:
        for units in (self.segmentation, self.embedding, self.streaming):
            require_choice("compute_units", units, Units)


@dataclass(frozen=True)
class SpeakerBounds:
    """The fewest and the most speakers to find."""

    least: int = 1
    most: int | None = None

    @classmethod
    def of(cls, exactly: int | None, least: int | None, most: int | None) -> SpeakerBounds:
        """The bounds that `num_speakers`, `min_speakers` and `max_speakers` set together."""
        given = {"min_speakers": least, "num_speakers": exactly, "max_speakers": most}
        counts = {name: count for name, count in given.items() if count is not None}
        for name, count in counts.items():
            require_whole(name, count, 1, 1024)
        if list(counts.values()) != sorted(counts.values()):
            listed = ", ".join(f"{name}={count}" for name, count in counts.items())
            raise OptionError(f"the speaker counts contradict each other: {listed}")
        return cls(exactly or least or 1, exactly or most)

    def refuse(self, method: str) -> None:
        """Fail unless the number of speakers is left open."""
        if self != SpeakerBounds():
            raise OptionError(f"{method} cannot be given a number of speakers")


@dataclass(frozen=True)
class LoadOptions:
    """What is fixed when a pipeline is made. `Pipeline.from_pretrained` documents each."""

    backend: Backend = "auto"
    precision: Precision = "auto"
    models: StrPath | None = None
    threads: int | None = None
    exact: bool = False
    preset: str | None = None
    embedding_backend: Backend | None = None
    compute_units: Units | ComputeUnits | None = None

    def __post_init__(self) -> None:
        require_choice("backend", self.backend, Backend)
        require_choice("embedding_backend", self.embedding_backend or "auto", Backend)
        require_choice("precision", self.precision, Precision)
        require_threads(self.threads)
        if isinstance(self.compute_units, str):
            require_choice("compute_units", self.compute_units, Units)

    @property
    def units(self) -> ComputeUnits:
        """The compute units of each model."""
        given = self.compute_units or ComputeUnits()
        return ComputeUnits(given, given, given) if isinstance(given, str) else given


_OPTION_CLASSES = {
    "window_options": WindowOptions,
    "cluster_options": ClusterOptions,
    "matcher_options": MatcherOptions,
    "turn_options": TurnOptions,
}


class CallArguments(TypedDict, total=False):
    """`CallOptions`, as users give them. `Pipeline.__call__` documents each."""

    num_speakers: int | None
    min_speakers: int | None
    max_speakers: int | None
    clustering: Clustering | None
    vad_filter: bool | None
    embeddings: bool | None
    window_options: WindowOptions | None
    cluster_options: ClusterOptions | None
    matcher_options: MatcherOptions | None
    turn_options: TurnOptions | None


@dataclass(frozen=True)
class CallOptions:
    """What may change from one call to the next, with nothing loaded again."""

    bounds: SpeakerBounds = field(default_factory=SpeakerBounds)
    clustering: Clustering | None = None
    vad_filter: bool = False
    embeddings: bool = False
    window_options: WindowOptions | None = None
    cluster_options: ClusterOptions | None = None
    matcher_options: MatcherOptions | None = None
    turn_options: TurnOptions | None = None

    def __post_init__(self) -> None:
        if self.clustering is not None:
            require_choice("clustering", self.clustering, Clustering)
        for name, kind in _OPTION_CLASSES.items():
            if not isinstance(value := getattr(self, name), kind | None):
                raise OptionError(f"{name} must be a {kind.__name__}, not {value!r:.40}")

    def updated(self, arguments: CallArguments) -> CallOptions:
        """With the arguments that are not None. Any count replaces all three."""
        if unknown := arguments.keys() - CallArguments.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        given: dict[str, Any] = {
            name: value for name, value in arguments.items() if value is not None
        }
        counts = [
            given.pop(name, None) for name in ("num_speakers", "min_speakers", "max_speakers")
        ]
        if any(count is not None for count in counts):
            given["bounds"] = SpeakerBounds.of(*counts)
        return replace(self, **given)


def changed_fields(options: LoadOptions | CallOptions | ComputeUnits) -> list[str]:
    """The names of the fields that are not at their defaults."""
    defaults = vars(type(options)())
    return [name for name, value in vars(options).items() if value != defaults[name]]
