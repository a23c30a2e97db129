"""How each backend agrees with ONNX Runtime on this machine, and how fast it is."""

import timeit
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from ..arrays import Floats
from ..errors import ModelError
from ..options import Backend, LoadOptions, Units
from ..runtimes import coreml
from .embedding.network import probe_embedder
from .loader import Networks
from .segmentation.network import probe_segmenter
from .verify import EXPORT_TOLERANCE, error_of

_UNITS: tuple[Units, ...] = ("ane", "gpu", "all", "cpu")
_TIMINGS = 3


class Comparison(NamedTuple):
    """`error` is relative, and `seconds` is for one window. `fault` is why a network is unfit."""

    network: str
    backend: str
    error: float | None = None
    seconds: float | None = None
    fault: str | None = None


def usable_backends() -> list[Backend]:
    """Those that are of use on this machine. Away from a Mac, MLX is far too slow."""
    mlx = coreml.is_apple_silicon() and find_spec("mlx")
    optional: dict[Backend, object] = {"coreml": coreml.is_available(), "mlx": mlx}
    return ["cpu", "onnx", *(backend for backend, present in optional.items() if present)]


def compare_backends(base: LoadOptions, backends: Sequence[Backend]) -> Iterator[Comparison]:
    """Each network in each of its forms on `backends`, with the models that `base` names."""
    reference = Networks(replace(base, backend="onnx", exact=True))
    expected = {network: _probe(reference, network)() for network in ("segmenter", "embedder")}
    for backend in backends:
        for network, label, options in _forms(replace(base, backend=backend)):
            try:
                probe = _probe(Networks(options), network)
                error = error_of(probe(), expected[network])
                fault = "it disagrees with ONNX Runtime" if error > EXPORT_TOLERANCE else None
                yield Comparison(network, label, error, _seconds(probe), fault)
            except ModelError as failure:
                yield Comparison(network, label, fault=str(failure))


def _forms(options: LoadOptions) -> Iterator[tuple[str, str, LoadOptions]]:
    backend = options.backend
    if backend == "coreml":
        for units in _UNITS:
            placed = replace(options, compute_units=units)
            yield "segmenter", f"coreml {units}", replace(placed, exact=True)
            yield "embedder", f"coreml {units} float16", placed
            yield "embedder", f"coreml {units} exact", replace(placed, exact=True)
        return
    # Outside exact mode the level is changed first, which would count as an error.
    yield "segmenter", backend, replace(options, exact=True)
    yield "embedder", f"{backend} float32", replace(options, precision="float32")
    if backend == "cpu":
        yield "embedder", "cpu int16", replace(options, precision="int16")
        yield "embedder", "cpu int8", replace(options, precision="int8")


def _seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=_TIMINGS))


def _probe(networks: Networks, network: str) -> Callable[[], Floats]:
    if network == "segmenter":
        return partial(probe_segmenter, networks.segmenter())
    return partial(probe_embedder, networks.window_embedder().embed)
