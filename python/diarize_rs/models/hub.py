"""Model files in the Hugging Face hub's own cache, and downloading those that it lacks."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import ModelError, one_line
from .cache import CACHE_VARIABLE, file_hash
from .catalogue import ModelFile

FOLDER_VARIABLE = "DIARIZE_RS_MODELS"


def hub_cache() -> Path:
    """`hub` within `DIARIZE_RS_CACHE` if that is set, and else the cache of all the hub's clients."""
    from huggingface_hub import constants

    own = os.environ.get(CACHE_VARIABLE)
    return Path(own, "hub").expanduser() if own else Path(constants.HF_HUB_CACHE)


def cached(model: ModelFile) -> Path | None:
    """The file or bundle, if the cache has all of it and any published hash matches.

    This reads the cache's documented layout, since the client takes 0.2 s to import.
    """
    path = _snapshot_path(model)
    if not path.exists() or _unfinished_mark(model).exists():
        return None
    return path if model.sha256 is None or file_hash(path) == model.sha256 else None


def fetch(models: Sequence[ModelFile]) -> list[Path]:
    """Each file or bundle in the cache. On a terminal, the hub's client shows a download's progress.

    Raises:
        ModelError: Naming all of those that could not be had.
    """
    if missing := [model for model in models if not cached(model)]:
        _download_all(missing)
    return [_snapshot_path(model) for model in models]


def _download_all(models: Sequence[ModelFile]) -> None:
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise ModelError(
            f"HF_HUB_OFFLINE is set, and {hub_cache()} lacks {', '.join(map(_named, models))}; "
            f"run `diarize-rs models download` with a network, or {_folder_advice(models)}"
        )
    # The client reads its variable once, and the application may have imported it already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    causes: dict[ModelFile, str] = {}
    for position, model in enumerate(models):
        try:
            _download(model)
        except ModelError as error:
            causes[model] = str(error)
        except Exception as error:
            origin = error.__cause__ or error
            response = getattr(origin, "response", None)
            if response is None:
                # With no connection or no disk, each other file would wait for the same failure.
                causes |= dict.fromkeys(models[position:], one_line(origin))
                break
            causes[model] = f"HTTP {response.status_code}"
    if causes:
        raise ModelError(_failure(causes, constants.ENDPOINT))


def _download(model: ModelFile) -> None:
    from huggingface_hub import hf_hub_download, list_repo_files

    repo, revision = model.repo.name, model.repo.revision
    # The models are ungated, so a token from `hf auth login` has no reason to travel.
    token = os.environ.get("HF_TOKEN", "").strip() or False
    if not model.is_bundle:
        _discard(model)
        hf_hub_download(repo, model.path, revision=revision, cache_dir=hub_cache(), token=token)
        if not cached(model):
            _discard(model)
            raise ModelError("its SHA-256 is not the published one")
        return
    listing = list_repo_files(repo, revision=revision, token=token)
    members = [path for path in listing if path.startswith(f"{model.path}/")]
    if not members:
        raise ModelError("the repository has no such bundle")
    mark = _unfinished_mark(model)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    for member in members:
        hf_hub_download(repo, member, revision=revision, cache_dir=hub_cache(), token=token)
    mark.unlink(missing_ok=True)


def _discard(model: ModelFile) -> None:
    """Remove a damaged file and the blob behind it, which the client would link to again."""
    path = _snapshot_path(model)
    if path.exists() and not cached(model):
        path.resolve().unlink(missing_ok=True)
        path.unlink(missing_ok=True)


def _repo_folder(model: ModelFile) -> Path:
    return hub_cache() / f"models--{model.repo.name.replace('/', '--')}"


def _snapshot_path(model: ModelFile) -> Path:
    return _repo_folder(model) / "snapshots" / model.repo.revision / model.path


def _unfinished_mark(model: ModelFile) -> Path:
    """Exists while a bundle is partly there, since its files arrive one at a time."""
    return _repo_folder(model) / f"{model.name}.unfinished"


def _failure(causes: dict[ModelFile, str], endpoint: str) -> str:
    by_cause: dict[str, list[str]] = {}
    for model, cause in causes.items():
        by_cause.setdefault(cause, []).append(_named(model))
    missing = "; ".join(f"{', '.join(names)} ({cause})" for cause, names in by_cause.items())
    message = (
        f"cannot download from {endpoint}: {missing}. Check the network, HF_ENDPOINT and HF_TOKEN "
        f"and try again, or {_folder_advice(list(causes))}"
    )
    # An endpoint may carry a user name and a password.
    return re.sub(r"(?<=://)[^/\s]*@", "", message)


def _named(model: ModelFile) -> str:
    return f"{model.repo.name}/{model.path}"


def _folder_advice(models: Sequence[ModelFile]) -> str:
    return (
        f"put {', '.join(model.name for model in models)} in a folder with the other models, and "
        f"name it with --models, models= or {FOLDER_VARIABLE}"
    )
