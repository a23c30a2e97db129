"""Text and JSON files."""

import json
from pathlib import Path
from typing import Any

from ..errors import FormatError
from . import StrPath
from .atomic import replacing


def read_text(path: StrPath, errors: str = "strict") -> str:
    """A UTF-8 file's text, without a byte-order mark and with every line ending as a newline."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise FormatError(f"{path}: not UTF-8 text; save it again as UTF-8")
    return text


def as_bytes(text: str) -> bytes:
    """UTF-8, with any byte of a file name that is not text written as an escape."""
    return text.encode(errors="backslashreplace")


def write_text(path: StrPath, text: str, mode: int = 0o666) -> None:
    """Write UTF-8 text, all or nothing."""
    with replacing(path, mode) as scratch:
        scratch.write_bytes(as_bytes(text))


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
