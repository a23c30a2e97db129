"""Reading and writing files safely, whatever their format."""

import os
from pathlib import Path

type StrPath = str | os.PathLike[str]


def stem(path: StrPath) -> str:
    """A file's name without its ending, read as UTF-8 whatever the locale."""
    return os.fsencode(Path(path).stem).decode(errors="surrogateescape")
