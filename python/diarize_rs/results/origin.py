"""Which part of which recording a result or an extraction covers."""

from dataclasses import dataclass, field
from typing import Any

from .turn import UNNAMED


@dataclass(frozen=True)
class Origin:
    """Where the audio that an engine heard comes from.

    Attributes:
        name: The recording's name.
        offset: The time in the recording at which the audio begins.
        embedder: The identity of the weights behind the embeddings.
        options: How it was made, for the record.
        stops_early: Whether the recording goes on after the audio.
        recording_duration: Seconds of the whole recording, if that is known.
    """

    name: str = UNNAMED
    offset: float = 0.0
    embedder: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    stops_early: bool = False
    recording_duration: float | None = None
