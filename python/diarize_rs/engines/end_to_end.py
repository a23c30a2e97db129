"""Sortformer and Nemotron 3: one network tells speakers apart, with no clustering."""

from collections.abc import Callable

from .. import _core
from .._core import SAMPLE_RATE
from ..arrays import Floats, floats
from ..diarization import Diarization
from ..errors import OptionError, warn
from ..models.store import ModelStore
from ..networks.step import ROW_SAMPLES, Preset, StepNetwork
from ..networks.step_loader import FAMILIES, StepNetworks
from ..options import Clustering, SpeakerBounds, TurnOptions, require_choice
from ..settings import Settings
from ..turn import NumberedTurn
from .base import Recording
from .replay import replay


class Tracker:
    """Follows the speakers of one recording or stream. Their numbers are the network's slots."""

    def __init__(
        self,
        network: StepNetwork,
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
        for probabilities in self._network.decide(self._loop):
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


class EndToEnd:
    """Either engine, by its name."""

    def __init__(self, name: str, settings: Settings, store: ModelStore) -> None:
        settings.refuse(name, {"exact", "window_options", "cluster_options", "matcher_options"})
        self._name, self._settings, self._family = name, settings, FAMILIES[name]
        if settings.preset is not None:
            require_choice("preset", settings.preset, tuple(self._family.presets))
        self._networks = StepNetworks(name, settings, store)

    def load(self) -> None:
        """Load the networks now, instead of on first use."""
        self._networks.network(self._settings.preset or self._family.for_files)

    def diarize(
        self, recording: Recording, bounds: SpeakerBounds, clustering: Clustering | None
    ) -> Diarization:
        """The result for a whole recording."""
        if clustering is not None:
            raise OptionError(f"clustering does not apply to the {self._name} engine")
        if bounds.least > 1 or (bounds.most and bounds.most < self._family.architecture.speakers):
            bounds.refuse(f"the {self._name} engine")
        return replay(self._tracker(self._family.for_files, recording.advance), recording)

    def stream(self) -> Tracker:
        """The start of a live stream."""
        return self._tracker(self._family.for_streams)

    def _tracker(self, default: str, advance: Callable[[int], None] | None = None) -> Tracker:
        preset, options = self._settings.preset or default, self._settings.turn_options
        network = self._networks.network(preset)
        return Tracker(network, self._family.presets[preset], options or TurnOptions(), advance)
