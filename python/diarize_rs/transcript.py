"""Who said what: a transcript's words, each with a speaker."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from .diarization import Diarization
from .errors import FormatError, one_line, warn
from .files import StrPath
from .formats import result_json, subtitles
from .formats.kinds import format_of
from .formats.recognisers import Items, read_items, recognised
from .formats.subtitles import Cue
from .formats.tables import clock, single_line
from .turn import NOBODY, numbered
from .word_clock import are_milliseconds, require_same_clock

VERSION = 1
_FORMAT = "diarize-rs transcript"
# Seconds by which a word may lie after the end of the recording, and still be of it.
_END_TOLERANCE = 1.0

type Recognised = Mapping[str, Any] | Iterable[Any]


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

    _items: Items
    _words: _core.Words
    # Each word's index into `_names`, whose last entry is None.
    _who: NDArray[np.int64]
    _names: tuple[str | None, ...]

    def __init__(self, words: Recognised = ()) -> None:
        self._fill(*_parsed(words, "the transcript", speakers=True))

    @classmethod
    def load(cls, path: StrPath) -> Transcript:
        """From SRT, WebVTT, or the JSON of Whisper, whisper.cpp, faster-whisper, WhisperX or us."""
        kind = format_of(path)
        if kind in ("srt", "vtt"):
            given = subtitles.read_subtitles(path, vtt=kind == "vtt")
        elif kind == "json":
            # whisper.cpp's tokens may hold part of a character. Any other such byte is refused later.
            given = result_json.read_json(path, "surrogateescape")
            if isinstance(given, dict) and given.get("format") == _FORMAT:
                result_json.require_version(path, given.get("version"), VERSION)
        else:
            raise FormatError(f"{path}: a transcript's name must end in .json, .srt or .vtt")
        transcript = cls.__new__(cls)
        transcript._fill(*_parsed(given, str(path), speakers=True))
        return transcript

    def _fill(self, items: Items, words: _core.Words) -> None:
        changes = items.speakers
        names = [*dict.fromkeys(filter(None, changes.values())), None]
        place = {name: index for index, name in enumerate(names)}
        runs = np.array([place[None], *(place[name] for name in changes.values())], np.int64)
        self._who = runs[np.searchsorted(list(changes), words.sources(), "right")]
        self._items, self._words, self._names = items, words, tuple(names)

    def on_clock_of(self, result: Diarization) -> Transcript:
        """With times that are the recording's seconds.

        Raises:
            FormatError: If they are not, and cannot be put right for certain.
        """
        transcript = Transcript.__new__(Transcript)
        transcript._items, transcript._words = _on_clock(self._items, self._words, result)
        transcript._who, transcript._names = self._who, self._names
        return transcript

    def only(self, *speakers: str) -> Transcript:
        """The words of some speakers alone."""
        cues = [cue for cue in self.to_dict()["segments"] if cue["speaker"] in speakers]
        return Transcript({"segments": cues})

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


def as_transcript(words: Transcript | StrPath | Recognised) -> Transcript:
    """A `Transcript` itself, the one in a file, or one of what a recogniser returned."""
    if isinstance(words, str | os.PathLike):
        return Transcript.load(words)
    return words if isinstance(words, Transcript) else Transcript(words)


def assign_words(result: Diarization, words: Transcript | StrPath | Recognised) -> Transcript:
    """Give each word the speaker who said it.

    A word has no speaker if it lies outside the part that was heard, if its speaker was dropped
    from the result, or if nobody talks at all.

    Args:
        result: Who spoke when, in the recording that the words are of.
        words: A `Transcript`, a file that `Transcript.load` reads, or what `Transcript` takes.

    Raises:
        FormatError: If the words cannot be read, or are not on the recording's clock.
    """
    if isinstance(words, Transcript | str | os.PathLike):
        given = as_transcript(words)
        parsed = given._items, given._words
    else:
        parsed = _parsed(words, "the transcript", speakers=False)
    transcript = Transcript.__new__(Transcript)
    transcript._items, transcript._words = _on_clock(*parsed, result)
    turns = numbered(result.unshaped_turns or result, (*result.speakers, NOBODY))
    who = transcript._words.assign(sorted(turns, key=lambda turn: turn[0]))
    has_speaker = (who >= 0) & _were_heard(transcript._words, result)
    transcript._who = np.where(has_speaker, who, len(result.speakers))
    transcript._names = (*result.speakers, None)
    return transcript


def _were_heard(words: _core.Words, result: Diarization) -> NDArray[np.bool_]:
    starts, ends = words.times()
    middles, (first, last) = (starts + ends) / 2, result.covered()
    in_part = (first <= middles) & (middles <= last)
    is_late = starts > (result.recording_duration or math.inf) + _END_TOLERANCE
    if is_late.any():
        warn(f"{is_late.sum()} word(s) come after the end of {result.name}, and have no speaker")
    elif len(in_part) and not in_part.any():
        warn(f"no word lies in the part of {result.name} that was heard, from {clock(first)} on")
    return np.asarray(in_part & ~is_late)


def _on_clock(items: Items, words: _core.Words, result: Diarization) -> tuple[Items, _core.Words]:
    if not len(words.sources()) or not (result.unshaped_turns or result.turns):
        return items, words
    if are_milliseconds(*words.times(), result):
        starts, ends = np.array([items.starts, items.ends], float) / 1000
        items = replace(items, starts=starts.tolist(), ends=ends.tolist())
        words = _split(items)
    require_same_clock(*words.times(), result)
    length = result.recording_duration or math.inf
    if words.times()[1].max() > length + _END_TOLERANCE:
        # Whisper may end its last segment with its window, long after the recording.
        starts, ends = np.array([items.starts, items.ends], float)
        ends[(starts < length) & (ends > length + _END_TOLERANCE)] = length
        items = replace(items, ends=ends.tolist())
        words = _split(items)
    return items, words


def _split(items: Items) -> _core.Words:
    return _core.Words(items.texts, items.starts, items.ends, items.openings)


def _parsed(given: Items | Recognised, label: str, *, speakers: bool) -> tuple[Items, _core.Words]:
    # Errors from a recogniser's generator are its own, so it runs outside the `try`.
    given = recognised(given)
    try:
        items = given if isinstance(given, Items) else read_items(given, speakers=speakers)
        "".join(filter(None, items.speakers.values())).encode()
        try:
            return items, _split(items)
        except TypeError:
            items.require_types()
            raise
    except UnicodeError:
        raise FormatError(f"{label}: not UTF-8 text; save it again as UTF-8") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise FormatError(f"{label} cannot be read as words: {one_line(error)}") from None
