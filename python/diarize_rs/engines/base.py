"""What every engine is given, and must offer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from ..arrays import Floats
from ..diarization import Diarization
from ..options import Clustering, SpeakerBounds
from ..origin import Origin
from ..turn import NumberedTurn


@dataclass(frozen=True)
class Recording:
    """One pass over some audio.

    Attributes:
        blocks: Its samples.
        expected_samples: About how many there are, if that is known.
        origin: Given the seconds that `blocks` held, where they come from.
        advance: To be told, every so often, how many samples are dealt with.
    """

    blocks: Iterable[Floats]
    expected_samples: int | None
    origin: Callable[[float], Origin]
    advance: Callable[[int], None]


class LiveEngine(Protocol):
    """An engine's side of a stream. Speakers are numbered for good."""

    def push(self, samples: Floats) -> list[NumberedTurn]:
        """The turns that some more samples settle."""
        ...

    def finish(self) -> list[NumberedTurn]:
        """All the turns that are not yet settled."""
        ...

    def open_turns(self) -> list[NumberedTurn]:
        """Turns that have begun for certain, and may still grow."""
        ...

    def embeddings(self) -> tuple[Floats, str] | None:
        """A row for each speaker number and the embedder's identity, if the engine has any."""
        ...


class Engine(Protocol):
    """One way to diarize. Several threads may use it at once."""

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        ...

    def diarize(
        self, recording: Recording, bounds: SpeakerBounds, clustering: Clustering | None
    ) -> Diarization:
        """The result for a whole recording."""
        ...

    def stream(self) -> LiveEngine:
        """The start of a live stream."""
        ...
