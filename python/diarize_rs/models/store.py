"""Finding a model file: in the user's folder if there is one, and else on the hub."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import ModelError
from ..files import StrPath
from . import hub
from .catalogue import ModelFile


class ModelStore:
    """With a folder, from the argument or the environment, it never touches the network."""

    def __init__(self, folder: StrPath | None = None) -> None:
        folder = folder or os.environ.get(hub.FOLDER_VARIABLE)
        self.folder = Path(folder).expanduser().absolute() if folder else None
        if self.folder and not self.folder.is_dir():
            raise ModelError(f"the model folder {self.folder} does not exist")
        self._expected: dict[ModelFile, None] = {}

    def expect(self, models: Iterable[ModelFile]) -> None:
        """Name files that will be needed, to be fetched or reported with the first that is missing."""
        self._expected |= dict.fromkeys(models)

    def files(self) -> list[Path]:
        """Every file in the user's folder, with those inside a model that is a folder itself."""
        entries = sorted(self.folder.iterdir()) if self.folder else []
        bundles = [entry for entry in entries if entry.suffix in (".mlmodelc", ".mlpackage")]
        within = [path for bundle in bundles for path in sorted(bundle.rglob("*"))]
        return [path for path in (*entries, *within) if path.is_file()]

    def local(self, model: ModelFile) -> Path | None:
        """The file, if it is on this machine already."""
        if self.folder is None:
            return hub.cached(model)
        path = self.folder / model.name
        return path if path.exists() else None

    def may_have(self, models: Iterable[ModelFile]) -> bool:
        """Whether the user's folder has all the files, or else the hub may be asked for them."""
        return self.folder is None or all(map(self.local, models))

    def path(self, model: ModelFile) -> Path:
        """The file, downloaded first if need be."""
        return self.paths([model])[0]

    def paths(self, models: Sequence[ModelFile]) -> list[Path]:
        """The files, downloaded first if need be."""
        found = [path for path in map(self.local, models) if path]
        if len(found) == len(models):
            return found
        needed = list(dict.fromkeys([*models, *self._expected]))
        if self.folder is None:
            return hub.fetch(needed)[: len(models)]
        missing = ", ".join(model.name for model in needed if not self.local(model))
        raise ModelError(
            f"{self.folder} has no {missing}; `diarize-rs models download` can add what is missing"
        )
