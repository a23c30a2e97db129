"""Keeping Ctrl-C alive during a long native call or a wait."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

_WAKE_SECONDS = 0.1


def result_of[Result](future: Future[Result]) -> Result:
    """`future.result()`, in short waits, since Windows delivers Ctrl-C only between them."""
    while not future.done():
        wait([future], _WAKE_SECONDS)
    return future.result()


def interruptibly[Result](
    work: Callable[[], Result], stop: Callable[[], None] | None = None
) -> Result:
    """`work()`, in a thread of its own. On Ctrl-C it is told to `stop`, or else left to end unseen."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="diarize-rs", daemon=True).start()
    try:
        return result_of(outcome)
    finally:
        if stop and not outcome.done():
            stop()
            outcome.exception()
