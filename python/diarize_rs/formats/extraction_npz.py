"""A saved extraction: a NumPy archive with a header of JSON."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from .. import _core
from ..arrays import Tensors
from ..errors import DiarizeError, FormatError, one_line
from ..files import StrPath
from ..files.archives import read_archive, write_archive
from ..files.atomic import replacing
from ..files.text import require_version
from ..results.extraction import Extraction
from ..results.origin import Origin
from ..results.plda import Plda

VERSION = 1
# The name of an array that only a saved extraction has.
SIGNATURE = b"window_index.npy"
_SHORT_WINDOW_PARTS = ("probe_cells", "probe_seconds", "probe_embeddings", "probe_fine_embeddings")
# More than the largest extraction that passes the size limits.
_MAX_STORED_BYTES = 1 << 30


def write_extraction(extraction: Extraction, path: StrPath) -> None:
    """Write the archive, all or nothing, for its owner alone."""
    with replacing(path, 0o600) as scratch, scratch.open("wb") as file:
        write_archive(file, to_arrays(extraction))


def read_extraction(path: StrPath) -> Extraction:
    """Read an archive, and put its parts through the checks."""
    try:
        arrays = read_archive(Path(path), _MAX_STORED_BYTES)
        require_version(path, json.loads(str(arrays["header"]))["version"], VERSION)
        return from_arrays(arrays)
    except DiarizeError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
        problem = f"is not a saved extraction, or is damaged: {one_line(error)}"
        raise FormatError(f"{path} {problem}") from None


def to_arrays(extraction: Extraction) -> Tensors:
    """The members of the archive."""
    origin = asdict(extraction.origin)
    header = {
        "version": VERSION,
        "duration": extraction.duration,
        "grids": extraction._core.grids(),
        "part": {key: origin.pop(key) for key in ("stops_early", "recording_duration")},
        "origin": origin,
    }
    return {
        "header": np.array(json.dumps(header)),
        "window_index": extraction.window_index,
        "activity": extraction._core.activity().reshape(len(extraction.window_index), -1),
        "embeddings": extraction.embeddings,
        **dict(zip(_SHORT_WINDOW_PARTS, extraction._core.short_windows() or (), strict=False)),
        **{f"plda_{name}": array for name, array in extraction.plda.arrays.items()},
    }


def from_arrays(arrays: Tensors) -> Extraction:
    """The inverse of `to_arrays`."""
    header = json.loads(str(arrays["header"]))
    windows, frames = arrays["activity"].shape
    arrays = {"probe_fine_embeddings": np.empty(0, np.float16)} | arrays
    parts = {
        "windows": windows,
        "frames": frames,
        "segmentations": arrays["activity"].ravel(),
        "embeddings": arrays["embeddings"].ravel(),
        "count": None,
        "window_index": arrays["window_index"].tolist(),
        "window_grid": tuple(header["grids"][0]),
        "frame_grid": tuple(header["grids"][1]),
        "duration": header["duration"],
        "short_windows": tuple(arrays[name] for name in _SHORT_WINDOW_PARTS)
        if "probe_cells" in arrays
        else None,
    }
    plda = Plda.from_arrays({name.removeprefix("plda_"): array for name, array in arrays.items()})
    origin = Origin(**header["origin"], **header.get("part", {}))
    return Extraction(_core.Extraction(parts, plda._core), origin)
