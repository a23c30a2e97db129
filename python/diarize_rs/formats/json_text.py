"""JSON as we write it: readable, quick, and safe to print."""

import json
import re
from typing import Any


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
