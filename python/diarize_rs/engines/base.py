"""What every engine is given, and must offer."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from ..arrays import Floats
from ..networks.loader import Networks
from ..options import CallOptions, LoadOptions
from ..results.diarization import Diarization
from ..results.extraction import Extraction
from ..results.origin import Origin
from ..results.turn import NumberedTurn
from ..runtimes.pool import Pool

type Use = Literal["files", "online clustering", "streams", "extraction"]
# For each use that an engine has, the fields of `CallOptions` that it takes, and `exact` or `preset`.
type OptionsByUse = Mapping[Use, Collection[str]]

# The options that the pipeline applies to an engine's result.
AFTER_ANY_ENGINE = ("vad_filter", "embeddings")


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
    """One way to diarize. Several threads may use it at once.

    Attributes:
        takes: The pipeline refuses any other option, so the engine need not.
        networks: They also serve the VAD filter, and embed the speakers of any result.
    """

    takes: ClassVar[OptionsByUse]
    networks: Networks

    def __init__(self, options: LoadOptions, pool: Pool) -> None:
        """Check the options. Nothing is loaded."""

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        ...

    def diarize(self, recording: Recording, options: CallOptions) -> Diarization:
        """The result for a whole recording."""
        ...


class Streaming(Protocol):
    """An engine that has the use "streams"."""

    def stream(self, options: CallOptions) -> LiveEngine:
        """The start of a live stream."""
        ...


class Extracting(Protocol):
    """An engine that has the use "extraction"."""

    def extract(self, recording: Recording, options: CallOptions) -> Extraction:
        """All that the networks find in a recording."""
        ...
