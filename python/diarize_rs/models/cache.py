"""What we derive from a model file, kept under that file's hash and the recipe's version."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from ..arrays import Tensors
from ..errors import ModelError, one_line
from ..files.archives import read_archive, write_archive
from ..files.atomic import replacing

CACHE_VARIABLE = "DIARIZE_RS_CACHE"


def cache_folder() -> Path:
    """`DIARIZE_RS_CACHE`, or else the platform's cache folder for this package."""
    folder = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("diarize-rs", False)
    return Path(folder).expanduser()


def file_hash(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def bundle_hash(path: Path) -> str:
    """A SHA-256 of all the files in a folder."""
    hashes = [file_hash(file) for file in sorted(path.rglob("*")) if file.is_file()]
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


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
            write_archive(output, arrays)
    return arrays


def without_links(bundle: Path) -> Path:
    """A folder itself if it holds only real files, and else a copy in the cache that does."""
    if not any(file.is_symlink() for file in bundle.rglob("*")):
        return bundle
    copy = derived_path(bundle_hash(bundle), "copy") / bundle.name
    if not copy.exists():
        copy_whole(bundle, copy)
    return copy


def copy_whole(source: Path, target: Path) -> None:
    """Copy a file or a folder, following links. It appears whole or not at all."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".incoming-", dir=target.parent) as scratch:
            source.copy(Path(scratch, target.name)).replace(target)
    except OSError as error:
        # Another process may have put the same folder there meanwhile.
        if not target.exists():
            raise ModelError(f"cannot save {target}: {one_line(error)}") from error
