"""Archives of NumPy arrays."""

import io
import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..arrays import Tensors


def write_archive(file: BinaryIO, arrays: Tensors) -> None:
    """Write an `.npz` file."""
    np.savez(file, allow_pickle=False, **arrays)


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
