"""The threads that all of a pipeline's calls and streams share."""

import atexit
import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from .. import _core
from ..options import require_threads

# Each thread holds about 100 MB of activations, and beyond this many the decoder is the limit.
_MAX_DEFAULT_THREADS = 16
# Windows delivers Ctrl-C only between waits.
_WAKE_SECONDS = 0.1

# A runtime that is unloaded while it runs can crash, so Python waits for these tasks as it exits.
_running: set[Future[Any]] = set()
_exiting = threading.Event()


def default_threads() -> int:
    """The cores that affinity and any cgroup quota leave to this process."""
    return min(_core.available_threads(), _MAX_DEFAULT_THREADS)


class Pool:
    """A fixed number of threads, started on first use. Waiting callers get a task each in turn.

    The parallel loops of the core run on the pool of the task that reaches them, so any function
    of the core that has one must be called from a task. A task must not wait for a later task.
    """

    def __init__(self, threads: int | None = None) -> None:
        require_threads(threads)
        self.threads = threads or default_threads()
        # By process, since a fork copies no thread.
        self._schedulers: dict[int, _Scheduler] = {}

    def run[Result](self, work: Callable[[], Result], *, may_abandon: bool = False) -> Result:
        """`work()`, as one task. Ctrl-C ends the wait, and the task unless it has begun.

        `may_abandon` lets Python exit without waiting for it, which is safe for the core alone.
        """
        future = self.submit(object(), work, may_abandon)
        try:
            _wait(future)
        finally:
            future.cancel()
        return future.result()

    def submit[Result](
        self, caller: Hashable, work: Callable[[], Result], may_abandon: bool = False
    ) -> Future[Result]:
        """Queue a task. Those of one `caller` begin in order."""
        process = os.getpid()
        if process not in self._schedulers:
            self._schedulers.setdefault(process, _Scheduler(self.threads))
        future: Future[Result] = Future()
        # An `atexit` handler may still finish a stream, and waits for that itself.
        runs_at_exit = _exiting.is_set() and threading.current_thread() is threading.main_thread()
        self._schedulers[process].add(caller, _Task(work, future, may_abandon, runs_at_exit))
        return future


class TaskQueue[Result]:
    """Tasks of which up to `backlog` are under way, and whose results come back in order.

    Queues with the same `caller` share one turn on the pool.
    """

    def __init__(self, pool: Pool, backlog: int, caller: Hashable | None = None) -> None:
        self._pool, self._backlog, self._caller = pool, backlog, caller or object()
        self._futures: deque[Future[Result]] = deque()

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        """Queue a task."""
        self._futures.append(self._pool.submit(self._caller, work))
        return self._futures[-1]

    def results(self, *, drain: bool = False) -> Iterator[Result]:
        """The results that are next and ready, and those that must be waited for to make room."""
        futures = self._futures
        while futures and (drain or len(futures) > self._backlog or futures[0].done()):
            _wait(futures[0])
            yield futures.popleft().result()

    def cancel(self) -> None:
        """Drop the tasks that have not begun."""
        while self._futures:
            self._futures.pop().cancel()


class _Task(NamedTuple):
    work: Callable[[], Any]
    future: Future[Any]
    may_abandon: bool
    runs_at_exit: bool


class _Scheduler:
    """Round-robin among callers. A thread picks its task only once it is free to run it."""

    def __init__(self, threads: int) -> None:
        self._count = threads
        self._threads: _core.Threads | None = None
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, deque[_Task]] = {}

    def add(self, caller: Hashable, task: _Task) -> None:
        with self._lock:
            self._threads = self._threads or _core.Threads(self._count)
            # In this order, Ctrl-C between the two can leave no task without a thread to run it.
            self._threads.spawn(self._run_next)
            self._waiting.setdefault(caller, deque()).append(task)

    def _take_next(self) -> _Task | None:
        with self._lock:
            while self._waiting:
                caller = next(iter(self._waiting))
                tasks = self._waiting.pop(caller)
                if len(tasks) > 1:
                    self._waiting[caller] = tasks
                if tasks:
                    return tasks.popleft()
        return None

    def _run_next(self) -> None:
        task = self._take_next()
        if task is None or not task.future.set_running_or_notify_cancel():
            return
        if not task.may_abandon:
            _running.add(task.future)
        try:
            if _exiting.is_set() and not task.runs_at_exit:
                raise RuntimeError("no work can begin while Python exits")
            task.future.set_result(task.work())
        except BaseException as error:
            task.future.set_exception(error)
        finally:
            _running.discard(task.future)


def _wait(future: Future[Any]) -> None:
    while not future.done():
        wait([future], _WAKE_SECONDS)


@atexit.register
def _finish_running_tasks() -> None:
    _exiting.set()
    wait(_running.copy())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_running.clear)
