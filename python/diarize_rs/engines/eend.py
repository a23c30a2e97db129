"""End-to-end neural diarization (EEND): one network tells speakers apart, with no clustering."""

from collections.abc import Callable
from typing import ClassVar

from .. import _core
from .._core import SAMPLE_RATE
from ..arrays import Floats, floats
from ..errors import warn
from ..networks.eend.loader import MODELS, EendNetworks
from ..networks.eend.network import ROW_SAMPLES, EendNetwork, Preset
from ..networks.loader import Networks
from ..options import CallOptions, LoadOptions, TurnOptions, require_choice
from ..results.diarization import Diarization
from ..results.turn import NumberedTurn
from ..runtimes.pool import Pool
from .base import AFTER_ANY_ENGINE, OptionsByUse, Recording
from .replay import replay


class EendStream:
    """Follows the speakers of one recording or stream. Their numbers are the network's slots."""

    def __init__(
        self,
        network: EendNetwork,
        preset: Preset,
        options: TurnOptions,
        advance: Callable[[int], None] | None = None,
    ) -> None:
        self._network, self._advance = network, advance
        self._loop = network.start(preset)
        self._frame_samples = ROW_SAMPLES // network.architecture.outputs_per_row
        self._binarizer = _core.Binarizer(options, self._frame_samples / SAMPLE_RATE)
        self._frames = 0
        self._unused_slots = set(range(network.architecture.speakers))
        # Kept here, so that a push that is interrupted loses no turn.
        self._settled: list[NumberedTurn] = []

    def push(self, samples: Floats) -> list[NumberedTurn]:
        """The turns that some more samples settle."""
        self._loop.push(floats(samples))
        return self._run_steps()

    def finish(self) -> list[NumberedTurn]:
        """All the turns that are not yet settled."""
        self._loop.finish()
        return self._run_steps() + self.open_turns()

    def open_turns(self) -> list[NumberedTurn]:
        """Turns that have begun for certain, and may still grow."""
        return self._binarizer.open_turns()

    def embeddings(self) -> None:
        """These networks have no embedding of a speaker."""

    def _run_steps(self) -> list[NumberedTurn]:
        for probabilities in self._network.run_steps(self._loop):
            turns = self._binarizer.push(probabilities)
            self._settled += turns
            self._frames += len(probabilities)
            if self._unused_slots:
                self._use_slots(turns + self.open_turns())
            if self._advance:
                self._advance(self._frames * self._frame_samples)
        settled, self._settled = self._settled, []
        return settled

    def _use_slots(self, turns: list[NumberedTurn]) -> None:
        self._unused_slots -= {slot for _, _, slot, _ in turns}
        if not self._unused_slots:
            warn(
                f"all {self._network.architecture.speakers} of this engine's speaker slots are in"
                " use, so there may be more speakers; the community1 engine has no such limit"
            )


class Eend:
    """What the two engines share. Each is a subclass that gives its `name`."""

    name: ClassVar[str]
    takes: ClassVar[OptionsByUse] = {
        # Of bounds, only those that the network's slots keep anyway.
        "files": {"bounds", "preset", "turn_options", *AFTER_ANY_ENGINE},
        "streams": {"preset", "turn_options"},
    }

    def __init__(self, options: LoadOptions, pool: Pool) -> None:
        self._model, self._preset = MODELS[self.name], options.preset
        if options.preset is not None:
            require_choice("preset", options.preset, tuple(self._model.presets))
        # The embedder is an addition to these engines, and has a backend of its own.
        additions = LoadOptions(
            backend=options.embedding_backend or "auto",
            precision="float32" if options.precision == "float32" else "auto",
            models=options.models,
        )
        self.networks = Networks(additions, pool)
        self._own_networks = EendNetworks(self.name, options, self.networks.store, pool)

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        self._own_networks.network(self._preset or self._model.for_files)

    def diarize(self, recording: Recording, options: CallOptions) -> Diarization:
        """The result for a whole recording."""
        bounds, slots = options.bounds, self._model.architecture.speakers
        if bounds.least > 1 or (bounds.most or slots) < slots:
            bounds.refuse(f"the {self.name} engine")
        preset = self._preset or self._model.for_files
        return replay(self._start(preset, options, recording.advance), recording)

    def stream(self, options: CallOptions) -> EendStream:
        """The start of a live stream."""
        return self._start(self._preset or self._model.for_streams, options, None)

    def _start(
        self, preset: str, options: CallOptions, advance: Callable[[int], None] | None
    ) -> EendStream:
        network, turns = self._own_networks.network(preset), options.turn_options or TurnOptions()
        return EendStream(network, self._model.presets[preset], turns, advance)


class Sortformer(Eend):
    """Four speakers, one decision every 80 ms."""

    name = "sortformer"


class Nemotron3(Eend):
    """Eight speakers, one decision every 10 ms."""

    name = "nemotron3"
