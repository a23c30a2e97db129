"""The named sets of model files, and filling a model folder with them."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ..errors import ModelError, one_line
from ..options import require_choice
from . import apple, catalogue, nvidia
from .catalogue import ModelFile
from .store import download

SETS = catalogue.SETS | apple.SETS | nvidia.SETS


def files_of(names: Iterable[str]) -> list[ModelFile]:
    """The files of some sets, each once."""
    files: list[ModelFile] = []
    for name in names:
        require_choice("the set", name, tuple(SETS))
        files += SETS[name]
    return list(dict.fromkeys(files))


def install(model: ModelFile, folder: Path) -> Path:
    """Put a file or bundle into a model folder, whole or not at all. One that is there stays."""
    target = folder / model.name
    if target.exists():
        return target
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".incoming-", dir=folder) as scratch:
            copy = shutil.copytree if model.is_bundle else shutil.copyfile
            Path(copy(download(model), Path(scratch, model.name))).replace(target)
    except OSError as error:
        raise ModelError(f"cannot save {target}: {one_line(error)}") from error
    return target
