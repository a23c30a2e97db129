"""The threads and memory of one pipeline with `threads=2` and many callers. It needs Linux.

    python benches/callers.py [--callers N] [--seconds S] [--engine NAME]

Each caller diarizes the same recording. Halfway through, one more sends a clip of 10 s.
"""

import argparse
import json
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from common import DATA
from diarize_rs import Audio, Pipeline

RECORDING = DATA / "simulated/broadcast08.opus"


def measure(engine, callers, seconds):
    process, peak, halfway, done = psutil.Process(), [0], threading.Event(), threading.Event()
    pipeline = Pipeline.from_pretrained(engine, threads=2)

    def watch():
        while not done.wait(0.002):
            peak[0] = max(peak[0], process.num_threads())

    def call(_):
        pipeline(
            Audio(RECORDING, end=seconds), progress=lambda share: share > 0.3 and halfway.set()
        )

    threading.Thread(target=watch).start()
    with ThreadPoolExecutor(callers) as pool:
        # The callers' own threads are started first, so as not to count them.
        started = threading.Barrier(callers)
        list(pool.map(lambda _: started.wait(), range(callers)))
        others, began = process.num_threads(), time.perf_counter()
        calls = pool.map(call, range(callers))
        halfway.wait(600)
        asked = time.perf_counter()
        pipeline(Audio(RECORDING, end=10))
        short_seconds = time.perf_counter() - asked
        list(calls)
        elapsed = time.perf_counter() - began
        done.set()
    return {
        "threads": peak[0] - others,
        "peak MB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6),
        "x real time": round(callers * seconds / elapsed, 1),
        "seconds for the clip": round(short_seconds, 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--callers", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=240)
    parser.add_argument("--engine", default="community1")
    flags = parser.parse_args()
    print(json.dumps(measure(flags.engine, flags.callers, flags.seconds)))
