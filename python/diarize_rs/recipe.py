"""All that is asked of each recording beyond the pipeline: which part, what names, what shape."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .diarization import Diarization
from .errors import OptionError, listed, warn
from .options import Clustering, SpeakerBounds, Track, require_number
from .voices import THRESHOLD, Voice, name_speakers

if TYPE_CHECKING:
    from .audio import Audio
    from .audio.source import Source
    from .pipeline import Pipeline, Progress


@dataclass(frozen=True)
class Shaping:
    """Changes to a result, made in the order of these attributes.

    Attributes:
        voices: Known voices, whose names go on the speakers who match them.
        targets: Names among `voices`. If there are any, only their turns are kept.
        threshold: The cosine that a match must pass.
        exclusive: One speaker at a time.
        merge_gap: Fill each speaker's shorter pauses, in seconds.
        min_turn: Drop shorter turns, in seconds.
        max_chunk: Give single-speaker chunks of at most this many seconds instead of turns.
    """

    voices: Mapping[str, Voice] = field(default_factory=dict)
    targets: tuple[str, ...] = ()
    threshold: float = THRESHOLD
    exclusive: bool = False
    merge_gap: float = 0.0
    min_turn: float = 0.0
    max_chunk: float | None = None

    def __post_init__(self) -> None:
        require_number("the voice threshold", self.threshold, 0, 1)
        require_number("merge_gap", self.merge_gap)
        require_number("min_turn", self.min_turn)
        require_number("max_chunk", 1 if self.max_chunk is None else self.max_chunk, 1)

    def apply(self, result: Diarization, audio: Audio | None = None) -> Diarization:
        """The changed result. `audio` lets chunks be cut at quiet moments."""
        result, found, absent = name_speakers(result, self.voices, self.threshold)
        if absent:
            warn(f"absent from {result.name}: {listed(absent)}")
        if self.exclusive:
            result = result.exclusive()
        if self.merge_gap:
            result = result.merge_gaps(self.merge_gap)
        if self.min_turn:
            result = result.drop_short(self.min_turn)
        if self.max_chunk:
            from .clips import chunks

            result = chunks(result, audio, max_seconds=self.max_chunk)
        if self.targets:
            result = result.only(
                *(name for name in self.targets if name in found and name in result.speakers)
            )
        return result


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
        if self.per_channel:
            bounds.refuse("diarizing by channel")
            if self.clustering:
                raise OptionError("diarizing by channel takes no clustering")

    def open(self, source: Source) -> Audio:
        """The part of a recording that this is about."""
        from .audio import Audio

        return Audio(source, channel=self.channel, track=self.track, start=self.start, end=self.end)

    def run(
        self, pipeline: Pipeline, audio: Audio, progress: Progress | None = None
    ) -> Diarization:
        """Diarize, name and shape."""
        if self.per_channel:
            result = pipeline.by_channel(audio, progress=progress)
        else:
            result = pipeline(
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
