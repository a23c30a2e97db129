"""The recent samples of a stream, addressed by their position in the whole stream."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ..arrays import Floats


class SampleBuffer:
    """Holds the samples from `start` up to `end`."""

    def __init__(self) -> None:
        self.start = 0
        self.end = 0
        self._blocks: deque[Floats] = deque()

    def append(self, samples: Floats) -> None:
        """Add samples that the caller will not change."""
        self._blocks.append(samples)
        self.end += len(samples)

    def read(self, start: int, end: int) -> Floats:
        """A copy of those of the samples from `start` up to `end` that are held."""
        parts, position = [np.empty(0, np.float32)], self.start
        for block in self._blocks:
            if position >= end:
                break
            parts.append(block[max(start - position, 0) : end - position])
            position += len(block)
        return np.concatenate(parts)

    def forget(self, before: int) -> None:
        """Let go of the samples before a position."""
        while self._blocks and self.start < before:
            block = self._blocks.popleft()
            dropped = min(before - self.start, len(block))
            if dropped < len(block):
                self._blocks.appendleft(block[dropped:])
            self.start += dropped

    def advance(self, blocks: Iterator[Floats], start: int, end: int) -> None:
        """Hold the samples from `start` up to `end`, as far as the next of `blocks` reach."""
        while self.end < end and (block := next(blocks, None)) is not None:
            self.append(block)
            if self.end <= start:
                self.forget(start)
        self.forget(start)
