"""What speech recognisers return, as objects or as JSON, brought into one shape."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np

from ..errors import FormatError, one_line
from ..results.transcript import Items, Parts, Recognised
from .punctuation import spaced_as, spelled
from .whisper_cpp import read_transcription

_LISTS = ("words", "segments", "transcription", "chunks", "word_segments")
_TEXT_KEYS = {"text", "word", "content", "transcript", "transcription", "sentence", "display"}


def parse(given: Items | Recognised, label: str, *, speakers: bool = True) -> Parts:
    """The words of a recogniser's result, with any speakers that it names.

    Raises:
        FormatError: With `label` for the transcript, if it cannot be read.
    """
    # Errors from a recogniser's generator are its own, so it runs outside the `try`.
    given = recognised(given)
    try:
        items = given if isinstance(given, Items) else read_items(given, speakers=speakers)
        "".join(filter(None, items.speakers.values())).encode()
        try:
            words = items.split()
        except TypeError:
            items.require_types()
            raise
    except UnicodeError:
        raise FormatError(f"{label}: not UTF-8 text; save it again as UTF-8") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise FormatError(f"{label} cannot be read as words: {one_line(error)}") from None
    changes = items.speakers
    names = (*dict.fromkeys(filter(None, changes.values())), None)
    numbers = {name: number for number, name in enumerate(names)}
    runs = np.array([numbers[name] for name in (None, *changes.values())], np.int64)
    who = runs[np.searchsorted(list(changes), words.sources(), "right")]
    return Parts(items, words, who, names)


def read_items(given: Any, *, speakers: bool) -> Items:
    """A recogniser's whole result, or an iterable of its segments or words.

    Raises `ValueError` or `TypeError` for anything else. Speakers are read only if asked for.
    """
    entries, are_segments = _entries(given)
    items = Items()
    if entries and (are_segments or _are_segments(entries)):
        _add_segments(items, entries, speakers)
    else:
        _add_words(items, entries, speakers)
    is_blank = all(isinstance(text, str) and not text.strip() for text in items.texts)
    if is_blank and (text := _some_text(given)):
        raise ValueError(
            f"it has text, such as {text[:40]!r}, but no list of timed words in a known shape"
        )
    return items


def recognised(given: Any) -> Any:
    """What a recogniser returned, with its generator run. faster-whisper adds a summary to that."""
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if is_pair and isinstance(given[0], Iterator | list) and _value(given[1], "language"):
        given = given[0]
    return list(given) if isinstance(given, Iterator) else given


def _entries(given: Any) -> tuple[list[Any], bool]:
    """The segments or words, and whether they are known to be segments."""
    fields = given if isinstance(given, Mapping) else getattr(given, "__dict__", {})
    lists = {key: fields[key] for key in _LISTS if isinstance(fields.get(key), list)}
    if not lists or isinstance(given, list):
        if isinstance(given, Mapping):
            raise ValueError(
                'expected a list under "segments", "words", "transcription" or "chunks"'
            )
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            raise ValueError("expected a recogniser's result, or a list of segments or words")
        return list(given), False
    key = next((key for key, entries in lists.items() if entries), next(iter(lists)))
    entries = lists[key]
    if key == "transcription":
        return read_transcription(entries), False
    if key == "words" and (punctuated := _punctuated(entries, fields)):
        return punctuated, True
    return entries, key == "segments" and bool(entries) and _value(entries[0], "word") is None


def _are_segments(entries: list[Any]) -> bool:
    first = entries[0]
    if not isinstance(first, Mapping):
        return hasattr(first, "words")
    return (
        "words" in first
        or "seek" in first
        or ("word" not in first and any(_field(entries, "words")))
    )


def _punctuated(words: list[Any], fields: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """Segments for words that are listed beside the text, bare, as OpenAI's API lists them."""
    segments = fields.get("segments")
    segments = (
        segments if segments and isinstance(segments, list) else [{"text": fields.get("text")}]
    )
    own, sentences = Items(), _field(segments, "text")
    _add_words(own, words, False)
    if not all(isinstance(text, str) for text in (*sentences, *own.texts)):
        return None
    if not (pieces := spelled(sentences, own.texts)):
        return None
    names = _field(words, "speaker")

    def word(index: int | None, text: str) -> tuple[Any, ...]:
        return (
            (text,) if index is None else (text, own.starts[index], own.ends[index], names[index])
        )

    return [
        {key: _value(segment, key) for key in ("text", "start", "end", "speaker")}
        | {"words": [_named(word(*piece)) for piece in own_pieces]}
        for segment, own_pieces in zip(segments, pieces, strict=True)
    ]


def _some_text(document: Any) -> str | None:
    """Any words in JSON of a shape that we do not know."""
    waiting = [("", document)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, Mapping):
            waiting += [item for item in value.items() if item[0] != "tokens"]
        elif isinstance(value, list):
            waiting += [(key, entry) for entry in value]
        elif isinstance(value, str) and value.strip() and str(key).lower() in _TEXT_KEYS:
            return value
    return None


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
            items.texts[first : last + 1] = spaced_as(sentence, items.texts[first : last + 1])
    if speakers:
        names = _field(words, "speaker")
        bounds = [*items.openings, len(words)]
        for index, name in enumerate(_field(segments, "speaker")):
            span = slice(bounds[index], bounds[index + 1])
            names[span] = [name if who is None else who for who in names[span]]
        items.speakers = _changes(names)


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
            _named((text, *(times or ())))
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
