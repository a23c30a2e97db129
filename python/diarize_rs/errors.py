"""The exceptions and warnings of the package. Every message is one line, meant for the user."""

import re
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

# What a terminal would obey: control characters, and those that reverse the direction of a line.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class DiarizeError(Exception):
    """The base of every error that this package raises on purpose."""

    def __str__(self) -> str:
        return printable(super().__str__())


class AudioError(DiarizeError, ValueError):
    """The audio is missing, empty, undecodable or not finite."""


class OptionError(DiarizeError, ValueError):
    """An option is out of range, contradicts another, or does not apply to the engine."""


class FormatError(DiarizeError, ValueError):
    """A file is not what its format requires."""


class LimitError(DiarizeError, ValueError):
    """The input is past a documented size limit."""


class ModelError(DiarizeError, RuntimeError):
    """A model cannot be fetched, loaded or run."""


class ExtractionError(DiarizeError, ValueError):
    """The parts of an extraction fail the check numbered `check`."""

    def __init__(self, message: str, check: int) -> None:
        super().__init__(message, check)
        self.check = check

    def __str__(self) -> str:
        return f"check {self.check}: {self.args[0]}"


class DiarizeWarning(UserWarning):
    """The result is valid, but is not all that was asked for."""


def warn(message: str) -> None:
    """Issue a `DiarizeWarning` that points at the first caller outside this package."""
    package, frame, level = str(Path(__file__).parent), sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), DiarizeWarning, stacklevel=level)


def printable(text: str) -> str:
    """Text for a terminal, with each control character written out, as in `\\x1b`."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def one_line(error: BaseException) -> str:
    """An error of any origin as one line."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).split()) or type(error).__name__


def listed(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    shown = [repr(name) for name in names]
    if len(shown) > 8:
        shown[8:] = ["..."]
    return ", ".join(shown) or "none"
