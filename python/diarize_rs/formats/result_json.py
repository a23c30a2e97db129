"""Our own JSON form of a result."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .. import _core
from ..errors import FormatError
from ..files import StrPath, stem
from ..files.text import read_json, require_version
from ..results.diarization import Diarization
from ..results.turn import LATEST, NOBODY, NumberedTurn, Turn, checked, keep_names, numbered
from .json_text import dumps

VERSION = 1
# The speech that shaping dropped, and the pauses that it filled.
_SHAPING_KEYS = ("left_out", "filled")


def write_result_json(result: Diarization, embeddings: bool = False) -> str:
    """The text of `to_document`."""
    return dumps(to_document(result, embeddings))


def to_document(result: Diarization, embeddings: bool) -> dict[str, Any]:
    """A result as JSON's values."""
    document: dict[str, Any] = {
        "version": VERSION,
        "name": result.name,
        "duration": result.duration,
    }
    if result.recording_duration is not None:
        document["recording_duration"] = result.recording_duration
    if result.heard is not None:
        document["heard"] = dict(zip(("start", "end"), result.heard, strict=True))
    document["num_speakers"] = len(result.speakers)
    document["segments"] = list(map(segment, result.turns))
    if unshaped := result.unshaped_turns:
        changes = _difference(unshaped, result), _difference(result, unshaped)
        for key, turns in zip(_SHAPING_KEYS, changes, strict=True):
            if turns:
                document[key] = list(map(span, turns))
    if result.exclusive_turns is not None and result.has_overlap:
        document["exclusive_segments"] = list(map(segment, result.exclusive_turns))
    if embeddings and result.embeddings is not None:
        document["embedder"] = result.embedder
        document["embeddings"] = {who: row.tolist() for who, row in result.centroids().items()}
    return document


def read_result_json(path: StrPath) -> dict[str, Diarization]:
    """The one recording in a file, by its name."""
    document = read_json(path)
    try:
        version = document.get("version", VERSION)
        result = _from_document(document, stem(path))
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise FormatError(f"{path} is not a diarization result: {problem}") from None
    require_version(path, version, VERSION)
    return {result.name: result}


def segment(turn: Turn) -> dict[str, Any]:
    """A turn as an object."""
    fields = {
        "start": turn.start,
        "end": turn.end,
        "duration": round(turn.duration, 6),
        "speaker": turn.speaker,
    }
    return fields if turn.confidence is None else fields | {"confidence": turn.confidence}


def span(turn: Turn) -> dict[str, Any]:
    """A turn as a brief object, whose speaker may be nobody."""
    return {"start": turn.start, "end": turn.end, "speaker": turn.speaker or None}


def spans_of(spans: Iterable[dict[str, Any]]) -> list[Turn]:
    """The inverse of `span`, for each of some objects."""
    turns = [
        Turn(float(s["start"]), float(s["end"]), str(s.get("speaker") or NOBODY)) for s in spans
    ]
    if not all(0 <= turn.start < turn.end <= LATEST for turn in turns):
        raise ValueError("a span needs 0 <= start < end")
    return turns


def turns_of(segments: Iterable[dict[str, Any]]) -> list[Turn]:
    """The inverse of `segment`, for each of some objects."""
    return [
        Turn(item["start"], item["end"], str(item["speaker"]), item.get("confidence"))
        for item in segments
    ]


def _from_document(document: dict[str, Any], name: str) -> Diarization:
    heard = document.get("heard")
    result = Diarization(
        tuple(turns_of(document["segments"])),
        duration=document.get("duration", 0.0),
        name=str(document.get("name") or name),
        heard=heard and (heard["start"], heard["end"]),
        recording_duration=document.get("recording_duration"),
        embedder=document.get("embedder"),
    )
    derived: dict[str, Any] = {}
    left_out, filled = (spans_of(document.get(key, ())) for key in _SHAPING_KEYS)
    if left_out or filled:
        spoken = [*result, *keep_names(left_out, result.speakers)]
        derived["unshaped_turns"] = _difference(spoken, filled)
    # Somebody may have edited the segments, and then what was derived from them no longer holds.
    exclusive = tuple(turns_of(document.get("exclusive_segments", ())))
    if _is_exclusive_form(exclusive, result):
        derived["exclusive_turns"] = exclusive
    result = replace(result, **derived) if derived else result
    centroids = document.get("embeddings", {})
    if centroids and centroids.keys() >= {*result.speakers}:
        result = result.with_centroids(centroids)
    return result


def _is_exclusive_form(turns: tuple[Turn, ...], result: Diarization) -> bool:
    """Whether some turns give all of a result's speech to one of its speakers at a time."""
    speakers = list(dict.fromkeys([*result.speakers, *(turn.speaker for turn in turns)]))
    own, other = numbered(result.turns, speakers), numbered(checked(turns), speakers)
    both = sorted(own + other, key=lambda turn: turn[0])
    adds_nothing = _same_length(_core.merge_gaps(own, 0), _core.merge_gaps(both, 0))
    return adds_nothing and _same_length(_core.exclusive(own), other)


def _same_length(one: list[NumberedTurn], other: list[NumberedTurn]) -> bool:
    seconds = [sum(end - start for start, end, *_ in turns) for turns in (one, other)]
    return math.isclose(*seconds, abs_tol=1e-3)


def _difference(turns: Iterable[Turn], others: Iterable[Turn]) -> tuple[Turn, ...]:
    """Each speaker's speech in `turns` that they do not have in `others`."""
    spans: dict[str, list[NumberedTurn]] = {}
    for side, own in enumerate((turns, others)):
        for start, end, who, _ in own:
            spans.setdefault(who, []).append((start, end, side, None))
    remaining = (
        Turn(start, end, who)
        for who, both in spans.items()
        for start, end, side, _ in _core.merge_gaps(_core.solo(sorted(both)), 0)
        # Rounding a turn to milliseconds changes nothing.
        if side == 0 and end - start > 0.001
    )
    return tuple(sorted(remaining, key=lambda turn: turn.start))
