"""The groups of flags that several commands share, and the objects that they stand for."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from ..errors import OptionError
from ..options import (
    DEFAULT_ENGINE,
    Backend,
    Clustering,
    ClusterOptions,
    EngineName,
    Format,
    LoadOptions,
    Precision,
    TurnOptions,
    Units,
)
from .console import show_log

if TYPE_CHECKING:
    from ..formats.output import Output
    from ..pipeline import Pipeline
    from ..speakers.shaping import Shaping

Collar = Annotated[
    float, Option(help="Seconds left unscored on each side of a reference boundary.")
]
Library = Annotated[Path | None, Option(help="The library of voices; by default your own.")]
Exact = Annotated[bool, Option("--exact", help="community-1 to the letter; much slower.")]
Verbose = Annotated[
    bool, Option("--verbose", "-v", callback=show_log, help="Tell each stage and choice.")
]


@dataclass
class Runtime:
    """What runs the networks."""

    backend: Annotated[Backend, Option(help="What runs the networks.")] = LoadOptions.backend
    embedding_engine: Annotated[
        Backend | None, Option(help="A backend for the embedder alone.")
    ] = None
    precision: Annotated[Precision, Option(help="The networks' arithmetic.")] = (
        LoadOptions.precision
    )
    compute_units: Annotated[Units | None, Option(help="Where CoreML may run.")] = None
    models: Annotated[Path | None, Option(help="A folder of models, instead of the hub.")] = None
    threads: Annotated[int | None, Option(help="Cores to use; by default all.")] = None
    verbose: Verbose = False

    def reads(self) -> list[Path]:
        """The files that these flags have a command read."""
        from ..models.store import ModelStore

        return ModelStore(self.models).files()

    def settings(self) -> dict[str, Any]:
        """As arguments of `Pipeline.from_pretrained`."""
        given = dict(vars(self))
        del given["verbose"]
        return {"embedding_backend": given.pop("embedding_engine"), **given}


@dataclass
class StreamEngine:
    """Which engine follows a stream, and its constants."""

    engine: Annotated[
        Literal["community1", "sortformer", "nemotron3"], Option(help="The engine.")
    ] = "community1"
    preset: Annotated[str | None, Option(help="A latency preset of sortformer or nemotron3.")] = (
        None
    )
    onset: Annotated[
        float | None, Option(help="The probability that opens a turn; not community1.")
    ] = None
    offset: Annotated[
        float | None, Option(help="The probability below which it closes; not community1.")
    ] = None
    min_speech: Annotated[
        float | None, Option(help="The shortest turn, in seconds; not community1.")
    ] = None
    min_silence: Annotated[
        float | None, Option(help="The shortest pause, in seconds; not community1.")
    ] = None

    def pipeline(self, runtime: Runtime, **options: Any) -> Pipeline:
        """The pipeline that these flags ask for, with any more `options`."""
        from ..pipeline import Pipeline

        names = ("onset", "offset", "min_speech", "min_silence")
        changed = {name: value for name in names if (value := getattr(self, name)) is not None}
        if self.onset is not None:
            changed.setdefault("offset", self.onset)
        return Pipeline.from_pretrained(
            self.engine,
            preset=self.preset,
            turn_options=TurnOptions(**changed) if changed else None,
            **runtime.settings(),
            **options,
        )


@dataclass
class FileEngine(StreamEngine):
    """The same for whole recordings, which have more engines and constants."""

    engine: Annotated[EngineName, Option(help="The engine.")] = DEFAULT_ENGINE  # type: ignore[assignment]
    exact: Exact = False
    vad_filter: Annotated[
        bool, Option("--vad-filter", help="Drop turns that Silero VAD rejects.")
    ] = False
    cluster_threshold: Annotated[
        float | None, Option(help="The distance up to which AHC merges; community1 and pyannote.")
    ] = None

    def pipeline(self, runtime: Runtime, **options: Any) -> Pipeline:
        """The pipeline that these flags ask for, with any more `options`."""
        if self.cluster_threshold is not None:
            options["cluster_options"] = ClusterOptions(self.cluster_threshold)
        return super().pipeline(runtime, exact=self.exact, vad_filter=self.vad_filter, **options)


@dataclass
class Counts:
    """How many speakers to find, and how."""

    num_speakers: Annotated[int | None, Option(help="The number of speakers, if known.")] = None
    min_speakers: Annotated[int | None, Option(help="The fewest speakers.")] = None
    max_speakers: Annotated[int | None, Option(help="The most speakers.")] = None
    clustering: Annotated[Clustering | None, Option(help="community-1's clustering.")] = None


@dataclass
class Part:
    """Which part of a recording."""

    channel: Annotated[int | None, Option(help="Use one channel alone, counted from 0.")] = None
    track: Annotated[
        str | None,
        Option(metavar="N|all", help="The audio track, counted from 0; by default the player's."),
    ] = None
    start: Annotated[float, Option(help="Seconds to skip.")] = 0.0
    end: Annotated[float | None, Option(help="The second to stop at.")] = None

    def arguments(self) -> dict[str, Any]:
        """As arguments of `Audio`."""
        if self.track not in (None, "all") and not str(self.track).isdecimal():
            raise OptionError(f"--track takes a number from 0, or all, not {self.track!r}")
        return vars(self) | {
            "track": self.track if self.track in (None, "all") else int(str(self.track))
        }


@dataclass
class Shape:
    """Names, and the shape of the turns."""

    voices: Annotated[
        bool, Option("--voices", help="Name the speakers who are in the library.")
    ] = False
    library: Library = None
    voice_threshold: Annotated[
        float | None, Option(help="The cosine that a known voice must pass.")
    ] = None
    exclusive: Annotated[bool, Option("--exclusive", help="One speaker at a time.")] = False
    merge_gap: Annotated[float, Option(help="Fill a speaker's shorter pauses, in seconds.")] = 0.0
    min_turn: Annotated[float, Option(help="Drop shorter turns, in seconds.")] = 0.0
    max_chunk: Annotated[
        float | None, Option(help="Give single-speaker chunks of at most this long.")
    ] = None

    def reads(self) -> list[Path]:
        """The files that these flags have a command read."""
        from ..speakers.library import library_path

        return [library_path(self.library)] if self.voices or self.library else []

    def shaping(self) -> Shaping:
        """The changes that these flags ask for."""
        from ..speakers.library import Voices
        from ..speakers.shaping import Shaping
        from ..speakers.voices import THRESHOLD

        library = Voices(self.library) if self.voices or self.library else None
        if library is not None and not library:
            raise OptionError(f"{library.path} has no voices; `diarize-rs voices add` enrols one")
        return Shaping(
            dict(library or {}),
            threshold=THRESHOLD if self.voice_threshold is None else self.voice_threshold,
            exclusive=self.exclusive,
            merge_gap=self.merge_gap,
            min_turn=self.min_turn,
            max_chunk=self.max_chunk,
        )


@dataclass
class Writing:
    """What to write, and where."""

    output: Annotated[Path | None, Option("--output", "-o", help="The file to write.")] = None
    format: Annotated[
        Format | None, Option(help="By default from the file's name, or else text.")
    ] = None
    rttm: Annotated[bool, Option("--rttm", help="Short for --format rttm.")] = False
    json: Annotated[bool, Option("--json", help="Short for --format json.")] = False
    transcript: Annotated[Path | None, Option(help="Give speakers to the words in this file.")] = (
        None
    )
    embeddings: Annotated[bool, Option("--embeddings", help="Put speaker embeddings in JSON.")] = (
        False
    )
    score_against: Annotated[
        Path | None, Option(help="A reference to report the errors against.")
    ] = None
    collar: Collar = 0.0

    def reads(self) -> list[Path | None]:
        """The files that these flags have a command read."""
        return [self.transcript, self.score_against]

    def style(self, default: Format = "text") -> Output:
        """The output that these flags ask for."""
        from ..formats.endings import format_to_write
        from ..formats.output import Output

        asked: set[Any] = {
            self.format,
            "rttm" if self.rttm else None,
            "json" if self.json else None,
        } - {None}
        if len(asked) > 1:
            raise OptionError(f"choose one format, not {' and '.join(sorted(asked))}")
        chosen = format_to_write(self.output or "", next(iter(asked), None)) or default
        if self.collar and not self.score_against:
            raise OptionError("--collar needs --score-against")
        words = None
        if self.transcript:
            from ..results.transcript import Transcript

            words = Transcript.load(self.transcript)
        return Output(chosen, words, self.embeddings, self.collar)
