"""What we derive from a model file, kept under that file's hash and the recipe's version."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from ..arrays import Tensors, read_archive
from ..files import replacing


def cache_folder() -> Path:
    """`DIARIZE_RS_CACHE`, or else the platform's cache folder for this package."""
    return Path(
        os.environ.get("DIARIZE_RS_CACHE") or platformdirs.user_cache_dir("diarize-rs", False)
    )


def file_hash(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derived_path(source_hash: str, recipe: str) -> Path:
    """Where the outcome of `recipe`, a name with a version, is kept."""
    return cache_folder() / "derived" / f"{source_hash[:24]}-{recipe}"


def derived(source_hash: str, recipe: str, make: Callable[[], Tensors]) -> Tensors:
    """The arrays that `make` gives, from the cache if they are there and pass their checksums.

    The cache only saves time: if it is damaged or cannot be written, the arrays are made again.
    """
    path = derived_path(source_hash, f"{recipe}.npz")
    with suppress(OSError, ValueError):
        return read_archive(path)
    arrays = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch, scratch.open("wb") as output:
            np.savez(output, allow_pickle=False, **arrays)
    return arrays
