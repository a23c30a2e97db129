"""Dropping the turns that a voice activity detector does not take for speech."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from .. import _core
from .._core import SAMPLE_RATE
from ..arrays import Floats
from ..diarization import Diarization
from ..networks.vad import FRAME_SAMPLES, Listener, Silero
from ..options import TurnOptions
from ..turn import NumberedTurn, Turn, in_milliseconds, named, numbered

_SPEECH = TurnOptions(onset=0.5, offset=0.35, min_speech=0.25, min_silence=0.1)


class VadFilter:
    """Listens to one recording as it goes by, and then filters its result."""

    def __init__(self, silero: Silero) -> None:
        self._listener = Listener(silero)
        self._binarizer = _core.Binarizer(_SPEECH, FRAME_SAMPLES / SAMPLE_RATE)
        self._speech: list[NumberedTurn] = []

    def listen(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """`blocks`, unchanged."""
        for block in blocks:
            self._speech += self._binarizer.push(self._listener.push(block))
            yield block
        self._speech += self._binarizer.push(self._listener.finish()) + self._binarizer.open_turns()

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
