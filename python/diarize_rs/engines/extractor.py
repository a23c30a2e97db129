"""The one state machine that files and live audio are pushed through."""

from collections.abc import Iterator

from .._core import EmbeddedWindow
from ..arrays import Floats
from ..audio import SampleBuffer
from .pooling import Pooling
from .windows import WindowRunner


class Extractor:
    """Samples in, embedded windows out. Both stages read `buffer`, which keeps only what they need."""

    def __init__(self, buffer: SampleBuffer, windows: WindowRunner, pooling: Pooling) -> None:
        self._buffer, self._windows, self._pooling = buffer, windows, pooling

    @property
    def samples(self) -> int:
        """How many have been pushed."""
        return self._buffer.end

    def push(self, samples: Floats) -> Iterator[EmbeddedWindow]:
        """The windows that are done after some more samples."""
        self._buffer.append(samples)
        yield from self._advance(final=False)
        yield from self._pooling.ready()
        self._buffer.forget(min(self._windows.needed_from, self._pooling.needed_from))

    def finish(self) -> Iterator[EmbeddedWindow]:
        """All the other windows."""
        yield from self._advance(final=True)
        yield from self._pooling.ready(final=True)

    def _advance(self, final: bool) -> Iterator[EmbeddedWindow]:
        for window in self._windows.ready(final=final):
            self._pooling.add(window)
            yield from self._pooling.ready()
