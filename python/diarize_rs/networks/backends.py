"""The one place that chooses a backend: from the options and the machine, never from a timing."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import astuple
from typing import NamedTuple

from ..errors import ModelError, OptionError, warn
from ..options import Backend, ComputeUnits, LoadOptions, Precision, changed_fields
from ..runtimes import coreml, mlx, onnx

_log = logging.getLogger(__name__)
# Each raises a `ModelError` that says what this machine lacks.
_REQUIREMENTS: dict[Backend, Callable[[], object]] = {
    "cuda": onnx.require_cuda,
    "coreml": coreml.require_coreml,
    "mlx": mlx.require_mlx,
}


class Support(NamedTuple):
    """The backends that can run one network.

    Attributes:
        network: Its name in messages.
        units: Its field of `ComputeUnits`.
        precisions: For each backend, those that it can be asked for beside "auto".
        prefers_coreml: Whether "auto" tries CoreML where there is any.
    """

    network: str
    units: str
    precisions: Mapping[Backend, tuple[Precision, ...]]
    prefers_coreml: bool = True

    def allows(self, backend: Backend, precision: Precision) -> bool:
        """Whether the network has such a form."""
        return backend in self.precisions and precision in ("auto", *self.precisions[backend])


class Choice:
    """The backend of one network. If it `may_fall_back`, the CPU takes over should it fail to load."""

    def __init__(self, support: Support, asked: Backend, options: LoadOptions) -> None:
        self.support, self.backend, self.may_fall_back = support, asked, False
        if asked == "auto" and options.compute_units and coreml.is_apple_silicon():
            self.backend = "coreml"
        elif asked == "auto":
            suits_coreml = support.prefers_coreml and support.allows("coreml", options.precision)
            self.may_fall_back = suits_coreml and coreml.is_available()
            self.backend = "coreml" if self.may_fall_back else "cpu"
        if self.backend not in support.precisions:
            raise OptionError(f"{support.network} has no {self.backend} backend")
        if not support.allows(self.backend, options.precision):
            raise OptionError(
                f"{support.network} has no {options.precision} model for the {self.backend} backend"
            )

    def load[Network](
        self, load: Callable[[Backend], Network], *, has_bundles: bool = True
    ) -> Network:
        """The network on the chosen backend. A model folder without bundles is no fault."""
        if self.may_fall_back and has_bundles:
            try:
                return self._load_on("coreml", load)
            except ModelError as error:
                warn(f"{self.support.network} runs on the CPU: {error}")
                self.backend, self.may_fall_back = "cpu", False
        return self._load_on("cpu" if self.may_fall_back else self.backend, load)

    def _load_on[Network](self, backend: Backend, load: Callable[[Backend], Network]) -> Network:
        _log.info("loading %s on the %s backend", self.support.network, backend)
        return load(backend)


def choose(options: LoadOptions, *networks: tuple[Support, Backend]) -> list[Choice]:
    """A choice for each of an engine's networks, from the backend that was asked for. Nothing loads.

    Raises:
        OptionError: If the options cannot be honoured on any machine.
        ModelError: If this machine lacks a runtime.
    """
    choices = [Choice(support, asked, options) for support, asked in networks]
    on_coreml = [choice.support.units for choice in choices if choice.backend == "coreml"]
    if options.compute_units and not on_coreml:
        raise OptionError("compute_units applies only to the coreml backend")
    # The same units for every model are as if they had been given once.
    if isinstance(options.compute_units, ComputeUnits) and len({*astuple(options.units)}) > 1:
        for name in changed_fields(options.units):
            if name not in on_coreml:
                raise OptionError(
                    f"compute_units.{name} does not apply: CoreML runs {' and '.join(on_coreml)} alone"
                )
    for choice in choices:
        if choice.backend in _REQUIREMENTS:
            _REQUIREMENTS[choice.backend]()
    return choices
