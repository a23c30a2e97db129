"""The one self-check. A faster variant of a network is used only if it agrees with a plain one.

Both run on the built-in clip, never on the user's audio, and the verdict is kept in the cache.
"""

import hashlib
import logging
import math
import platform
from collections.abc import Callable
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

_log = logging.getLogger(__name__)

# The relative error that is allowed to weights exported by others: a cosine of 0.98.
EXPORT_TOLERANCE = 0.2


class Reference(NamedTuple):
    """What a probe should give. `identity` names the weights that `run` computes it from."""

    identity: str
    run: Callable[[], Floats]


def relative_error(found: Floats, expected: Floats) -> float:
    """The length of the difference over that of `expected`."""
    exact = expected.astype(np.float64)
    return float(np.linalg.norm(found - exact) / (np.linalg.norm(exact) + 1e-30))


def cosine_distance(found: Floats, expected: Floats) -> float:
    """One less the mean cosine between matching rows."""
    lengths = np.linalg.norm(found, axis=-1) * np.linalg.norm(expected, axis=-1)
    return 1 - float(np.mean((found * expected).sum(axis=-1) / (lengths + 1e-30)))


def drift(found: Floats, expected: Floats) -> float:
    """The probability that has moved, as a share of all the speech: a soft error rate."""
    return float(np.abs(found - expected).sum()) / max(float(expected.sum()), 1)


def error_of(
    found: Floats, expected: Floats, measure: Callable[[Floats, Floats], float] = relative_error
) -> float:
    """`measure` of two outputs, or infinity if they cannot be compared."""
    is_comparable = found.shape == expected.shape and np.isfinite(np.stack([found, expected])).all()
    return measure(found, expected) if is_comparable else math.inf


def verify(
    failure: str,
    variant: str,
    probe: Callable[[], Floats],
    reference: Reference,
    tolerance: float,
    measure: Callable[[Floats, Floats], float] = relative_error,
) -> None:
    """Raise a `ModelError` that begins with `failure`, unless `probe` agrees with `reference`.

    `variant` names all that the probe's output depends on. Neither runs once there is a verdict.
    """

    def compare() -> Tensors:
        return {"error": np.array(error_of(probe(), reference.run(), measure))}

    key = hashlib.sha256(
        f"{variant} {reference.identity} {platform.machine()}".encode()
    ).hexdigest()
    error = float(derived(key, "verdict-1", compare)["error"])
    _log.debug("%s has an error of %.2g, and is allowed %.2g", variant, error, tolerance)
    if error == math.inf:
        raise ModelError(f"{failure}: its output is not finite or misshapen")
    if error > tolerance:
        raise ModelError(f"{failure}: its output is {error:.0%} off")


def verified_bundle(
    path: Path,
    units: Units,
    probe: Callable[[Model], Floats],
    tolerance: float,
    reference: Reference | None = None,
) -> Callable[[], Model]:
    """The loader of a CoreML bundle that passes `verify` on these units and this system.

    A verdict that is remembered costs no import of coremltools, which may bring PyTorch with it.
    The default `reference` is the same bundle on CoreML's CPU.
    """
    load = cache(lambda on: CoreMLModel(without_links(path), on))

    def run() -> Floats:
        announce(f"CoreML is compiling and checking {path.name} on '{units}'")
        return probe(load(units))

    # `version` holds the kernel's build and the chip's family, which `mac_ver` leaves out.
    system = f"{platform.mac_ver()[0]} {platform.version()}"
    verify(
        f"{path.name} fails CoreML's self-check on compute units '{units}'",
        f"{bundle_hash(path)} on {units}, {system}",
        run,
        reference or Reference("itself", lambda: probe(load("cpu"))),
        tolerance,
    )
    return partial(load, units)


def announce(work: str) -> None:
    """Explain a long wait, at a level that reaches standard error when logging is not set up."""
    _log.warning("%s; this happens once, and can take minutes", work)
