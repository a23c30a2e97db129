"""Work that runs side by side and comes back in order."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager

from ..interrupt import result_of


@contextmanager
def workers(threads: int) -> Iterator[Executor]:
    """A pool that drops its waiting work when the block ends, as it must on Ctrl-C."""
    pool = ThreadPoolExecutor(threads, "diarize-rs")
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


class TaskQueue[Result]:
    """Keeps up to `backlog` tasks under way. With no executor, each runs at once."""

    def __init__(self, executor: Executor | None, backlog: int) -> None:
        self._executor = executor
        self._backlog = backlog
        self._futures: deque[Future[Result]] = deque()

    def submit(self, task: Callable[[], Result]) -> None:
        """Start a task."""
        if self._executor:
            self._futures.append(self._executor.submit(task))
        else:
            self._futures.append(Future())
            self._futures[-1].set_result(task())

    def results(self, *, drain: bool = False) -> Iterator[Result]:
        """The results that are next and ready, and those that must be waited for to make room."""
        futures = self._futures
        while futures and (drain or len(futures) > self._backlog or futures[0].done()):
            yield result_of(futures.popleft())
