"""Running the segmenter on batches of windows, and on one more wherever two disagree."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ... import _core
from ..._core import WINDOW_SAMPLES
from ...arrays import Floats, SlotSets
from ...networks.segmentation.network import Segmenter, Windows
from ...runtimes.pool import TaskQueue
from .framing import WindowBatch, WindowPlan, halfway

# Neighbours that contradict each other for longer than this get a window between them.
_DISAGREEMENT_SECONDS = 0.25


class Window(NamedTuple):
    """A segmented window. `samples` is padded to full length."""

    grid_index: int
    first_sample: int
    samples: Floats
    scores: Floats
    sets: SlotSets


class WindowRunner:
    """Takes batches in order, and gives their windows back segmented, in order."""

    def __init__(
        self, segmenter: Segmenter, plan: WindowPlan, tasks: TaskQueue[list[Window]]
    ) -> None:
        self._segmenter, self._plan, self._tasks = segmenter, plan, tasks
        self._last_window: Future[Window] | None = None

    def run(self, batches: Iterable[WindowBatch], *, final: bool) -> Iterator[Window]:
        """Start each batch, and give the windows that are done; all, if `final`."""
        for batch in batches:
            previous, last = self._last_window, Future[Window]()
            task = self._tasks.submit(partial(self._run_batch, batch, previous, last))
            # If the task fails or is dropped, the next one must not wait for its window for ever.
            task.add_done_callback(partial(_cancel, last))
            self._last_window = last
            for windows in self._tasks.results():
                yield from windows
        for windows in self._tasks.results(drain=final):
            yield from windows

    def _run_batch(
        self, batch: WindowBatch, previous: Future[Window] | None, last: Future[Window]
    ) -> list[Window]:
        """One task. It publishes its `last` window early, since the next task compares with it."""
        segment = self._segmenter(batch.samples)
        windows = self._segment(segment, batch, batch.indices)
        last.set_result(windows[-1])
        if self._plan.stride == 1:
            return windows
        neighbours = pairwise([previous.result(), *windows] if previous else windows)
        extra = [halfway(a.grid_index, b.grid_index) for a, b in neighbours if _disagree(a, b)]
        if extra:
            windows += self._segment(segment, batch, extra)
        return sorted(windows, key=lambda window: window.grid_index)

    def _segment(self, segment: Windows, batch: WindowBatch, indices: list[int]) -> list[Window]:
        starts = [self._plan.first_sample(index) - batch.first_sample for index in indices]
        return [
            Window(
                index,
                batch.first_sample + start,
                batch.samples[start : start + WINDOW_SAMPLES],
                scores,
                _core.decode_powerset(scores),
            )
            for index, start, scores in zip(indices, starts, segment(starts), strict=True)
        ]


def _cancel(window: Future[Window], _task: object) -> None:
    window.cancel()


def _disagree(earlier: Window, later: Window) -> bool:
    offset = later.first_sample - earlier.first_sample
    has_room = later.grid_index - earlier.grid_index > 1
    return has_room and _core.disagreement(earlier.sets, later.sets, offset) > _DISAGREEMENT_SECONDS
