"""What the benchmarks share: the labelled data, timing, and the environment of the peers."""

import os
import subprocess
import sys
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
COMMAND = [sys.executable, "-m", "diarize_rs"]

os.environ.setdefault("DIARIZE_RS_MODELS", str(SHARED / "models"))
os.environ |= {"PYANNOTE_METRICS_ENABLED": "0", "ORT_DISABLE_TELEMETRY": "1"}


def recordings(folder):
    """The audio files in a folder of recordings and their RTTM files."""
    return sorted(path for path in Path(folder).iterdir() if path.suffix != ".rttm")


def timed(work, repeats=1):
    """The least seconds that `work` takes, and its result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def run_command(*arguments, stdin=None):
    """The seconds, the CPU seconds and the peak megabytes of one `diarize-rs` process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdin=stdin, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"diarize-rs {arguments} failed")
    return (
        time.perf_counter() - began,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
    )


def run_peer(python, script, *arguments):
    """Run one of `benches/peers` in the peers' own environment, and return its last line."""
    command = [python, Path(__file__).parent / "peers" / script, *map(str, arguments)]
    return subprocess.check_output(command, text=True).splitlines()[-1]
