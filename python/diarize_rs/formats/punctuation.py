"""Giving bare words the spelling, spaces and punctuation of the text that they were taken from."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

# After a word that the text does not have, so many must agree again, within so many letters.
_WORDS_TO_AGREE = 3
_SEARCH_LETTERS = 2000
_LETTER = re.compile(r"[^\W_]")
_NOT_LETTERS = re.compile(r"[\W_]+")

# The index of a word, or None for text that is in no word, and the text.
type Spelled = tuple[int | None, str]


def spaced_as(sentence: str, words: list[str]) -> list[str]:
    """The words as a sentence writes them, or unchanged unless it has exactly their letters."""
    if sentence.isascii() and " ".join(words) == sentence.strip():
        return words
    if "".join(sentence.split()) == "".join("".join(words).split()):
        return _with_spaces(sentence, words)
    if _letters(sentence) != _letters("".join(words)) or not (found := spelled([sentence], words)):
        return words
    texts = dict(found[0])
    return [texts.get(index, "") for index in range(len(words))]


def spelled(sentences: Sequence[str], words: Sequence[str]) -> list[list[Spelled]] | None:
    """Each sentence cut into the words that are in it. None if most words are not there."""
    text = "".join(f" {sentence}" for sentence in sentences)
    places = [letter.start() for letter in _LETTER.finditer(text)]
    spans = [
        (index, places[first], places[last - 1] + 1)
        for index, first, last in _located(_letters(text), list(map(_letters, words)))
    ]
    if 2 * len(spans) <= len(words):
        return None
    bounds = [0, *accumulate(len(sentence) + 1 for sentence in sentences)]
    own: list[list[tuple[int, int, int]]] = [[] for _ in sentences]
    for span in spans:
        own[bisect_right(bounds, span[1]) - 1].append(span)
    cut = [_cut(text, *pair, spans) for pair, spans in zip(pairwise(bounds), own, strict=True)]
    return _with_unwritten(cut, words)


def _with_unwritten(sentences: list[list[Spelled]], words: Sequence[str]) -> list[list[Spelled]]:
    """With the words that the text leaves out, such as "um", unless it has others in their place."""
    whole: list[list[Spelled]] = [[] for _ in sentences]
    following: int | None = 0

    def unwritten(end: int) -> list[Spelled]:
        indices = range(end if following is None else following, end)
        return [(index, f" {words[index].strip()}") for index in indices if _letters(words[index])]

    for own, pieces in zip(whole, sentences, strict=True):
        for index, text in pieces:
            own += [*([] if index is None else unwritten(index)), (index, text)]
            following = None if index is None else index + 1
    whole[-1] += unwritten(len(words))
    return whole


def _letters(text: str) -> str:
    """Letters and digits in lower case, one for each in `text`."""
    return _NOT_LETTERS.sub("", text).replace("İ", "i").lower().replace("ς", "σ")  # noqa: RUF001


def _with_spaces(sentence: str, words: list[str]) -> list[str]:
    sentence, position, spaced = " " + sentence, 0, []
    for word in words:
        if (found := sentence.find(word, position)) < 0:
            return words
        spaced.append(" " * (found > position) + word)
        position = found + len(word)
    return spaced


def _located(letters: str, words: list[str]) -> list[tuple[int, int, int]]:
    """For each word that is found, in order: its index, and where it begins and ends."""
    found, position = [], 0
    for index, word in enumerate(words):
        first = position
        if not letters.startswith(word, first):
            following = "".join(words[index : index + _WORDS_TO_AGREE])
            first = letters.find(following, position, position + _SEARCH_LETTERS)
        if word and first >= 0:
            position = first + len(word)
            found.append((index, first, position))
    return found


def _cut(text: str, start: int, end: int, spans: list[tuple[int, int, int]]) -> list[Spelled]:
    """The text from `start` up to `end`. A mark goes with the word that it touches."""
    pieces: list[Spelled] = []
    for index, first, last in [*spans, (None, end, end)]:
        between = text[start:first]
        closing, space, rest = between.partition(" ") if pieces else ("", "", between)
        other, last_space, opening = (space + rest).rpartition(" ")
        if index is None:
            other, last_space, opening = space + rest, "", ""
        if pieces:
            pieces[-1] = (
                pieces[-1][0],
                pieces[-1][1] + closing + other * (not _LETTER.search(other)),
            )
        if _LETTER.search(other) or not pieces:
            pieces.append((None, other))
        pieces.append((index, last_space + opening + text[first : min(last, end)]))
        start = last
    return [piece for piece in pieces if piece[1].strip()]
