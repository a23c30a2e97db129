"""Results go to standard output; progress and messages go to standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import OptionError
from ..files import as_bytes, write_text


def say(message: str) -> None:
    """Tell the user something."""
    print(message, file=sys.stderr)


def check_destination(path: Path | None, *inputs: Path | None) -> None:
    """Fail now, rather than after the work, if a file cannot or should not be written."""
    if path is None or str(path) == "-":
        return
    if path.is_file() and any(
        source and source.exists() and path.samefile(source) for source in inputs
    ):
        raise OptionError(f"{path} is an input, and would be overwritten")
    if path.is_dir() or not path.parent.is_dir():
        raise OSError(
            f"{path}: cannot be written, since it is a folder or its folder does not exist"
        )


def emit(text: str, path: Path | None = None) -> None:
    """Write UTF-8 to a file, all or nothing, or else to standard output."""
    if path and not _is_standard_output(path):
        write_text(path, text)
        return
    try:
        sys.stdout.buffer.write(as_bytes(text))
        sys.stdout.buffer.flush()
    except OSError:
        # What is still buffered would fail again, noisily, as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """A callback that draws a bar, if standard error is a terminal.

    The bar appears at the first call, so it does not hide the progress of a model's download.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(escape(label), total=1)

    def show(done: float) -> None:
        bar.update(task, completed=done)
        bar.start()

    try:
        yield show
    finally:
        bar.stop()


def _is_standard_output(path: Path) -> bool:
    return str(path) == "-" or (path.exists() and os.path.samestat(path.stat(), os.fstat(1)))
