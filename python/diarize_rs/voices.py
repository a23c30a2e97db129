"""Known voices: a library of them, and their names on a recording's speakers."""

import json
import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from . import _core
from .arrays import Floats, floats
from .diarization import Diarization
from .errors import FormatError, OptionError, listed
from .files import StrPath, write_text
from .formats.result_json import read_json, require_version
from .options import require_number

VERSION = 1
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
    _require_embedder(voices, embedder)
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


class Voices(Mapping[str, Voice]):
    """A library of named voices in one file, which only its owner can read.

    Every change is locked against other writers, and replaces the file whole. The default path is
    `DIARIZE_RS_VOICES`, or else `voices.json` in the platform's data folder.
    """

    def __init__(self, path: StrPath | None = None) -> None:
        self.path = library_path(path)
        self._voices = self._read()

    def __getitem__(self, name: str) -> Voice:
        return self._voices[_normal(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._voices)

    def __len__(self) -> int:
        return len(self._voices)

    def add(self, name: str, voice: Voice | Diarization, speaker: str | None = None) -> None:
        """Enrol a voice, or a speaker of a result. A name that is known gets one more sample."""
        voice, name = voice if isinstance(voice, Voice) else Voice.of(voice, speaker), _normal(name)
        if not name:
            raise OptionError("a voice needs a name")
        with self._changing() as voices:
            _require_embedder(voices, voice.embedder)
            voices[name] = voices[name].joined(voice) if name in voices else voice

    def remove(self, name: str) -> None:
        """Forget a voice."""
        with self._changing() as voices:
            if voices.pop(_normal(name), None) is None:
                raise OptionError(f"{self.path} has no voice {name!r} (it has {listed(voices)})")

    def identify(self, result: Diarization, threshold: float = THRESHOLD) -> Naming:
        """Put this library's names on a result's speakers."""
        return name_speakers(result, self, threshold)

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Voice]]:
        from filelock import FileLock

        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(f"{self.path.resolve()}.lock", mode=0o600):
            voices = self._read()
            yield voices
            stored = {
                name: {
                    "embedder": voice.embedder,
                    "seconds": voice.seconds,
                    "embedding": voice.embedding.tolist(),
                }
                for name, voice in voices.items()
            }
            write_text(
                self.path,
                json.dumps({"version": VERSION, "voices": stored}, ensure_ascii=False),
                0o600,
            )
        self._voices = voices

    def _read(self) -> dict[str, Voice]:
        if not self.path.exists():
            return {}
        document = read_json(self.path)
        try:
            require_version(self.path, document["version"], VERSION)
            return {name: Voice(**stored) for name, stored in document["voices"].items()}
        except FormatError:
            raise
        except AttributeError, KeyError, TypeError, ValueError, OverflowError:
            raise FormatError(f"{self.path} is not a library of voices, or is damaged") from None


def library_path(path: StrPath | None = None) -> Path:
    """The file of the library at `path`, which may be a folder, or of the user's own."""
    default = platformdirs.user_data_path("diarize-rs", False) / "voices.json"
    chosen = Path(path or os.environ.get("DIARIZE_RS_VOICES") or default).expanduser()
    return chosen / "voices.json" if chosen.is_dir() else chosen


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def _embeddings(result: Diarization) -> tuple[Floats, str]:
    if result.embeddings is None or result.embedder is None:
        raise OptionError(
            f"the result for {result.name} has no embeddings; `pipeline.embed(audio, result)` adds them"
        )
    return result.embeddings, result.embedder


def _require_embedder(voices: Mapping[str, Voice], embedder: str) -> None:
    for name, voice in voices.items():
        if voice.embedder != embedder:
            raise OptionError(
                f"{name!r} was enrolled with the embedder {voice.embedder}, not {embedder}; "
                "their vectors cannot be compared"
            )
