"""Known voices: their embeddings, and their names on a recording's speakers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _core
from ..arrays import Floats, floats
from ..errors import OptionError
from ..options import require_number
from ..results.diarization import Diarization

# The cosine that a voice must pass to be named. docs/benchmarks.md has its error rates.
THRESHOLD = 0.6
_MIN_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class Voice:
    """One person's raw embedding, the seconds of speech behind it, and the embedder that made it."""

    embedding: Floats
    seconds: float
    embedder: str

    def __post_init__(self) -> None:
        embedding = floats(self.embedding)
        if embedding.shape != (256,) or not np.isfinite(embedding).all():
            raise OptionError("a voice's embedding is 256 finite values")
        require_number("a voice's seconds", self.seconds, 0.001)
        vars(self).update(embedding=embedding, seconds=float(self.seconds))

    @classmethod
    def of(cls, result: Diarization, speaker: str | None = None) -> Voice:
        """A speaker of a result; by default the one who talks most."""
        talk = result.talk_time()
        if not talk:
            raise OptionError(f"{result.name} has no speech to take a voice from")
        chosen = result.only(speaker or max(talk, key=talk.__getitem__))
        embeddings, embedder = _embeddings(chosen)
        seconds = talk[chosen.speakers[0]]
        if seconds < _MIN_SECONDS or not embeddings.any():
            raise OptionError(
                f"a voice needs {_MIN_SECONDS:g} s of speech alone; {result.name} has {seconds:.1f} s"
            )
        return cls(embeddings[0], seconds, embedder)

    def joined(self, other: Voice) -> Voice:
        """The voice of both samples together."""
        seconds = self.seconds + other.seconds
        mean = (self.embedding * self.seconds + other.embedding * other.seconds) / seconds
        return Voice(floats(mean), seconds, self.embedder)


class Naming(NamedTuple):
    """A result with names put on it, the cosine behind each name, and the voices not found."""

    result: Diarization
    similarity: dict[str, float]
    absent: tuple[str, ...]


def name_speakers(
    result: Diarization, voices: Mapping[str, Voice], threshold: float = THRESHOLD
) -> Naming:
    """Put names on speakers, one to one. A speaker who is like nobody keeps their label."""
    require_number("threshold", threshold, 0, 1)
    if not voices or not result.speakers:
        return Naming(result, {}, tuple(voices))
    embeddings, embedder = _embeddings(result)
    require_embedder(voices, embedder)
    known = np.stack([voice.embedding for voice in voices.values()])
    matches = zip(voices, _core.match_voices(known, embeddings, threshold), strict=True)
    found = {name: match for name, match in matches if match}
    names = {result.speakers[speaker]: name for name, (speaker, _) in found.items()}
    # A stranger whose label is a found name must not be merged into that person.
    names |= {
        label: f"{label} (other)"
        for label in result.speakers
        if label in found and label not in names
    }
    similarity = {name: cosine for name, (_, cosine) in found.items()}
    return Naming(
        result.rename(names), similarity, tuple(name for name in voices if name not in found)
    )


def _embeddings(result: Diarization) -> tuple[Floats, str]:
    if result.embeddings is None or result.embedder is None:
        raise OptionError(
            f"the result for {result.name} has no embeddings; `pipeline.embed(audio, result)` adds them"
        )
    return result.embeddings, result.embedder


def require_embedder(voices: Mapping[str, Voice], embedder: str) -> None:
    """Refuse voices that another embedder made."""
    for name, voice in voices.items():
        if voice.embedder != embedder:
            raise OptionError(
                f"{name!r} was enrolled with the embedder {voice.embedder}, not {embedder}; "
                "their vectors cannot be compared"
            )
