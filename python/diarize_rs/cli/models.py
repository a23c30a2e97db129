"""`diarize-rs models`: list, download and check the models."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import printable
from .console import emit

app = typer.Typer()

Folder = Annotated[
    Path | None,
    typer.Option("--models", metavar="DIR", help="A folder of models, instead of the hub."),
]
_PACKAGES = ("diarize-rs", "numpy", "onnxruntime", "coremltools", "mlx")


@app.callback(invoke_without_command=True)
def models(context: typer.Context, folder: Folder = None) -> None:
    """List the models, or download or check them."""
    context.obj = folder
    if context.invoked_subcommand:
        return
    from ..models.sets import SETS
    from ..models.store import ModelStore

    store = ModelStore(folder)
    for name, files in SETS.items():
        _print(name)
        for file in files:
            state = "present" if store.local(file) else "missing"
            _print(f"  {file.name:<32} {state}  {file.repo.name} ({file.repo.licence})")


@app.command()
def download(
    context: typer.Context,
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            envvar="DIARIZE_RS_MODELS",
            help="A model folder to fill; files already in it are kept. By default, the cache.",
        ),
    ] = None,
    sets: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME",
            show_default="community1",
            help="A set that `diarize-rs models` lists. May be repeated.",
        ),
    ] = None,
) -> None:
    """Fetch models for use without a network, and print where each one is."""
    from ..models import hub
    from ..models.sets import files_of, install

    folder = folder or context.obj
    files = files_of(sets or ["community1"])
    for path in install(files, folder.expanduser()) if folder else hub.fetch(files):
        _print(printable(str(path)))


@app.command()
def check(
    context: typer.Context,
    folder: Folder = None,
    backends: Annotated[
        list[str] | None,
        typer.Option(
            "--backend",
            metavar="NAME",
            show_default="all that suit this machine",
            help="A backend to check. May be repeated.",
        ),
    ] = None,
) -> None:
    """Print each backend's agreement with ONNX Runtime and its speed, for a bug report."""
    import platform
    from importlib.metadata import distributions
    from typing import cast

    from ..errors import ModelError
    from ..networks.comparison import compare_backends, usable_backends
    from ..options import Backend, LoadOptions, require_choice
    from ..runtimes.pool import default_threads

    for backend in backends or ():
        require_choice("backend", backend, Backend)
    options = LoadOptions(models=folder or context.obj)
    rows = compare_backends(options, cast(list[Backend], backends) or usable_backends())
    _print(f"{platform.platform()}, {default_threads()} threads")
    versions = {name: found.version for name in _PACKAGES for found in distributions(name=name)}
    _print(", ".join(map(" ".join, ({"Python": platform.python_version()} | versions).items())))
    _print(f"\n{'network':<10} {'backend':<19} {'error':>8} {'ms/window':>10}  verdict")
    faults = 0
    for network, backend, error, seconds, fault in rows:
        figures = f"{error:8.1e} {seconds * 1000:10.0f}" if seconds else f"{'-':>8} {'-':>10}"
        _print(f"{network:<10} {backend:<19} {figures}  {fault or 'ok'}")
        faults += fault is not None
    if faults:
        raise ModelError(f"{faults} of the checks failed")


def _print(line: str) -> None:
    emit(f"{line}\n")
