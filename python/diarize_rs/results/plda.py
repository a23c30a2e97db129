"""The PLDA that turns raw embeddings into the features that VBx clusters."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..arrays import Doubles, floats
from ..errors import ModelError, one_line
from ..files import StrPath
from ..files.archives import read_archive

_SAFETENSORS_KEYS = {
    "mean1": "xvector.mean1",
    "lda": "xvector.lda",
    "mean2": "xvector.mean2",
    "mu": "plda.mean",
    "tr": "plda.transform",
    "psi": "plda.phi",
}
_SAFETENSORS_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


class Plda:
    """community-1's PLDA, or one of the same form."""

    def __init__(self, core: _core.Plda) -> None:
        self._core = core

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, ArrayLike]) -> Plda:
        """From `mean1`, `lda`, `mean2`, `mu`, `tr` and `psi`, as the two `.npz` files name them."""
        try:
            return cls(
                _core.Plda(*(np.array(arrays[key], np.float64) for key in _SAFETENSORS_KEYS))
            )
        except (KeyError, TypeError) as error:
            raise ModelError(
                f"the PLDA lacks an array or has one of a wrong rank: {error}"
            ) from None

    @classmethod
    def from_files(cls, *paths: StrPath) -> Plda:
        """From `plda.npz` and `xvec_transform.npz`, or from one `.safetensors` file."""
        arrays: dict[str, ArrayLike] = {}
        for path in map(Path, paths):
            try:
                arrays |= (
                    _read_safetensors(path) if path.suffix == ".safetensors" else read_archive(path)
                )
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise ModelError(f"cannot read the PLDA in {path}: {one_line(error)}") from error
        return cls.from_arrays(arrays)

    @classmethod
    def load(cls, folder: StrPath) -> Plda:
        """From a model folder."""
        bundled = Path(folder, "plda.safetensors")
        if bundled.exists() and not Path(folder, "plda.npz").exists():
            return cls.from_files(bundled)
        return cls.from_files(Path(folder, "plda.npz"), Path(folder, "xvec_transform.npz"))

    @property
    def arrays(self) -> dict[str, Doubles]:
        """Copies of the six arrays."""
        return self._core.arrays()

    def project(self, embeddings: ArrayLike) -> Doubles:
        """The `[n, 128]` features of `[n, 256]` raw embeddings."""
        return self._core.project(floats(np.atleast_2d(embeddings)))

    def __reduce__(self) -> tuple[object, ...]:
        return Plda.from_arrays, (self.arrays,)


def _read_safetensors(path: Path) -> dict[str, ArrayLike]:
    """The file is the length of a JSON table, the table, and the arrays that it locates."""
    content = path.read_bytes()
    table_end = 8 + int.from_bytes(content[:8], "little")
    table, data = json.loads(content[8:table_end]), content[table_end:]
    arrays: dict[str, ArrayLike] = {}
    for name, key in _SAFETENSORS_KEYS.items():
        entry = table[key]
        start, end = entry["data_offsets"]
        values = np.frombuffer(data[start:end], _SAFETENSORS_TYPES[entry["dtype"]])
        arrays[name] = values.reshape(entry["shape"])
    return arrays
