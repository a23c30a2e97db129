"""A batch on this machine. Recordings overlap just enough to keep every core at work."""

import math
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextvars import copy_context
from functools import partial
from pathlib import Path

from .._core import SAMPLE_RATE
from ..audio import Audio
from ..pipeline import Pipeline, Progress
from .job import Done, Job

# With less of a recording left than this for each thread, some of them would soon be idle.
_SECONDS_FOR_A_THREAD = 30
# A clip has one task at a time, and none while it is decoded or written.
_RECORDINGS_FOR_A_THREAD = 2
_PROGRESS_SECONDS = 0.1


def run_locally(
    pipeline: Pipeline, job: Job, paths: Sequence[Path], progress: Progress
) -> Iterator[tuple[Path, Done | str]]:
    """Each recording's outcome, in order. `progress` is told the fraction done of the next one."""
    # A model that cannot be had would fail every recording alike, so it ends the run instead.
    pipeline.load()
    waiting, running, changed = deque(paths), deque[_Run](), threading.Event()
    try:
        while waiting or running:
            changed.clear()
            if running and running[0].outcome.done():
                run = running.popleft()
                yield run.path, run.outcome.result()
            elif waiting and _has_room(running, pipeline.threads):
                running.append(_Run(pipeline, job, waiting.popleft(), changed))
            else:
                progress(running[0].fraction)
                changed.wait(_PROGRESS_SECONDS)
    finally:
        for run in running:
            run.is_stopped = True


def _has_room(running: Sequence[_Run], threads: int) -> bool:
    seconds_left = sum(run.seconds_left for run in running)
    is_few = len(running) < _RECORDINGS_FOR_A_THREAD * threads
    return is_few and seconds_left < _SECONDS_FOR_A_THREAD * threads


class _Run:
    """One recording, called from a thread of its own. It sets `changed` when it opens and ends."""

    def __init__(self, pipeline: Pipeline, job: Job, path: Path, changed: threading.Event) -> None:
        self.path, self.outcome = path, Future[Done | str]()
        self.fraction, self.is_stopped = 0.0, False
        self._seconds, self._changed = math.inf, changed
        # As a daemon, it does not make Ctrl-C wait for a clustering.
        work = partial(self._run, pipeline, job)
        threading.Thread(target=work, daemon=True, context=copy_context()).start()

    @property
    def seconds_left(self) -> float:
        """Of audio. It is infinite while the length is unknown."""
        is_done = self.outcome.done() or self.fraction == 1
        return 0.0 if is_done else self._seconds * (1 - self.fraction)

    def _run(self, pipeline: Pipeline, job: Job) -> None:
        try:
            outcome = job.run(pipeline, self.path, progress=self._advance, on_open=self._measure)
            self.outcome.set_result(outcome)
        except BaseException as error:
            self.outcome.set_exception(error)
        self._changed.set()

    def _measure(self, audio: Audio) -> None:
        self._seconds = (audio.expected_samples() or math.inf) / SAMPLE_RATE
        self._changed.set()

    def _advance(self, fraction: float) -> None:
        if self.is_stopped:
            raise CancelledError
        self.fraction = fraction
