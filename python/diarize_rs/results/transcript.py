"""Who said what: a transcript's words, each with a speaker."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, repeat
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..files import StrPath

type Recognised = Mapping[str, Any] | Iterable[Any]


class Word(NamedTuple):
    """A word with its punctuation. Times are seconds, inferred where the transcript had none."""

    text: str
    start: float
    end: float
    speaker: str | None = None


class Cue(NamedTuple):
    """Some words of one speaker, few enough for a subtitle. Times are seconds."""

    text: str
    start: float
    end: float
    speaker: str | None = None


@dataclass
class Items:
    """Tokens, words or whole segments, a list for each field. Times are seconds, or None.

    Attributes:
        speakers: The speaker from each index on, where it changes.
        openings: The index of the first item of each segment.
    """

    texts: list[str] = field(default_factory=list)
    starts: list[float | None] = field(default_factory=list)
    ends: list[float | None] = field(default_factory=list)
    speakers: dict[int, str | None] = field(default_factory=dict)
    openings: list[int] = field(default_factory=list)

    def add(self, text: str, start: float | None, end: float | None) -> None:
        """Append one item."""
        self.texts.append(text)
        self.starts.append(start)
        self.ends.append(end)

    def require_types(self) -> None:
        """Raise a `ValueError` that names the first item with a field of the wrong type."""
        for index, text in enumerate(self.texts):
            if not isinstance(text, str):
                raise ValueError(f"item {index + 1} has no text")
            for time in (self.starts[index], self.ends[index]):
                if not isinstance(time, Real | None):
                    raise ValueError(f"{text[:40]!r} has the time {time!r:.40}, which is no number")

    def split(self) -> _core.Words:
        """The items as words, each with a time."""
        return _core.Words(self.texts, self.starts, self.ends, self.openings)


class Parts(NamedTuple):
    """What a transcript is made of. `who` is each word's index into `names`, whose last is None."""

    items: Items
    words: _core.Words
    who: NDArray[np.int64]
    names: tuple[str | None, ...]


class Transcript:
    """Immutable words in the order of the text. Iterating gives each `Word`.

    Args:
        words: A recogniser's whole result, or its segments or words as dicts, objects or
            `(text, start, end)` tuples. Any speakers that they name are kept.
    """

    def __init__(self, words: Recognised = ()) -> None:
        from ..formats import recognisers

        self.parts = recognisers.parse(words, "the transcript")

    @classmethod
    def from_parts(cls, parts: Parts) -> Transcript:
        """From words that are already split."""
        transcript = cls.__new__(cls)
        transcript.parts = parts
        return transcript

    @classmethod
    def load(cls, path: StrPath) -> Transcript:
        """From SRT, WebVTT, or the JSON of Whisper, whisper.cpp, faster-whisper, WhisperX or us."""
        from ..formats.reading import read_transcript

        return read_transcript(path)

    def only(self, *speakers: str) -> Transcript:
        """The words of some speakers alone."""
        cues = [cue for cue in self.to_dict()["segments"] if cue["speaker"] in speakers]
        return Transcript({"segments": cues})

    @cached_property
    def _columns(self) -> tuple[list[str], list[float], list[float], list[bool]]:
        return self.parts.words.columns()

    @cached_property
    def words(self) -> tuple[Word, ...]:
        """Every word."""
        texts, starts, ends, _ = self._columns
        speakers = map(self.parts.names.__getitem__, self.parts.who.tolist())
        rows = zip(texts, starts, ends, speakers, strict=True)
        return tuple(map(tuple.__new__, repeat(Word), rows))

    @property
    def speakers(self) -> tuple[str, ...]:
        """Those who have a word, in the order of their first."""
        return tuple(
            filter(None, (self.parts.names[who] for who in dict.fromkeys(self.parts.who.tolist())))
        )

    @cached_property
    def _spans(self) -> list[slice]:
        bounds = [*self.parts.words.cue_starts(self.parts.who), len(self)]
        return [slice(*pair) for pair in pairwise(bounds)]

    @cached_property
    def cues(self) -> tuple[Cue, ...]:
        """The words in subtitle-sized groups, cut at every change of speaker."""
        return tuple(map(self._cue, self._spans))

    def words_by_cue(self) -> Iterator[Iterator[tuple[str, float, float]]]:
        """For each of `cues`, the text, start and end of its words."""
        texts, starts, ends, _ = self._columns
        return (zip(texts[span], starts[span], ends[span], strict=True) for span in self._spans)

    def paragraphs(self) -> Iterator[Cue]:
        """Each run of one speaker's words. It starts with its first word."""
        changes = np.flatnonzero(np.diff(self.parts.who, prepend=-1)).tolist()
        for first, end in pairwise([*changes, len(self)]):
            yield self._cue(slice(first, end))._replace(start=self._columns[1][first])

    def _cue(self, span: slice) -> Cue:
        texts, starts, ends, spaced = self._columns
        pairs = zip(texts[span], spaced[span], strict=True)
        text = "".join([" " + text if space else text for text, space in pairs]).lstrip(" ")
        speaker = self.parts.names[self.parts.who[span.start]]
        return Cue(text, min(starts[span]), max(ends[span]), speaker)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.parts.who)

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
        from ..formats import text

        return text.write_transcript_text(self)

    def to_srt(self) -> str:
        """SubRip subtitles, each cue beginning `[speaker]: `."""
        from ..formats import subtitles

        return subtitles.write_srt(self)

    def to_vtt(self) -> str:
        """WebVTT subtitles, with speakers as voice tags."""
        from ..formats import subtitles

        return subtitles.write_vtt(self)

    def to_dict(self) -> dict[str, Any]:
        """The content of `to_json`."""
        from ..formats import transcript_json

        return transcript_json.to_document(self)

    def to_json(self) -> str:
        """JSON that `load` reads back: a segment for each cue, with its words."""
        from ..formats import transcript_json

        return transcript_json.write_transcript_json(self)


def as_transcript(words: Transcript | StrPath | Recognised, *, speakers: bool = True) -> Transcript:
    """A `Transcript` itself, the one in a file, or one of what a recogniser returned.

    Without `speakers`, those that a recogniser names need not be read.
    """
    from ..formats import recognisers

    if isinstance(words, Transcript):
        return words
    if isinstance(words, str | os.PathLike):
        return Transcript.load(words)
    return Transcript.from_parts(recognisers.parse(words, "the transcript", speakers=speakers))
