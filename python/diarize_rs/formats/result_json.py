"""Our own JSON form of a result."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ..errors import FormatError
from ..files import StrPath, read_text
from ..turn import LATEST, NOBODY, Turn

VERSION = 1


def read_json(path: StrPath, errors: str = "strict") -> Any:
    """Any JSON file's content. `errors` is as for `open`."""
    try:
        return json.loads(read_text(path, errors))
    except json.JSONDecodeError as error:
        raise FormatError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except FormatError:
        raise
    except RecursionError, ValueError:
        raise FormatError(
            f"{path}: the JSON is nested too deeply, or has too long a number"
        ) from None


def require_version(path: StrPath, version: object, known: int) -> None:
    """Refuse a file from a later release."""
    if not isinstance(version, int | float):
        raise FormatError(f"{path}: the format version must be a number, not {version!r:.40}")
    if version != known:
        raise FormatError(
            f"{path} has format version {version!r}; this release reads {known}, so upgrade diarize-rs"
        )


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


def dumps(document: dict[str, Any]) -> str:
    """JSON with each item of a list on a line of its own, which is both readable and quick."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

    def value(content: Any) -> str:
        if isinstance(content, list) and content and isinstance(content[0], dict | list):
            return "[\n    " + ",\n    ".join(map(encode, content)) + "\n  ]"
        return encode(content)

    members = ",\n".join(f"  {encode(key)}: {value(content)}" for key, content in document.items())
    return _without_controls(f"{{\n{members}\n}}\n")


def indented(document: dict[str, Any]) -> str:
    """JSON with every value on a line of its own."""
    return _without_controls(json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def _without_controls(text: str) -> str:
    """JSON allows the 8-bit control characters as they are, but a terminal would obey them."""
    return (
        text if text.isascii() else re.sub(r"[\x80-\x9f]", lambda c: json.dumps(c[0])[1:-1], text)
    )
