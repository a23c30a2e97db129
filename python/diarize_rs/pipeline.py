"""One interface to all the engines."""

from collections.abc import Callable
from typing import Any

from ._core import SAMPLE_RATE
from .audio import Audio, AudioInput, as_audio
from .diarization import Diarization
from .engines.base import Recording
from .engines.community1 import Community1
from .extraction import Extraction
from .networks.loader import Networks
from .options import Clustering, EngineName, SpeakerBounds, require_choice
from .settings import Settings
from .stream import Stream

Progress = Callable[[float], object]


class Pipeline:
    """Loaded models. One pipeline serves any number of recordings, and of threads."""

    def __init__(self, engine: EngineName, settings: Settings) -> None:
        require_choice("engine", engine, EngineName)
        self.engine, self.settings = engine, settings
        self._networks = Networks(settings)
        self._engine = _engine(engine, settings, self._networks)

    @classmethod
    def from_pretrained(cls, engine: EngineName = "community1", **settings: Any) -> "Pipeline":
        """Choose an engine. Its models are fetched and loaded on first use, or by `prewarm`."""
        return cls(engine, Settings(**settings))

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
        """Who spoke when."""
        bounds = SpeakerBounds.of(num_speakers, min_speakers, max_speakers)
        return self._engine.diarize(
            _recording(as_audio(audio, sample_rate), progress), bounds, clustering
        )

    def extract(
        self, audio: AudioInput, *, sample_rate: int | None = None, progress: Progress | None = None
    ) -> Extraction:
        """The costly half of community-1."""
        return self._engine.extract(_recording(as_audio(audio, sample_rate), progress))

    def stream(
        self, sample_rate: int = SAMPLE_RATE, channels: int = 1, name: str = "audio"
    ) -> Stream:
        """Start a live stream."""
        return Stream(self._engine.stream(), sample_rate, channels, name)


def diarize(audio: AudioInput, **options: Any) -> Diarization:
    """Who spoke when."""
    return Pipeline.from_pretrained()(audio, **options)


def _engine(name: EngineName, settings: Settings, networks: Networks) -> Any:
    if name == "community1":
        return Community1(settings, networks)
    from .engines.end_to_end import EndToEnd

    return EndToEnd(name, settings, networks.store)


def _recording(audio: Audio, progress: Progress | None) -> Recording:
    expected = audio.expected_samples()

    def advance(samples: int) -> None:
        if progress:
            progress(min(samples / expected, 0.99) if expected else 0.0)

    return Recording(audio.blocks(), expected, audio.name, audio.start, advance)
