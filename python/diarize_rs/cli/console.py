"""Results go to standard output; progress and messages go to standard error."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..errors import OptionError, printable
from ..files.guard import STANDARD_OUTPUT, Guard
from ..files.text import as_bytes, write_text


def say(message: str) -> None:
    """Tell the user something, on one line that no name in it can break out of."""
    print(printable(message), file=sys.stderr)


def show_log(asked: bool) -> bool:
    """If `asked`, have the package tell its stages and choices on standard error."""
    log = logging.getLogger("diarize_rs")
    if asked and not log.handlers:
        log.addHandler(_LogToConsole())
        log.setLevel(logging.INFO)
    return asked


class _LogToConsole(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def declare_files(
    reads: Iterable[Path | int | None],
    *writes: Path | None,
    binary: Mapping[Path, bytes] | None = None,
) -> None:
    """Fail now, rather than after the work, if an output cannot or should not be written.

    Args:
        reads: All that the command reads.
        writes: Where it writes text; None or `-` is standard output.
        binary: The other files that it writes, each with bytes that mark such a file as ours.
    """
    guard = Guard(reads)
    files = [(path, None) for path in writes if path and not _is_standard_output(path)]
    if len(files) < len(writes):
        guard.claim(STANDARD_OUTPUT)
    for path, signature in [*files, *(binary or {}).items()]:
        if str(path) == "-":
            raise OptionError("only text can go to standard output; name a file")
        if path.is_dir() or not path.parent.is_dir():
            raise OSError(
                f"{path}: cannot be written, since it is a folder or its folder does not exist"
            )
        guard.claim_replaceable(path, signature)


def emit(text: str, path: Path | None = None) -> None:
    """Write UTF-8 to a file, all or nothing, or else to standard output."""
    if path and not _is_standard_output(path):
        write_text(path, text)
        return
    try:
        # Unbuffered, a write may take only some of the bytes, and only the next one fails.
        unwritten = memoryview(as_bytes(text))
        while unwritten:
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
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
    task = bar.add_task(escape(printable(label)), total=1)

    def show(done: float) -> None:
        bar.update(task, completed=done)
        bar.start()

    try:
        yield show
    finally:
        bar.stop()


def _is_standard_output(path: Path) -> bool:
    return str(path) == "-" or (path.exists() and os.path.samestat(path.stat(), os.fstat(1)))
