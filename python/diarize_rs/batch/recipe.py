"""All that is asked of each recording beyond the pipeline: which part, what names, what shape."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..options import Clustering, SpeakerBounds, Track
from ..results.diarization import Diarization
from ..speakers.shaping import Shaping

if TYPE_CHECKING:
    from ..audio import Audio
    from ..audio.source import Source
    from ..pipeline import Pipeline, Progress


@dataclass(frozen=True)
class Recipe:
    """What to do with each recording.

    The first four attributes are those of a `Pipeline`'s call, and the next four those of `Audio`.
    With `per_channel`, each channel is one speaker.
    """

    num_speakers: int | None = None
    min_speakers: int | None = None
    max_speakers: int | None = None
    clustering: Clustering | None = None
    channel: int | None = None
    track: Track = None
    start: float = 0.0
    end: float | None = None
    per_channel: bool = False
    shaping: Shaping = field(default_factory=Shaping)

    def __post_init__(self) -> None:
        bounds = SpeakerBounds.of(self.num_speakers, self.min_speakers, self.max_speakers)
        # A batch is refused once, before any recording is opened.
        if self.per_channel:
            bounds.refuse("diarizing by channel")

    def open(self, source: Source) -> Audio:
        """The part of a recording that this is about."""
        from ..audio import Audio

        return Audio(source, channel=self.channel, track=self.track, start=self.start, end=self.end)

    def run(
        self, pipeline: Pipeline, audio: Audio, progress: Progress | None = None
    ) -> Diarization:
        """Diarize, name and shape."""
        diarize = pipeline.by_channel if self.per_channel else pipeline
        result = diarize(
            audio,
            num_speakers=self.num_speakers,
            min_speakers=self.min_speakers,
            max_speakers=self.max_speakers,
            clustering=self.clustering,
            progress=progress,
        )
        return self.shaping.apply(
            pipeline.embed(audio, result) if self.shaping.voices else result, audio
        )
