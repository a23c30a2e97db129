"""Finding a model file: in the user's folder if there is one, and else on the hub."""

import os
from pathlib import Path

from ..errors import ModelError, one_line
from ..files import StrPath
from .cache import cache_folder, file_hash
from .catalogue import ModelFile

FOLDER_VARIABLE = "DIARIZE_RS_MODELS"


class ModelStore:
    """With a folder, from the argument or the environment, it never touches the network."""

    def __init__(self, folder: StrPath | None = None) -> None:
        folder = folder or os.environ.get(FOLDER_VARIABLE)
        self.folder = Path(folder).expanduser().absolute() if folder else None
        if self.folder and not self.folder.is_dir():
            raise ModelError(f"the model folder {self.folder} does not exist")

    def local(self, model: ModelFile) -> Path | None:
        """The file, if it is on this machine already."""
        path = self.folder / model.name if self.folder else _downloaded(model)
        return path if path.exists() else None

    def path(self, model: ModelFile) -> Path:
        """The file, downloaded first if need be."""
        if path := self.local(model):
            return path
        if self.folder:
            raise ModelError(
                f"{self.folder} has no {model.name}; `diarize-rs models download` can add it"
            )
        return download(model)


def _downloaded(model: ModelFile) -> Path:
    return (
        cache_folder()
        / "models"
        / f"{model.repo.name.replace('/', '--')}-{model.repo.revision[:12]}"
        / model.path
    )


def download(model: ModelFile) -> Path:
    """Fetch a file or bundle into the cache, as real files that appear whole or not at all."""
    target = _downloaded(model)
    try:
        from filelock import FileLock

        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                _fetch(model, target.with_name(f"{target.name}.incoming")).replace(target)
    except Exception as error:
        cause = one_line(error.__cause__ or error)
        raise ModelError(
            f"cannot download {model.path} from huggingface.co/{model.repo.name} ({cause}); "
            f"save it as {model.name} in a folder, and name that with --models, models= or {FOLDER_VARIABLE}"
        ) from error
    return target


def _fetch(model: ModelFile, scratch: Path) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, snapshot_download

    repo, revision = model.repo.name, model.repo.revision
    if model.is_bundle:
        snapshot_download(
            repo,
            revision=revision,
            allow_patterns=f"{model.path}/*",
            local_dir=scratch,
            token=False,
        )
    else:
        hf_hub_download(repo, model.path, revision=revision, local_dir=scratch, token=False)
    fetched = scratch / model.path
    if model.sha256 and file_hash(fetched) != model.sha256:
        fetched.unlink()
        raise ModelError("its SHA-256 is not the published one")
    return fetched
