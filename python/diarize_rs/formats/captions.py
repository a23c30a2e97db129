"""Captions that show each word more than once, brought down to each word once."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

# YouTube holds each finished line in a cue of 10 ms.
_HOLD_SECONDS = 0.05
# Cues further apart than this do not continue each other.
_CONTINUATION_SECONDS = 0.5
_TAG = re.compile(r"<[^<>]*>")
_TIMESTAMP = re.compile(r"<\d[\d:.]*>")
_HIGHLIGHT = re.compile(r"<(u|b|font|c)(?:[.\s][^<>]*)?>(.*?)</\1>", re.IGNORECASE)


class Caption(NamedTuple):
    """A cue's lines with their markup. Times are seconds, or None if unknown."""

    start: float | None
    end: float | None
    lines: list[str]


class Piece(NamedTuple):
    """Some of a segment's text with its markup, and the times at which it is said."""

    text: str
    start: float | None
    end: float | None


def segments(captions: Sequence[Caption]) -> Iterator[list[Piece]]:
    """The text of the captions with nothing repeated, in groups that were shown together."""
    kept: list[Caption] = []
    highlighted: dict[int, list[Piece]] = {}
    for run in _runs_of_one_text(captions):
        if pieces := _highlighted_words(run):
            highlighted[len(kept)] = pieces
            run = [Caption(None, None, [])]
        kept += run
    for index, (start, end, lines) in enumerate(_unrolled(kept)):
        if index in highlighted or lines:
            yield highlighted.get(index) or [Piece(" ".join(lines), start, end)]


def _continues(earlier: Caption, later: Caption) -> bool:
    return (
        earlier.end is not None
        and later.start is not None
        and later.start - earlier.end < _CONTINUATION_SECONDS
    )


def _highlight(caption: Caption) -> tuple[str, tuple[int, int] | None]:
    """The text without its highlighting, and the span that is highlighted if there is just one."""
    parts = _HIGHLIGHT.split(" ".join(caption.lines))
    if len(parts) != 4:
        return " ".join(caption.lines), None
    before, _, marked, after = parts
    return before + marked + after, (len(before), len(before) + len(marked))


def _runs_of_one_text(captions: Sequence[Caption]) -> Iterator[list[Caption]]:
    """Cues that follow each other with the same text, and a highlight that only moves on."""
    run: list[Caption] = []
    shown, reached = "", 0
    for caption in captions:
        text, span = _highlight(caption)
        if run and (text != shown or (span and span[1] <= reached)):
            yield run
            run, reached = [], 0
        run.append(caption)
        shown, reached = text, span[1] if span else reached
    if run:
        yield run


def _highlighted_words(run: list[Caption]) -> list[Piece]:
    """A piece for each word, if the run highlights one after another, as Whisper's subtitles can."""
    if len(run) < 2:
        return []
    text, _ = _highlight(run[0])
    marks = [(caption, span) for caption in run if (span := _highlight(caption)[1])]
    # Two cues may only stress different words. A lone word is highlighted between plain cues.
    begins_it = bool(marks) and text[: marks[0][1][0]].strip()[-1:] in ("", ":", ">")
    if len(marks) < 3 and not begins_it:
        return []
    pieces, position = [], 0
    for caption, (first, last) in marks:
        first = max(first, position)
        pieces.append(Piece(text[position:first], None, None))
        pieces.append(Piece(text[first:last], caption.start, caption.end))
        position = last
    return [*pieces, Piece(text[position:], None, None)]


def _unrolled(captions: list[Caption]) -> list[Caption]:
    """Without the text that each cue keeps from the one before, if that is the file's habit.

    In any other file, a line that comes twice was said twice.
    """
    pairs = list(pairwise(captions))
    news = [_new_lines(*pair) if _continues(*pair) else None for pair in pairs]
    rolls = sum(new is not None for new in news)
    could_roll = sum(_continues(*pair) and bool(pair[0].lines and pair[1].lines) for pair in pairs)
    is_timed = any(_TIMESTAMP.search(line) for caption in captions for line in caption.lines)
    if rolls < (1 if is_timed else 2) or rolls <= could_roll / 2:
        return captions
    return captions[:1] + [
        later if new is None else later._replace(lines=new)
        for (_, later), new in zip(pairs, news, strict=True)
    ]


def _new_lines(earlier: Caption, later: Caption) -> list[str] | None:
    """What `later` adds to the last lines of `earlier`; None if it does not begin with them."""
    old, new = ([_TAG.sub("", line).strip() for line in cue.lines] for cue in (earlier, later))
    is_hold = later.end is not None and later.end - (later.start or 0) < _HOLD_SECONDS
    for count in range(min(len(old), len(new)), 0, -1):
        *whole, last = old[-count:]
        if new[: count - 1] != whole:
            continue
        line, rest = later.lines[count - 1], later.lines[count:]
        if new[count - 1] == last and (rest or is_hold):
            return rest
        # The line grows a word at a time.
        if line.startswith(f"{last} ") and not _TIMESTAMP.search(line):
            return [line[len(last) :].strip(), *rest]
    return None
