"""Segmenting batches of windows, each of which waits for the last window of the one before."""

import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

from diarize_rs.engines.clustering.framing import WindowBatch, WindowPlan
from diarize_rs.engines.clustering.windows import WindowRunner
from diarize_rs.runtimes.pool import Pool, TaskQueue


def test_a_batch_does_not_wait_for_one_that_was_dropped():
    pool, released, futures = Pool(1), threading.Event(), []
    pool.submit("blocker", lambda: released.wait(30))

    class Recorded(TaskQueue):
        def submit(self, work):
            futures.append(super().submit(work))
            return futures[-1]

    def segmenter(_):
        return lambda starts: np.zeros((len(starts), 589, 7), np.float32)

    runner = WindowRunner(segmenter, WindowPlan(16_000, stride=4), Recorded(pool, 8))
    batches = [WindowBatch([at], at * 16_000, np.zeros(160_000, np.float32)) for at in (0, 4)]
    assert list(runner.run(batches, final=False)) == []
    assert futures[0].cancel()
    released.set()
    with pytest.raises(CancelledError):
        futures[1].result(30)
