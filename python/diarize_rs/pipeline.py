"""One interface to all the engines."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from ._core import SAMPLE_RATE
from .audio import Audio, AudioInput, as_audio
from .audio.blocks import require_length
from .diarization import Diarization
from .engines.base import Engine, Recording
from .engines.centroids import with_embeddings
from .engines.community1 import Community1
from .engines.crosstalk import CrosstalkGate
from .engines.pyannote import Pyannote
from .engines.vad_filter import VadFilter
from .errors import OptionError
from .extraction import Extraction, warn_if_too_few
from .files import StrPath
from .models import catalogue
from .models.store import ModelStore
from .networks.loader import Networks
from .networks.reference import reference_windows
from .networks.vad import Silero
from .options import (
    Backend,
    Clustering,
    ClusterOptions,
    ComputeUnits,
    EngineName,
    MatcherOptions,
    Precision,
    SpeakerBounds,
    TurnOptions,
    Units,
    WindowOptions,
    require_choice,
)
from .settings import Settings
from .stream import Stream
from .turn import speaker_label
from .voices import Voice

type Progress = Callable[[float], object]


class Pipeline:
    """Loaded models. One pipeline serves any number of recordings, and of threads."""

    def __init__(self, engine: EngineName, settings: Settings) -> None:
        require_choice("engine", engine, EngineName)
        self.engine, self.settings = engine, settings
        self._engine: Engine
        if engine in ("community1", "pyannote"):
            self._networks = Networks(settings)
            self._engine = (Community1 if engine == "community1" else Pyannote)(
                settings, self._networks
            )
        else:
            from .engines.end_to_end import EndToEnd

            # The embedder is an addition to these engines, and has a backend of its own.
            backend = settings.embedding_backend or "auto"
            precision: Precision = "float32" if settings.precision == "float32" else "auto"
            self._networks = Networks(
                Settings(backend, precision, settings.models, settings.threads)
            )
            self._engine = EndToEnd(engine, settings, self._networks.store)
        if settings.vad_filter:
            self._networks.store.expect([catalogue.SILERO_VAD])
        if settings.embeddings:
            self._networks.store.expect([catalogue.EMBEDDING])

    @classmethod
    def from_pretrained(
        cls,
        engine: EngineName = "community1",
        *,
        backend: Backend = "auto",
        precision: Precision = "auto",
        models: StrPath | None = None,
        threads: int | None = None,
        exact: bool = False,
        preset: str | None = None,
        vad_filter: bool = False,
        embeddings: bool = False,
        embedding_backend: Backend | None = None,
        compute_units: Units | ComputeUnits | None = None,
        window_options: WindowOptions | None = None,
        cluster_options: ClusterOptions | None = None,
        matcher_options: MatcherOptions | None = None,
        turn_options: TurnOptions | None = None,
    ) -> Pipeline:
        """Choose an engine. Its models are fetched and loaded on first use, or by `prewarm`.

        Args:
            engine: `"community1"`, the lighter `"pyannote"`, `"sortformer"` or `"nemotron3"`.
            backend: What runs the networks.
            precision: The arithmetic of the embedder's trunk, or of Nemotron 3.
            models: A folder of model files, instead of the hub.
            threads: The cores to use; by default all that the process may.
            exact: community-1 to the letter, at a tenth of the speed.
            preset: The latency preset of Sortformer or Nemotron 3.
            vad_filter: Drop the turns that Silero VAD does not take for speech.
            embeddings: Add speaker embeddings to the results of engines that have none.
            embedding_backend: A backend for the embedder alone.
            compute_units: Where CoreML may run the models.
            window_options: community-1's windows.
            cluster_options: The first pass of clustering.
            matcher_options: The online matcher of community-1's streams.
            turn_options: How the other three engines turn probabilities into turns.

        Raises:
            OptionError: For any option that the engine cannot honour.
        """
        given = {name: value for name, value in locals().items() if name not in ("cls", "engine")}
        return cls(engine, Settings(**given))

    def load(self) -> None:
        """Fetch and load the models now, instead of on first use."""
        self._engine.load()

    def prewarm(self) -> Pipeline:
        """Fetch, load and run the models once, so that the first recording is as quick as the rest."""
        self(
            reference_windows()[0],
            sample_rate=SAMPLE_RATE,
            clustering="online" if self.settings.matcher_options else None,
        )
        return self

    def __call__(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        num_speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        clustering: Clustering | None = None,
        progress: Progress | None = None,
    ) -> Diarization:
        """Who spoke when.

        Args:
            audio: A path, bytes, a file object, an array, or an `Audio` for a part of any of them.
            sample_rate: The rate of an array.
            num_speakers: The number of speakers, if it is known.
            min_speakers: The fewest.
            max_speakers: The most.
            clustering: community-1's method. `"online"` gives what `stream` would.
            progress: Called with the fraction done, in this thread. It may raise to stop the work.
        """
        bounds = SpeakerBounds.of(num_speakers, min_speakers, max_speakers)
        require_choice("clustering", clustering or "refined", Clustering)
        source = as_audio(audio, sample_rate)
        result = self._diarize(source, _recording(source, progress), bounds, clustering)
        if progress:
            progress(1.0)
        return result

    def _diarize(
        self,
        source: Audio,
        recording: Recording,
        bounds: SpeakerBounds,
        clustering: Clustering | None = None,
    ) -> Diarization:
        vad = VadFilter(self._silero) if self.settings.vad_filter else None
        if vad:
            recording = replace(recording, blocks=vad.listen(recording.blocks))
        result = self._engine.diarize(recording, bounds, clustering)
        if vad:
            heard, result = len(result.speakers), vad.apply(result, source.start)
            if heard >= bounds.least:
                warn_if_too_few(result, bounds)
        return self.embed(source, result) if self.settings.embeddings else result

    def extract(
        self, audio: AudioInput, *, sample_rate: int | None = None, progress: Progress | None = None
    ) -> Extraction:
        """The costly half of community-1. `Extraction.diarize` does the rest."""
        if not isinstance(self._engine, Community1):
            raise OptionError(f"the {self.engine} engine has no extraction; use community1")
        self.settings.refuse(
            "extracting community1", {"vad_filter", "cluster_options", "matcher_options"}
        )
        extraction = self._engine.extract(_recording(as_audio(audio, sample_rate), progress))
        if progress:
            progress(1.0)
        return extraction

    def stream(self, sample_rate: int = SAMPLE_RATE, channels: int = 1) -> Stream:
        """Start a live stream of buffers with this rate and this many channels."""
        self.settings.refuse(f"live {self.engine}", {"vad_filter", "embeddings"})
        return Stream(self._engine.stream(), sample_rate, channels)

    def by_channel(
        self, audio: AudioInput, *, sample_rate: int | None = None, progress: Progress | None = None
    ) -> Diarization:
        """Each channel of a call as one speaker: `SPEAKER_00` is channel 0, and so on.

        What a microphone overhears of the other channels' speakers is left out.
        """
        source = as_audio(audio, sample_rate)
        if source.channel is not None:
            raise OptionError("one channel was picked, so there are no channels to tell apart")

        def report(channel: int, done: float) -> None:
            if progress:
                progress((channel + done) / gate.channels)

        gate, parts = CrosstalkGate(source, lambda: progress and progress(0.0)), []
        for channel in range(gate.channels):
            own = source.only(channel)
            recording = _recording(own, partial(report, channel))
            gated = replace(recording, blocks=gate.apply(channel, recording.blocks))
            part = self._diarize(own, gated, SpeakerBounds())
            parts.append(part.rename(dict.fromkeys(part.speakers, speaker_label(channel))))
            report(channel, 1.0)
        whole = replace(
            parts[0],
            turns=tuple(turn for part in parts for turn in part),
            embeddings=None,
            exclusive_turns=None,
        )
        rows = {
            part.speakers[0]: part.embeddings[0]
            for part in parts
            if part.speakers and part.embeddings is not None
        }
        return (
            replace(whole, embeddings=np.array([rows[who] for who in whole.speakers]))
            if rows
            else whole
        )

    def embed(
        self, audio: AudioInput, result: Diarization, *, sample_rate: int | None = None
    ) -> Diarization:
        """`result` with an embedding for each speaker, taken from `audio` unless it has them."""
        if result.embeddings is not None and result.embedder:
            return result
        return with_embeddings(result, as_audio(audio, sample_rate), self._networks.embedder())

    def voice(self, clip: AudioInput, *, sample_rate: int | None = None) -> Voice:
        """The voice of whoever talks most in a clip, to enrol or to look for."""
        source = as_audio(clip, sample_rate)
        return Voice.of(self.embed(source, self(source)))

    @cached_property
    def _silero(self) -> Silero:
        return Silero(self._networks.store.path(catalogue.SILERO_VAD))


def diarize(
    audio: AudioInput,
    *,
    sample_rate: int | None = None,
    num_speakers: int | None = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    clustering: Clustering | None = None,
    progress: Progress | None = None,
    engine: EngineName = "community1",
    models: StrPath | None = None,
    **settings: Any,
) -> Diarization:
    """Who spoke when, in one call. The models stay loaded for the next call with the same settings.

    The arguments are those of a `Pipeline`'s call, and then those of `Pipeline.from_pretrained`.
    """
    pipeline = _latest_pipeline(engine, Settings(models=ModelStore(models).folder, **settings))
    return pipeline(
        audio,
        sample_rate=sample_rate,
        num_speakers=num_speakers,
        min_speakers=min_speakers,
        max_speakers=max_speakers,
        clustering=clustering,
        progress=progress,
    )


_latest_pipeline = lru_cache(maxsize=1)(Pipeline)


def _recording(audio: Audio, progress: Progress | None) -> Recording:
    expected = audio.expected_samples()
    require_length(expected or 0)

    def advance(samples: int) -> None:
        if progress:
            progress(min(samples / expected, 0.99) if expected else 0.0)

    return Recording(audio.blocks(), expected, audio.origin, advance)
