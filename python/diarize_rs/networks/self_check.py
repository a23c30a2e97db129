"""CoreML's results differ by chip and system, so each model is tried before it is trusted."""

import hashlib
import logging
import math
import platform
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Tensors
from ..errors import ModelError
from ..models.cache import bundle_hash, derived, without_links
from ..options import Units
from ..runtimes import Model
from ..runtimes.coreml import CoreMLModel
from ..settings import default_threads

type Work = Callable[[], object]

_TIMINGS = 3


class Reference(NamedTuple):
    """What a probe should give. `identity` names the weights that `run` computes it from."""

    identity: str
    run: Callable[[], Floats]


def checked_loader(
    path: Path,
    units: Units,
    probe: Callable[[Model], Floats],
    tolerance: float,
    reference: Reference | None = None,
) -> Callable[[], Model]:
    """Fail unless a bundle agrees with the CPU on these units and this system; else give its loader.

    A verdict that is remembered costs no import of coremltools, which may bring PyTorch with it.

    Args:
        path: The bundle.
        units: Where it is to run.
        probe: Runs a model on a fixed signal. It is called only until there is a verdict.
        tolerance: The largest `relative_error` to accept.
        reference: By default, the probe of the same bundle on CoreML's CPU.
    """
    load = cache(lambda on: CoreMLModel(without_links(path), on))
    identity, expected = reference or ("itself", lambda: probe(load("cpu")))

    def compare() -> float:
        announce(f"CoreML is compiling and checking {path.name} on '{units}'")
        return relative_error(probe(load(units)), expected())

    error = _remembered("error", f"{bundle_hash(path)} {units} {identity}", compare)
    if error > tolerance:
        fault = (
            f"is {error:.0%} off the CPU's" if error < math.inf else "is not finite or misshapen"
        )
        raise ModelError(
            f"{path.name} fails CoreML's self-check on compute units '{units}': its output {fault}"
        )
    return partial(load, units)


def require_speed(
    subject: str, load_on_coreml: Callable[[], Work], load_on_cpu: Callable[[], Work]
) -> None:
    """Fail if CoreML does the work named `subject` more slowly than all the CPU's cores do."""

    def measure() -> float:
        return seconds(load_on_coreml()) / seconds(load_on_cpu(), default_threads())

    ratio = _remembered("speed", subject, measure)
    if ratio > 1:
        raise ModelError(f"CoreML takes {ratio:.1f} times as long as the CPU here")


def announce(work: str) -> None:
    """Explain a wait, at a level that reaches standard error when logging is not set up."""
    logging.getLogger("diarize_rs").warning("%s; this happens once, and can take minutes", work)


def relative_error(found: Floats, expected: Floats) -> float:
    """The length of the difference over that of `expected`; infinite if they cannot be compared."""
    if found.shape != expected.shape or not np.isfinite(np.stack([found, expected])).all():
        return math.inf
    exact = expected.astype(np.float64)
    return float(np.linalg.norm(found - exact) / (np.linalg.norm(exact) + 1e-30))


def seconds(work: Work, threads: int = 1) -> float:
    """The least time that a call costs, when `threads` of them run at once."""

    def one_round() -> float:
        start = time.perf_counter()
        list(pool.map(lambda _: work(), range(threads)))
        return time.perf_counter() - start

    with ThreadPoolExecutor(threads) as pool:
        return min(one_round() for _ in range(_TIMINGS)) / threads


def _remembered(quantity: str, subject: str, measure: Callable[[], float]) -> float:
    def record() -> Tensors:
        return {quantity: np.array(measure())}

    # `version` holds the kernel's build and the chip's family, which `mac_ver` leaves out.
    key = f"{subject} {platform.mac_ver()[0]} {platform.version()}"
    stored = derived(hashlib.sha256(key.encode()).hexdigest(), f"verdict-{quantity}-1", record)
    return float(stored[quantity])
