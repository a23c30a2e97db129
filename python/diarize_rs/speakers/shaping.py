"""Naming a result's speakers, and changing the shape of its turns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..errors import listed, warn
from ..options import require_number
from ..results.diarization import Diarization
from .voices import THRESHOLD, Voice, name_speakers

if TYPE_CHECKING:
    from ..audio import Audio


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
