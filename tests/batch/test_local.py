"""How far the recordings of a local batch overlap, with a job that only reports its progress."""

import queue
import threading
from concurrent.futures import CancelledError
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from diarize_rs import Audio, OptionError
from diarize_rs.batch.local import run_locally
from helpers import RATE

TWO_THREADS = SimpleNamespace(load=lambda: None, threads=2)


def outcomes(work, lengths, progress=lambda _: None):
    """`work(number, progress)` stands in for diarizing a recording of so many seconds."""

    def run(_pipeline, path, progress, on_open):
        number = int(path.name)
        on_open(Audio(np.broadcast_to(np.float32(0), lengths[number] * RATE), RATE))
        return work(number, progress)

    paths = [Path(str(number)) for number in range(len(lengths))]
    found = run_locally(TWO_THREADS, SimpleNamespace(run=run), paths, progress)
    return [outcome for _, outcome in found]


def test_clips_run_four_at_a_time_and_come_back_in_order():
    together, running, counts = threading.Barrier(4, timeout=30), set(), []

    def work(number, _):
        running.add(number)
        together.wait()
        counts.append(len(running))
        running.remove(number)
        return number

    assert outcomes(work, [9] * 12) == list(range(12))
    assert max(counts) == 4


def test_a_long_recording_runs_alone_until_it_is_nearly_done():
    next_began, is_half_seen = threading.Event(), threading.Event()

    def work(number, progress):
        if number == 1:
            return next_began.set()
        progress(0.5)
        was_alone = is_half_seen.wait(30) and not next_began.is_set()
        progress(0.99)
        return was_alone, next_began.wait(30)

    found = outcomes(work, [3600, 3600], lambda done: done == 0.5 and is_half_seen.set())
    assert found[0] == (True, True)


def test_an_error_that_ends_the_batch_stops_the_other_recordings():
    next_began, ends = threading.Event(), queue.Queue()

    def work(number, progress):
        if number == 0:
            next_began.wait(30)
            raise OptionError("no such option")
        next_began.set()
        try:
            while True:
                progress(0.1)
        except CancelledError:
            ends.put(number)

    with pytest.raises(OptionError, match="no such option"):
        outcomes(work, [9, 9])
    assert ends.get(timeout=30) == 1
