"""The named sets of model files, and filling a model folder with them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..options import require_choice
from . import apple, catalogue, hub, nvidia
from .cache import copy_whole
from .catalogue import ModelFile

SETS = catalogue.SETS | apple.SETS | nvidia.SETS


def files_of(names: Iterable[str]) -> list[ModelFile]:
    """The files of some sets, each once."""
    files: list[ModelFile] = []
    for name in names:
        require_choice("the set", name, tuple(SETS))
        files += SETS[name]
    return list(dict.fromkeys(files))


def install(models: Sequence[ModelFile], folder: Path) -> list[Path]:
    """Put files and bundles into a model folder. One that is there stays."""
    missing = [model for model in models if not (folder / model.name).exists()]
    for model, source in zip(missing, hub.fetch(missing), strict=True):
        copy_whole(source, folder / model.name)
    return [folder / model.name for model in models]
