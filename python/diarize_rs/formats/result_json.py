"""Our own JSON form of a result."""

import json
from collections.abc import Iterable
from typing import Any

from ..errors import FormatError
from ..files import StrPath, read_text
from ..turn import Turn

VERSION = 1


def read_json(path: StrPath) -> Any:
    """Any JSON file's content."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise FormatError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except FormatError:
        raise
    except (RecursionError, ValueError):
        raise FormatError(
            f"{path}: the JSON is nested too deeply, or has too long a number"
        ) from None


def require_version(path: StrPath, version: object, known: int) -> None:
    """Refuse a file from a later release."""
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

    return (
        "{\n"
        + ",\n".join(f"  {encode(key)}: {value(content)}" for key, content in document.items())
        + "\n}\n"
    )
