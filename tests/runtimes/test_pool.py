"""The pool's order, limits and ends. Tasks are held by events, so nothing depends on timing."""

import _thread
import os
import signal
import subprocess
import sys
import threading

import pytest

from diarize_rs.runtimes.pool import Pool, TaskQueue


def occupied(pool):
    """Holds the pool's one thread until the event that it returns is set."""
    begun, released = threading.Event(), threading.Event()
    pool.submit("blocker", lambda: begun.set() or released.wait(30))
    assert begun.wait(30)
    return released


def test_callers_get_a_task_each_in_turn():
    pool, order = Pool(1), []
    released = occupied(pool)
    names = ["a1", "a2", "a3", "a4", "b1", "b2", "c1"]
    futures = [pool.submit(name[0], lambda name=name: order.append(name)) for name in names]
    released.set()
    for future in futures:
        future.result(30)
    assert order == ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]


def test_all_its_threads_work_at_once_and_no_others():
    pool, together = Pool(3), threading.Barrier(3, timeout=30)

    def work():
        together.wait()
        return threading.get_native_id()

    futures = [pool.submit(caller, work) for caller in range(12)]
    assert len({future.result(30) for future in futures}) == 3


def test_results_come_in_order_and_an_error_reaches_its_caller_alone():
    tasks = TaskQueue(Pool(2), 8)
    for number in (4, 2, 0, 1):
        tasks.submit(lambda number=number: 4 // number)
    results = tasks.results(drain=True)
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert list(tasks.results(drain=True)) == [4]


def test_cancelled_tasks_never_run():
    pool, ran = Pool(1), []
    released, tasks = occupied(pool), TaskQueue(pool, 8)
    tasks.submit(lambda: ran.append("cancelled"))
    tasks.cancel()
    released.set()
    pool.run(lambda: ran.append("next"))
    assert ran == ["next"]


def through_a_queue(pool, work):
    tasks = TaskQueue(pool, 0)
    tasks.submit(work)
    list(tasks.results())


@pytest.mark.parametrize("wait_for", [Pool.run, through_a_queue])
def test_ctrl_c_ends_a_wait_before_the_work_is_done(wait_for):
    """`interrupt_main` wakes no lock, which is how Windows delivers Ctrl-C."""
    released, timed_out = threading.Event(), threading.Event()

    def work():
        threading.Timer(0.2, _thread.interrupt_main).start()
        if not released.wait(30):
            timed_out.set()

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        wait_for(Pool(1), work)
    released.set()
    signal.signal(signal.SIGINT, handler)
    assert not timed_out.is_set()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_threads_of_its_own():
    pool = Pool(1)
    released = occupied(pool)
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(pool.run(lambda: 7))
    released.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


@pytest.mark.parametrize(("may_abandon", "printed"), [(False, "done"), (True, "")])
def test_python_exits_once_a_running_task_is_done_or_may_be_abandoned(may_abandon, printed):
    code = f"""
import threading
from diarize_rs.runtimes.pool import Pool, _exiting
pool, begun = Pool(1), threading.Event()
ends = threading.Event() if {may_abandon} else _exiting
pool.submit(0, lambda: begun.set() or ends.wait() and print("done"), {may_abandon})
pool.submit(0, lambda: print("too late"))
begun.wait()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, printed, "")
