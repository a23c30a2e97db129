"""The recent samples of a stream, addressed by their position in the whole stream."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats


class SampleBuffer:
    """Holds the samples from `start` up to `end`."""

    def __init__(self) -> None:
        self.start = 0
        self.end = 0
        self._blocks: list[Floats] = [np.empty(0, np.float32)]

    def append(self, samples: Floats) -> None:
        """Add samples that the caller will not change."""
        self._blocks.append(samples)
        self.end += len(samples)

    def read(self, start: int, end: int) -> Floats:
        """Those of the samples from `start` up to `end` that are held. Later calls leave it intact."""
        if len(self._blocks) > 1:
            self._blocks = [np.concatenate(self._blocks)]
        return self._blocks[0][max(start - self.start, 0) : max(end - self.start, 0)]

    def forget(self, before: int) -> None:
        """Let go of the samples before a position."""
        before = min(before, self.end)
        if before > self.start:
            self._blocks = [self.read(before, self.end)]
            self.start = before

    def advance(self, blocks: Iterator[Floats], start: int, end: int) -> None:
        """Hold the samples from `start` up to `end`, as far as the next of `blocks` reach."""
        while self.end < end and (block := next(blocks, None)) is not None:
            self.append(block)
            if self.end <= start:
                self.forget(start)
        self.forget(start)
