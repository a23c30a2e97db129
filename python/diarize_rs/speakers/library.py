"""A library of named voices in one file."""

import json
import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from ..errors import FormatError, OptionError, listed
from ..files import StrPath
from ..files.text import read_json, require_version, write_text
from ..results.diarization import Diarization
from .voices import THRESHOLD, Naming, Voice, name_speakers, require_embedder

VERSION = 1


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
            require_embedder(voices, voice.embedder)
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
