"""Keeping Ctrl-C alive during a long native call."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


def interruptibly(work: Callable[[], Result], stop: Callable[[], None] | None = None) -> Result:
    """`work()`, in a thread of its own. On Ctrl-C it is told to `stop`, or else left to end unseen."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="diarize-rs", daemon=True).start()
    try:
        return outcome.result()
    finally:
        if stop and not outcome.done():
            stop()
            outcome.exception()
