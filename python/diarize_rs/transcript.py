"""Who said what: a transcript's words, each with a speaker."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby, pairwise, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from .diarization import Diarization
from .errors import FormatError, one_line
from .files import StrPath
from .formats import result_json, subtitles
from .formats.recognisers import Items, read_items
from .formats.subtitles import Cue
from .formats.tables import clock, single_line

VERSION = 1
_FORMAT = "diarize-rs transcript"

Recognised = Mapping[str, Any] | Iterable[Any]


class Word(NamedTuple):
    """A word with its punctuation. Times are seconds, inferred where the transcript had none."""

    text: str
    start: float
    end: float
    speaker: str | None = None


class Transcript:
    """Immutable words in the order of the text. Iterating gives each `Word`.

    Args:
        words: A recogniser's whole result, or its segments or words as dicts, objects or
            `(text, start, end)` tuples. Any speakers that they name are kept.
    """

    _words: _core.Words
    # Each word's index into `_names`, whose last entry is None.
    _who: NDArray[np.int64]
    _names: tuple[str | None, ...]

    def __init__(self, words: Recognised = ()) -> None:
        self._fill(*_parsed(words, "the transcript", speakers=True))

    @classmethod
    def load(cls, path: StrPath) -> "Transcript":
        """From SRT, WebVTT, or the JSON of Whisper, whisper.cpp, faster-whisper, WhisperX or us."""
        suffix = Path(path).suffix.lower()
        if suffix in (".srt", ".vtt"):
            given = subtitles.read_subtitles(path, vtt=suffix == ".vtt")
        elif suffix == ".json":
            given = result_json.read_json(path)
            if isinstance(given, dict) and given.get("format") == _FORMAT:
                result_json.require_version(path, given.get("version"), VERSION)
        else:
            raise FormatError(f"{path}: a transcript's name must end in .json, .srt or .vtt")
        transcript = cls.__new__(cls)
        transcript._fill(*_parsed(given, str(path), speakers=True))
        return transcript

    def _fill(self, words: _core.Words, changes: Mapping[int, str | None]) -> None:
        names = [*dict.fromkeys(filter(None, changes.values())), None]
        place = {name: index for index, name in enumerate(names)}
        runs = np.array([place[None], *(place[name] for name in changes.values())], np.int64)
        self._who = runs[np.searchsorted(list(changes), words.sources(), "right")]
        self._words, self._names = words, tuple(names)

    @cached_property
    def _columns(self) -> tuple[list[str], list[float], list[float], list[bool]]:
        return self._words.columns()

    @cached_property
    def words(self) -> tuple[Word, ...]:
        """Every word."""
        texts, starts, ends, _ = self._columns
        speakers = map(self._names.__getitem__, self._who.tolist())
        rows = zip(texts, starts, ends, speakers, strict=True)
        return tuple(map(tuple.__new__, repeat(Word), rows))

    @property
    def speakers(self) -> tuple[str, ...]:
        """Those who have a word, in the order of their first."""
        return tuple(filter(None, (self._names[who] for who in dict.fromkeys(self._who.tolist()))))

    @cached_property
    def _spans(self) -> list[slice]:
        bounds = [*self._words.cue_starts(self._who), len(self)]
        return [slice(*pair) for pair in pairwise(bounds)]

    @cached_property
    def cues(self) -> tuple[Cue, ...]:
        """The words in subtitle-sized groups, cut at every change of speaker."""
        _, starts, ends, _ = self._columns
        return tuple(
            Cue(self._text(s), min(starts[s]), max(ends[s]), self._names[self._who[s.start]])
            for s in self._spans
        )

    def _text(self, span: slice) -> str:
        texts, _, _, spaced = self._columns
        pairs = zip(texts[span], spaced[span], strict=True)
        return "".join([" " + text if space else text for text, space in pairs]).lstrip(" ")

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self._who)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transcript) and self.words == other.words

    def __hash__(self) -> int:
        return hash(self.words)

    def __reduce__(self) -> tuple[Any, ...]:
        return Transcript, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"<Transcript: {len(self.speakers)} speakers, {len(self)} words>"

    def to_text(self) -> str:
        """A line for each stretch of one speaker's words, for people to read."""
        lines, first = [], 0
        for who, run in groupby(self._who.tolist()):
            span = slice(first, first := first + len(list(run)))
            label = f"{name}: " if (name := self._names[who]) else ""
            start = clock(self._columns[1][span.start])
            lines.append(f"{start}  {single_line(label + self._text(span))}\n")
        return "".join(lines)

    def to_srt(self) -> str:
        """SubRip subtitles, each cue beginning `[speaker]: `."""
        return subtitles.write_srt(self.cues)

    def to_vtt(self) -> str:
        """WebVTT subtitles, with speakers as voice tags."""
        return subtitles.write_vtt(self.cues)

    def to_dict(self) -> dict[str, Any]:
        """The content of `to_json`."""
        texts, starts, ends, _ = self._columns
        segments = [
            cue._asdict()
            | {
                "words": [
                    {"word": text, "start": start, "end": end}
                    for text, start, end in zip(texts[span], starts[span], ends[span], strict=True)
                ]
            }
            for cue, span in zip(self.cues, self._spans, strict=True)
        ]
        speakers = list(self.speakers)
        return {"format": _FORMAT, "version": VERSION, "speakers": speakers, "segments": segments}

    def to_json(self) -> str:
        """JSON that `load` reads back: a segment for each cue, with its words."""
        return result_json.dumps(self.to_dict())


def assign_words(result: Diarization, words: Transcript | StrPath | Recognised) -> Transcript:
    """Give each word one of the result's speakers; None if it has no turns at all.

    Args:
        result: Who spoke when, on the same clock as the words.
        words: A `Transcript`, a file that `Transcript.load` reads, or what `Transcript` takes.
    """
    if isinstance(words, str | os.PathLike):
        words = Transcript.load(words)
    transcript = Transcript.__new__(Transcript)
    if isinstance(words, Transcript):
        transcript._words = words._words
    else:
        transcript._words, _ = _parsed(words, "the transcript", speakers=False)
    transcript._who = transcript._words.assign(result.numbered())
    transcript._names = (*result.speakers, None)
    return transcript


def _parsed(
    given: Items | Recognised, label: str, *, speakers: bool
) -> tuple[_core.Words, Mapping[int, str | None]]:
    # Errors from a recogniser's generator are its own, so it runs outside the `try`.
    given = list(given) if isinstance(given, Iterator) else given
    try:
        items = given if isinstance(given, Items) else read_items(given, speakers=speakers)
        try:
            return _core.Words(
                items.texts, items.starts, items.ends, items.openings
            ), items.speakers
        except TypeError:
            items.require_types()
            raise
    except (TypeError, ValueError, OverflowError) as error:
        raise FormatError(f"{label} cannot be read as words: {one_line(error)}") from None
