"""One interface to all the engines."""

import logging
import threading
from collections.abc import Callable
from dataclasses import fields, replace
from functools import lru_cache, partial
from typing import Any, Unpack, cast

from ._core import SAMPLE_RATE
from .audio import Audio, AudioInput, as_audio
from .audio.blocks import require_length
from .engines.base import Extracting, Recording, Streaming, Use
from .engines.clustering.cluster import warn_if_too_few
from .engines.crosstalk import CrosstalkGate, join_channels
from .engines.speaker_embeddings import embed_speakers
from .engines.table import ENGINES, require_taken
from .engines.vad_filter import VadFilter
from .errors import OptionError, printable
from .files import StrPath
from .models import catalogue
from .models.store import ModelStore
from .networks.reference import reference_windows
from .options import (
    DEFAULT_ENGINE,
    Backend,
    CallArguments,
    CallOptions,
    ComputeUnits,
    EngineName,
    LoadOptions,
    Precision,
    SpeakerBounds,
    Units,
    require_choice,
)
from .results.diarization import Diarization
from .results.extraction import Extraction
from .runtimes.pool import Pool
from .speakers.voices import Voice
from .stream import Stream

type Progress = Callable[[float], object]

_log = logging.getLogger(__name__)


class Pipeline:
    """Loaded models and a pool of threads, for any number of recordings, streams and callers.

    A pickle holds only the options. A process keeps the models of the last two that it unpickled.
    """

    def __init__(self, engine: EngineName, loading: LoadOptions, defaults: CallOptions) -> None:
        require_choice("engine", engine, EngineName)
        self.engine, self.defaults = engine, defaults
        self.loading = _with_model_folder(loading)
        require_taken(engine, None, loading, defaults)
        self._engine = ENGINES[engine](self.loading, Pool(loading.threads))
        self._expect_models(defaults)

    @property
    def threads(self) -> int:
        """Those of its pool."""
        return self._engine.networks.pool.threads

    @classmethod
    def from_pretrained(
        cls,
        engine: EngineName = DEFAULT_ENGINE,
        *,
        backend: Backend = LoadOptions.backend,
        precision: Precision = LoadOptions.precision,
        models: StrPath | None = None,
        threads: int | None = None,
        exact: bool = False,
        preset: str | None = None,
        embedding_backend: Backend | None = None,
        compute_units: Units | ComputeUnits | None = None,
        **defaults: Unpack[CallArguments],
    ) -> Pipeline:
        """Choose an engine. Its models are fetched and loaded on first use, or by `prewarm`.

        Args:
            engine: `"community1"`, the lighter `"pyannote"`, `"sortformer"` or `"nemotron3"`.
            backend: What runs the networks.
            precision: The arithmetic of the networks.
            models: A folder of model files, instead of the hub.
            threads: The cores to use, however many callers there are; by default all.
            exact: community-1 to the letter, at a tenth of the speed.
            preset: The latency preset of Sortformer or Nemotron 3.
            embedding_backend: A backend for the embedder alone.
            compute_units: Where CoreML may run the models.
            defaults: Any options of a call, for the calls that do not give their own.

        Raises:
            OptionError: For any option that the engine cannot honour.
        """
        loading = LoadOptions(
            backend, precision, models, threads, exact, preset, embedding_backend, compute_units
        )
        return cls(engine, loading, CallOptions().updated(defaults))

    def __reduce__(self) -> tuple[object, ...]:
        return shared_pipeline, (self.engine, self.loading, self.defaults)

    def load(self) -> None:
        """Fetch and load the models now, instead of on first use."""
        self._engine.load()

    def prewarm(self) -> Pipeline:
        """Fetch, load and run the models once, so that the first recording is as quick as the rest."""
        clip = Audio(reference_windows()[0], SAMPLE_RATE)
        self._diarize(clip, _recording(clip, None), self._defaults_without_count())
        return self

    def __call__(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[CallArguments],
    ) -> Diarization:
        """Who spoke when. An option that is left out, or None, is the pipeline's default.

        Args:
            audio: A path, bytes, a file object, an array, or an `Audio` for a part of any of them.
            sample_rate: The rate of an array.
            progress: Called with the fraction done, in this thread. It may raise to stop the work.

        Keyword Args:
            num_speakers: The number of speakers, if it is known.
            min_speakers: The fewest.
            max_speakers: The most.
            clustering: community-1's method. `"online"` gives what `stream` would.
            vad_filter: Drop the turns that Silero VAD does not take for speech.
            embeddings: Add speaker embeddings to the results of engines that have none.
            window_options: community-1's windows.
            cluster_options: The first pass of clustering.
            matcher_options: The online matcher of community-1's streams.
            turn_options: How the other three engines turn probabilities into turns.
        """
        chosen, source = self._options("files", options), as_audio(audio, sample_rate)
        result = self._diarize(source, _recording(source, progress), chosen)
        if progress:
            progress(1.0)
        return result

    def extract(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[CallArguments],
    ) -> Extraction:
        """The costly half of community-1, which takes `window_options`. `Extraction.diarize` does the rest."""
        chosen = self._options("extraction", options)
        recording = _recording(as_audio(audio, sample_rate), progress)
        extraction = cast(Extracting, self._engine).extract(recording, chosen)
        if progress:
            progress(1.0)
        return extraction

    def stream(
        self, sample_rate: int = SAMPLE_RATE, channels: int = 1, **options: Unpack[CallArguments]
    ) -> Stream:
        """Start a live stream of such buffers. It takes `matcher_options` or `turn_options`."""
        chosen = self._options("streams", options)
        return Stream(cast(Streaming, self._engine).stream(chosen), sample_rate, channels)

    def by_channel(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[CallArguments],
    ) -> Diarization:
        """Each channel of a call as one speaker: `SPEAKER_00` is channel 0, and so on.

        What a microphone overhears of the other channels' speakers is left out.
        """
        chosen, source = self._options("files", options), as_audio(audio, sample_rate)
        chosen.bounds.refuse("diarizing by channel")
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
            parts.append(self._diarize(own, gated, chosen))
            report(channel, 1.0)
        return join_channels(parts)

    def embed(
        self, audio: AudioInput, result: Diarization, *, sample_rate: int | None = None
    ) -> Diarization:
        """`result` with an embedding for each speaker, taken from `audio` unless it has them."""
        if result.embeddings is not None and result.embedder:
            return result
        return embed_speakers(result, as_audio(audio, sample_rate), self._engine.networks)

    def voice(self, clip: AudioInput, *, sample_rate: int | None = None) -> Voice:
        """The voice of whoever talks most in a clip, to enrol or to look for."""
        source = as_audio(clip, sample_rate)
        result = self._diarize(source, _recording(source, None), self._defaults_without_count())
        return Voice.of(self.embed(source, result))

    def _options(self, use: Use, given: CallArguments) -> CallOptions:
        options = self.defaults.updated(given)
        require_taken(self.engine, use, self.loading, options)
        self._expect_models(options)
        return options

    def _defaults_without_count(self) -> CallOptions:
        """For a clip of our own choosing, to which the recordings' count does not apply."""
        return replace(self.defaults, bounds=SpeakerBounds())

    def _expect_models(self, options: CallOptions) -> None:
        if options.vad_filter:
            self._engine.networks.store.expect([catalogue.SILERO_VAD])
        if options.embeddings:
            self._engine.networks.store.expect([catalogue.EMBEDDING])

    def _diarize(self, source: Audio, recording: Recording, options: CallOptions) -> Diarization:
        name, threads = printable(source.label), self.threads
        _log.info("diarizing %s with the %s engine on %d thread(s)", name, self.engine, threads)
        vad = VadFilter(self._engine.networks) if options.vad_filter else None
        if vad:
            recording = replace(recording, blocks=vad.listen(recording.blocks))
        result = self._engine.diarize(recording, options)
        if vad:
            had_enough = len(result.speakers) >= options.bounds.least
            result = vad.apply(result, source.start)
            if had_enough:
                warn_if_too_few(result, options.bounds)
        return self.embed(source, result) if options.embeddings else result


def diarize(
    audio: AudioInput,
    *,
    sample_rate: int | None = None,
    progress: Progress | None = None,
    engine: EngineName = DEFAULT_ENGINE,
    **options: Any,
) -> Diarization:
    """Who spoke when, in one call. The models stay loaded for the next call that can use them.

    It takes the options of a `Pipeline`'s call, and those of `Pipeline.from_pretrained`.
    """
    names = [field.name for field in fields(LoadOptions)]
    loading = LoadOptions(**{name: options.pop(name) for name in names if name in options})
    pipeline = shared_pipeline(engine, loading, CallOptions())
    return pipeline(audio, sample_rate=sample_rate, progress=progress, **options)


_recent_pipelines = lru_cache(maxsize=2)(Pipeline)
_recent_pipelines_lock = threading.Lock()


def shared_pipeline(engine: EngineName, loading: LoadOptions, defaults: CallOptions) -> Pipeline:
    """A pipeline with the models and the pool of a recent one that was loaded in the same way."""
    with _recent_pipelines_lock:
        loaded = _recent_pipelines(engine, _with_model_folder(loading), CallOptions())
    pipeline = Pipeline.__new__(Pipeline)
    vars(pipeline).update(vars(loaded), defaults=defaults)
    return pipeline


def _with_model_folder(loading: LoadOptions) -> LoadOptions:
    """The folder is named in full, so a later change of directory or environment does not move it."""
    return replace(loading, models=ModelStore(loading.models).folder)


def _recording(audio: Audio, progress: Progress | None) -> Recording:
    expected = audio.expected_samples()
    require_length(expected or 0)

    def advance(samples: int) -> None:
        if progress:
            progress(min(samples / expected, 0.99) if expected else 0.0)

    return Recording(audio.blocks(), expected, audio.origin, advance)
