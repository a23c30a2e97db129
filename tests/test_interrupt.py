"""Ctrl-C during a wait. `interrupt_main` wakes no lock, which is how Windows delivers it."""

import _thread
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from diarize_rs.engines.tasks import TaskQueue
from diarize_rs.interrupt import interruptibly


def through_a_queue(work, pool):
    tasks = TaskQueue(pool, 0)
    tasks.submit(work)
    list(tasks.results())


@pytest.mark.parametrize("wait_for", [lambda work, _: interruptibly(work), through_a_queue])
def test_ctrl_c_ends_a_wait_before_the_work_is_done(wait_for):
    released, timed_out = threading.Event(), threading.Event()

    def work():
        threading.Timer(0.2, _thread.interrupt_main).start()
        if not released.wait(30):
            timed_out.set()

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyboardInterrupt):
            wait_for(work, pool)
        released.set()
    signal.signal(signal.SIGINT, handler)
    assert not timed_out.is_set()
