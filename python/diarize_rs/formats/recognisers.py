"""What speech recognisers return, as objects or as JSON, brought into one shape."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from numbers import Real
from operator import attrgetter
from typing import Any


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


def read_items(given: Any, *, speakers: bool) -> Items:
    """A recogniser's whole result, or an iterable of its segments or words.

    Raises `ValueError` or `TypeError` for anything else. Speakers are read only if asked for.
    """
    entries = list(_entries(given))
    items = Items()
    if entries and _has_segments(entries[0], given):
        _add_segments(items, entries, speakers)
    else:
        _add_words(items, entries, speakers)
    return items


def _entries(given: Any) -> Iterable[Any]:
    if not isinstance(given, Mapping):
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            raise ValueError("expected a recogniser's result, or a list of segments or words")
        return given
    for key in ("words", "segments", "transcription", "chunks"):
        if isinstance(given.get(key), list) and (given[key] or not given.get("segments")):
            return _whisper_cpp(given[key]) if key == "transcription" else list(given[key])
    raise ValueError('expected a list under "segments", "words", "transcription" or "chunks"')


def _has_segments(first: Any, given: Any) -> bool:
    if isinstance(first, Mapping):
        listed_as_such = isinstance(given, Mapping) and "segments" in given and "word" not in first
        return listed_as_such or "words" in first or "seek" in first
    return hasattr(first, "words")


def _whisper_cpp(segments: list[Any]) -> list[dict[str, Any]]:
    """Its offsets are milliseconds, and with `--max-len 1` each segment is one token."""

    def timed(entry: Any) -> dict[str, Any]:
        offsets = entry.get("offsets")
        start, end = (offsets["from"] / 1000, offsets["to"] / 1000) if offsets else (None, None)
        return {"text": entry["text"], "start": start, "end": end}

    def segment(entry: Any) -> dict[str, Any]:
        tokens = [timed(token) for token in entry.get("tokens", ())]
        tokens = [token for token in tokens if not token["text"].startswith(("[_", "<|"))]
        whole = "".join(token["text"] for token in tokens) == entry["text"]
        return timed(entry) | {"words": tokens if whole else None}

    try:
        if any(" " in entry["text"].strip() for entry in segments):
            return list(map(segment, segments))
        return list(map(timed, segments))
    except (AttributeError, KeyError, TypeError):
        raise ValueError('each entry of "transcription" needs "text" and "offsets"') from None


def _add_segments(items: Items, segments: list[Any], speakers: bool) -> None:
    own = Items()
    _add_words(own, segments, False)
    parts = _field(segments, "words")
    words: list[Any] = []
    for part, text, start, end in zip(parts, own.texts, own.starts, own.ends, strict=True):
        items.openings.append(len(words))
        words += part or [{"word": text, "start": start, "end": end}]
    _add_words(items, words, False)

    for index, first in enumerate(items.openings):
        if not parts[index]:
            continue
        last = first + len(parts[index]) - 1
        if items.starts[first] is None:
            items.starts[first] = own.starts[index]
        if items.ends[last] is None:
            items.ends[last] = own.ends[index]
        opener, sentence = items.texts[first], own.texts[index]
        if isinstance(opener, str) and opener[:1] != " " and isinstance(sentence, str):
            items.texts[first : last + 1] = _spaced_as(sentence, items.texts[first : last + 1])
    if speakers:
        names = _field(words, "speaker")
        bounds = [*items.openings, len(words)]
        for index, name in enumerate(_field(segments, "speaker")):
            span = slice(bounds[index], bounds[index + 1])
            names[span] = [name if who is None else who for who in names[span]]
        items.speakers = _changes(names)


def _spaced_as(sentence: str, texts: list[str]) -> list[str]:
    """Bare words with the spaces that they have in their sentence, if they are all in it."""
    if sentence.isascii() and " ".join(texts) == sentence.strip():
        return texts
    sentence, position, spaced = " " + sentence, 0, []
    for text in texts:
        if (found := sentence.find(text, position)) < 0:
            return texts
        spaced.append(" " * (found > position) + text)
        position = found + len(text)
    return spaced


def _add_words(items: Items, words: list[Any], speakers: bool) -> None:
    if not words:
        return
    if type(words[0]) is tuple and {*map(type, words)} == {tuple} and {*map(len, words)} == {3}:
        columns = [[word[at] for word in words] for at in range(3)]
        order = (0, 1, 2) if isinstance(words[0][0], str) else (2, 0, 1)
        items.texts, items.starts, items.ends = (columns[at] for at in order)
        return
    if _value(words[0], "timestamp") is not None:
        words = [
            _named((text, *times))
            for text, times in zip(_field(words, "text"), _field(words, "timestamp"), strict=True)
        ]
    usual, other = ("text", "word") if _value(words[0], "word") is None else ("word", "text")
    items.texts = _field(words, usual)
    if not all(items.texts):
        both = zip(items.texts, _field(words, other), strict=True)
        items.texts = [instead if text is None else text for text, instead in both]
    items.starts, items.ends = _field(words, "start"), _field(words, "end")
    if speakers:
        items.speakers = _changes(_field(words, "speaker"))


def _named(row: Sequence[Any]) -> dict[str, Any]:
    """`(text, start, end, speaker)` or a beginning of it, or else `(start, end, text, ...)`."""
    text_first = len(row) < 3 or isinstance(row[0], str)
    names = ("text", "start", "end", "speaker") if text_first else ("start", "end", "text")
    return dict(zip(names, row, strict=False))


def _field(entries: list[Any], name: str) -> list[Any]:
    """One key or attribute of each entry, or None."""
    try:
        return list(map(dict.get, entries, repeat(name)))
    except TypeError:
        pass
    try:
        return list(map(attrgetter(name), entries))
    except AttributeError:
        return [_value(entry, name) for entry in entries]


def _value(entry: Any, name: str) -> Any:
    if type(entry) in (tuple, list):
        entry = _named(entry)
    return entry.get(name) if isinstance(entry, Mapping) else getattr(entry, name, None)


def _changes(names: list[Any]) -> dict[int, str | None]:
    return {
        index: None if name in (None, "") else str(name)
        for index, name in enumerate(names)
        if not index or name != names[index - 1]
    }
