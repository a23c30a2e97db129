"""The array types that cross module boundaries, and archives of them."""

import io
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
# One byte a frame, with one bit for each of a window's three slots.
type SlotSets = NDArray[np.uint8]
type Tensors = dict[str, NDArray[Any]]


def floats(values: ArrayLike) -> Floats:
    """`values` as the contiguous float32 array that the core borrows."""
    return np.require(values, np.float32, ["C", "A"])


def write_archive(file: BinaryIO, arrays: Tensors) -> None:
    """Write an `.npz` file. Before NumPy 2.2, `allow_pickle` would be stored as one more array."""
    np.savez(file, **cast(dict[str, Any], arrays))


def read_archive(path: Path, max_bytes: int = 1 << 31) -> Tensors:
    """The arrays of an `.npz` file. `numpy.load` alone would not verify their checksums.

    Raises:
        ValueError: If the file is damaged in any way, or unpacks to more than `max_bytes`.
    """
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise ValueError("it unpacks to more than the size limits allow")
            return {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        except Exception as error:
            raise ValueError(error) from error
