"""Dropping the turns that a voice activity detector does not take for speech."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from .. import _core
from .._core import SAMPLE_RATE
from ..arrays import Floats
from ..networks.loader import Networks
from ..networks.vad import FRAME_SAMPLES, SileroStream
from ..options import TurnOptions
from ..results.diarization import Diarization
from ..results.turn import NumberedTurn, Turn, in_milliseconds, named, numbered

_SPEECH = TurnOptions(onset=0.5, offset=0.35, min_speech=0.25, min_silence=0.1)


class VadFilter:
    """Listens to one recording as it goes by, and then filters its result."""

    def __init__(self, networks: Networks) -> None:
        self._silero, self._pool = SileroStream(networks.vad()), networks.pool
        self._binarizer = _core.Binarizer(_SPEECH, FRAME_SAMPLES / SAMPLE_RATE)
        self._speech: list[NumberedTurn] = []

    def listen(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """`blocks`, unchanged."""
        for block in blocks:
            probabilities = self._pool.run(partial(self._silero.push, block))
            self._speech += self._binarizer.push(probabilities)
            yield block
        self._speech += self._binarizer.push(self._silero.finish()) + self._binarizer.open_turns()

    def apply(self, result: Diarization, offset: float) -> Diarization:
        """The turns that are half speech at least, trimmed to it. The audio began at `offset`."""
        speech: list[NumberedTurn] = [
            (start + offset, end + offset, 0, None) for start, end, *_ in self._speech
        ]

        def confirmed(turns: Iterable[Turn]) -> Iterator[Turn]:
            kept = _core.confirmed_by(numbered(turns, result.speakers), speech)
            return in_milliseconds(named(kept, result.speakers), 0, result.duration)

        filtered = result.with_turns(confirmed(result))
        if result.exclusive_turns is None:
            return filtered
        exclusive = [
            turn for turn in confirmed(result.exclusive_turns) if turn.speaker in filtered.speakers
        ]
        return replace(filtered, exclusive_turns=tuple(exclusive))
