"""Captions that show each word more than once, brought down to each word once."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

# YouTube holds each finished line in a cue of 10 ms, and did so for up to 0.4 s.
_HOLD_SECONDS = 0.02
# Cues further apart than this do not continue each other.
_CONTINUATION_SECONDS = 0.5
_TAG = re.compile(r"<[^<>]*>")
_SPEAKER = re.compile(r"<v[\s.]|\[.+\]:")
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


def segments(captions: Sequence[Caption]) -> list[list[Piece]]:
    """The text of the captions with nothing repeated, in groups that were shown together."""
    runs = list(_runs_of_one_text(captions))
    if any(map(_moves_its_highlight, runs)):
        return [pieces for run in runs for pieces in _highlighted_words(run)]
    kept = [caption for caption in _unrolled(captions) if caption.lines]
    return [[_whole(caption)] for caption in _one_at_a_time(kept)]


def _whole(caption: Caption) -> Piece:
    return Piece(" ".join(caption.lines), caption.start, caption.end)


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
        goes_back = span is not None and span[1] <= reached
        if run and (text != shown or goes_back or not _continues(run[-1], caption)):
            yield run
            run, reached = [], 0
        run.append(caption)
        shown, reached = text, span[1] if span else reached
    if run:
        yield run


def _moves_its_highlight(run: list[Caption]) -> bool:
    """Whether it marks one word after another, as Whisper can. Two bold words are only stress."""
    marked = [_whole(caption).text for caption in run if _highlight(caption)[1]]
    return len(marked) > 2 or (len(marked) == 2 and "<b>" not in marked[0].lower())


def _highlighted_words(run: list[Caption]) -> list[list[Piece]]:
    """One segment with a piece for each word; or, if none is highlighted, a segment for each cue."""
    text, _ = _highlight(run[0])
    pieces, position = [], 0
    for caption in run:
        if span := _highlight(caption)[1]:
            first = max(span[0], position)
            pieces.append(Piece(text[position:first], None, None))
            pieces.append(Piece(text[first : span[1]], caption.start, caption.end))
            position = span[1]
    if not pieces:
        return [[_whole(caption)] for caption in run]
    return [[*pieces, Piece(text[position:], None, None)]]


def _unrolled(captions: Sequence[Caption]) -> Sequence[Caption]:
    """Without the text that each cue keeps from the one before, if that is the file's habit.

    In any other file, a line that comes twice was said twice.
    """
    shown = [cue._replace(lines=list(filter(_plain, cue.lines))) for cue in captions]
    pairs = [(earlier, later, _new_lines(earlier, later)) for earlier, later in pairwise(shown)]
    neighbours = [
        (later, new)
        for earlier, later, new in pairs
        if earlier.lines and later.lines and _continues(earlier, later)
    ]
    rolls = sum(
        bool(new) or (new == [] and _seconds(cue) < _HOLD_SECONDS) for cue, new in neighbours
    )
    is_timed = any(_TIMESTAMP.search(line) for caption in captions for line in caption.lines)
    if rolls < (1 if is_timed else 2) or rolls <= sum(new is None for _, new in neighbours):
        return captions

    def is_said_again(cue: Caption) -> bool:
        # Where words have times, a new line of several words has them too.
        lacks_times = is_timed and " " in cue.lines[-1] and not _TIMESTAMP.search(cue.lines[-1])
        return _seconds(cue) >= _CONTINUATION_SECONDS and not lacks_times

    return shown[:1] + [
        later if new is None or (not new and is_said_again(later)) else later._replace(lines=new)
        for _, later, new in pairs
    ]


def _new_lines(earlier: Caption, later: Caption) -> list[str] | None:
    """What `later` adds to the last lines of `earlier`; None if it does not begin with them."""
    old, new = (list(map(_plain, cue.lines)) for cue in (earlier, later))
    # Two equal lines after two equal lines are one kept, and one said again.
    most = len(new) - (len(new) > 1 and _seconds(later) >= _CONTINUATION_SECONDS)
    for count in range(min(len(old), len(new)), 0, -1):
        *whole, last = old[-count:]
        line, rest = later.lines[count - 1], later.lines[count:]
        if new[: count - 1] != whole or _TIMESTAMP.search(line):
            continue
        if new[count - 1] == last and count <= most:
            return rest
        # The line grows a word at a time.
        if line.startswith(f"{last} "):
            return [line[len(last) :].strip(), *rest]
    return None


def _one_at_a_time(captions: list[Caption]) -> list[Caption]:
    """YouTube's SRT shows each line until the next but one. Its words end when the next line's begin."""
    overlaps = [
        later.start is not None and (earlier.start or 0) < later.start < (earlier.end or 0)
        for earlier, later in pairwise(captions)
    ]
    has_voices = any(_SPEAKER.match(caption.lines[0]) for caption in captions)
    if has_voices or sum(overlaps) < max(2, 2 / 3 * len(overlaps)):
        return captions
    return [
        earlier._replace(end=later.start) if overlap else earlier
        for (earlier, later), overlap in zip(pairwise(captions), overlaps, strict=True)
    ] + captions[-1:]


def _plain(line: str) -> str:
    return _TAG.sub("", line).strip()


def _seconds(caption: Caption) -> float:
    return math.inf if caption.start is None or caption.end is None else caption.end - caption.start
