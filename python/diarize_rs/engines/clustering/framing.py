"""Cutting audio into the segmenter's windows as its samples arrive."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._core import SAMPLE_RATE, WINDOW_SAMPLES
from ...arrays import Floats
from ...audio import SampleBuffer

# A recording up to this long gets closer windows: it has little evidence, and costs little.
_SHORT_SAMPLES = 45 * SAMPLE_RATE
_SHORT_STRIDE = 2


@dataclass(frozen=True)
class WindowPlan:
    """Which windows of the grid to run.

    Attributes:
        step: Samples from one window of the grid to the next.
        stride: Every so many windows are run, where neighbours agree.
        batch: Such windows in one `WindowBatch`.
        lead: Windows that begin before the audio, for a stream that cannot wait for ten seconds.
        pad_with_zeros: As pyannote does. Otherwise with the mean, which a DC offset cannot upset.
    """

    step: int
    stride: int = 1
    batch: int = 4
    lead: int = 0
    pad_with_zeros: bool = False

    def first_sample(self, index: int) -> int:
        """Where a window of the grid begins."""
        return (index - self.lead) * self.step


class WindowBatch(NamedTuple):
    """Some windows of the grid, and the padded samples that they cover from `first_sample` on.

    Where windows were skipped since the last batch, the samples cover the one `halfway` too.
    """

    indices: list[int]
    first_sample: int
    samples: Floats


class Framer:
    """Turns the samples in `buffer` into batches of windows, in order."""

    def __init__(self, plan: WindowPlan, buffer: SampleBuffer) -> None:
        self._plan, self._buffer = plan, buffer
        self._last_index: int | None = None

    @property
    def needed_from(self) -> int:
        """The first sample that a batch still to come may need."""
        return self._plan.first_sample(self._last_index or 0)

    def ready(self, *, final: bool = False) -> Iterator[WindowBatch]:
        """The batches whose samples are all there; all the rest, if `final`."""
        while indices := self._next_indices(final):
            earliest = indices[0]
            if self._last_index is not None:
                earliest = halfway(self._last_index, earliest)
            start = self._plan.first_sample(earliest)
            samples = self._padded(start, self._plan.first_sample(indices[-1]) + WINDOW_SAMPLES)
            self._last_index = indices[-1]
            yield WindowBatch(indices, start, samples)

    def _next_indices(self, final: bool) -> list[int]:
        plan, samples = self._plan, self._buffer.end
        is_short = plan.stride > 1 and samples <= _SHORT_SAMPLES
        stride = min(plan.stride, _SHORT_STRIDE) if is_short else plan.stride
        first = 0 if self._last_index is None else self._last_index + stride
        indices = [first + stride * count for count in range(plan.batch)]
        if not final:
            is_complete = plan.first_sample(indices[-1]) + WINDOW_SAMPLES <= samples
            return indices if is_complete and not is_short else []
        last = _core.window_count(samples + plan.lead * plan.step, plan.step) - 1
        if self._last_index == last:
            return []
        return sorted({min(index, last) for index in indices})

    def _padded(self, start: int, end: int) -> Floats:
        samples = self._buffer.read(start, end)
        missing, before = end - start - len(samples), max(-start, 0)
        if not missing:
            return samples
        filler = 0 if self._plan.pad_with_zeros or not len(samples) else samples.mean()
        return np.pad(samples, (before, missing - before), constant_values=filler)


def frame(
    blocks: Iterable[Floats], plan: WindowPlan, buffer: SampleBuffer
) -> Iterator[WindowBatch]:
    """Every batch of a recording, whose samples pass through `buffer`."""
    framer = Framer(plan, buffer)
    for block in blocks:
        buffer.append(block)
        yield from framer.ready()
        buffer.forget(framer.needed_from)
    yield from framer.ready(final=True)


def within_limits(
    blocks: Iterable[Floats], step: int, expected_samples: int | None
) -> Iterator[Floats]:
    """`blocks`, unchanged. It raises as soon as it knows that they would make too many windows."""
    _core.check_geometry(expected_samples or 1, step, 0)
    samples = 0
    for block in blocks:
        _core.check_geometry(samples + len(block), step, samples)
        samples += len(block)
        yield block


def halfway(earlier: int, later: int) -> int:
    """The window between two others; the later, if they are neighbours."""
    return (earlier + later + 1) // 2
