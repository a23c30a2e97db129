"""Choosing the segmenter's windows, and running them as the samples arrive."""

from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .. import _core
from .._core import SAMPLE_RATE, WINDOW_SAMPLES
from ..arrays import Floats, SlotSets
from ..audio import SampleBuffer
from ..networks.segmenter import Segmenter, Windows
from .tasks import TaskQueue

# A recording up to this long gets closer windows: it has little evidence, and costs little.
_SHORT_SAMPLES = 45 * SAMPLE_RATE
_SHORT_STRIDE = 2
# Neighbours that contradict each other for longer than this get a window between them.
_DISAGREEMENT_SECONDS = 0.25


@dataclass(frozen=True)
class WindowPlan:
    """Which places of the window grid to run.

    Attributes:
        step: Samples from one place to the next.
        stride: Places from one window to the next, where neighbours agree.
        batch: Such windows in one task.
        lead: Places before the start of the audio, for a stream that cannot wait for ten seconds.
        pad_with_zeros: As pyannote does. Otherwise with the mean, which a DC offset cannot upset.
    """

    step: int
    stride: int = 1
    batch: int = 4
    lead: int = 0
    pad_with_zeros: bool = False

    def first_sample(self, index: int) -> int:
        """Where the window at a place of the grid begins."""
        return (index - self.lead) * self.step


class Window(NamedTuple):
    """A segmented window. `samples` is padded to full length."""

    place: int
    first_sample: int
    samples: Floats
    scores: Floats
    sets: SlotSets


class WindowRunner:
    """Turns the samples in `buffer` into segmented windows, in order."""

    def __init__(
        self,
        segmenter: Segmenter,
        plan: WindowPlan,
        buffer: SampleBuffer,
        tasks: TaskQueue[list[Window]],
    ) -> None:
        self._segmenter, self._plan, self._buffer, self._tasks = segmenter, plan, buffer, tasks
        self._last_place: int | None = None
        self._last_window: Future[Window] | None = None

    @property
    def needed_from(self) -> int:
        """The first sample that a window still to be started may need."""
        return self._plan.first_sample(self._last_place or 0)

    def ready(self, *, final: bool = False) -> Iterator[Window]:
        """Start what the samples allow, and give the windows that are done; all, if `final`."""
        while places := self._next_places(final):
            self._submit(places)
            yield from (window for batch in self._tasks.results() for window in batch)
        yield from (window for batch in self._tasks.results(drain=final) for window in batch)

    def _next_places(self, final: bool) -> list[int]:
        plan, samples = self._plan, self._buffer.end
        is_short = plan.stride > 1 and samples <= _SHORT_SAMPLES
        stride = min(plan.stride, _SHORT_STRIDE) if is_short else plan.stride
        first = 0 if self._last_place is None else self._last_place + stride
        places = [first + stride * count for count in range(plan.batch)]
        if not final:
            complete = plan.first_sample(places[-1]) + WINDOW_SAMPLES <= samples
            return places if complete and not is_short else []
        last = _core.window_count(samples + plan.lead * plan.step, plan.step) - 1
        return [] if self._last_place == last else sorted({min(place, last) for place in places})

    def _submit(self, places: list[int]) -> None:
        plan = self._plan
        earliest = places[0]
        if self._last_place is not None and earliest - self._last_place > 1:
            earliest = _between(self._last_place, earliest)
        start, end = plan.first_sample(earliest), plan.first_sample(places[-1]) + WINDOW_SAMPLES
        samples = self._buffer.read(start, end)
        if len(samples) < end - start:
            before = max(-start, 0)
            filler = 0 if plan.pad_with_zeros or not len(samples) else samples.mean()
            samples = np.pad(
                samples, (before, end - start - before - len(samples)), constant_values=filler
            )
        previous, self._last_window, self._last_place = self._last_window, Future(), places[-1]
        self._tasks.submit(partial(self._run, samples, start, places, previous, self._last_window))

    def _run(
        self,
        samples: Floats,
        origin: int,
        places: list[int],
        previous: Future[Window] | None,
        last: Future[Window],
    ) -> list[Window]:
        """One task. It publishes its `last` window early, since the next task compares with it."""
        try:
            segment = partial(self._segment, self._segmenter(samples), samples, origin)
            windows = segment(places)
        except BaseException as error:
            last.set_exception(error)
            raise
        last.set_result(windows[-1])
        neighbours = (
            [previous.result(), *windows] if previous and self._plan.stride > 1 else windows
        )
        extra = [_between(a.place, b.place) for a, b in pairwise(neighbours) if _disagree(a, b)]
        return (
            sorted(windows + segment(extra), key=lambda window: window.place) if extra else windows
        )

    def _segment(
        self, run: Windows, samples: Floats, origin: int, places: list[int]
    ) -> list[Window]:
        starts = [self._plan.first_sample(place) - origin for place in places]
        return [
            Window(
                place,
                origin + start,
                samples[start : start + WINDOW_SAMPLES],
                scores,
                _core.decode_powerset(scores),
            )
            for place, start, scores in zip(places, starts, run(starts), strict=True)
        ]


def _between(earlier: int, later: int) -> int:
    return (earlier + later + 1) // 2


def _disagree(earlier: Window, later: Window) -> bool:
    offset = later.first_sample - earlier.first_sample
    has_room = later.place - earlier.place > 1
    return has_room and _core.disagreement(earlier.sets, later.sets, offset) > _DISAGREEMENT_SECONDS
