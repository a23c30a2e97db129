"""The `diarize-rs` command. Heavy modules are imported inside the commands, to keep `--help` quick."""

import os
import sys
import warnings
from typing import Annotated

import typer

from ..errors import DiarizeError, DiarizeWarning, OptionError, one_line
from . import bench, convert, extract, models, run, score, stream, voices
from .console import say
from .flags import Verbose
from .groups import with_groups

app = typer.Typer(
    help="Who spoke when, on this machine.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    run.run,
    stream.stream,
    convert.convert,
    extract.extract,
    extract.cluster,
    score.score,
    bench.bench,
):
    app.command()(with_groups(command))
app.add_typer(voices.app, name="voices")
app.add_typer(models.app, name="models")


def _print_version(asked: bool) -> None:
    if asked:
        from .._core import __version__

        typer.echo(f"diarize-rs {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
    verbose: Verbose = False,
) -> None:
    pass


def main() -> None:
    """Run the command. Exit with 0 when done, 1 if an input failed, and 2 for wrong usage."""
    # NumPy's BLAS is never used, and its idle threads would spin against ours at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.simplefilter("always", DiarizeWarning)
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    try:
        app(prog_name="diarize-rs")
    except (DiarizeError, OSError, MemoryError) as error:
        say(f"error: {one_line(error)}")
        sys.exit(2 if isinstance(error, OptionError) else 1)
