"""A channel for each speaker: muting each where it only overhears, and joining their results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from .. import _core
from ..arrays import Floats
from ..audio import Audio
from ..errors import AudioError
from ..results.diarization import Diarization
from ..results.turn import Turn, speaker_label


class CrosstalkGate:
    """Reads every channel of `audio` once, and calls `on_block` as it goes.

    Raises:
        AudioError: If there is one channel, or one is a copy of another.
    """

    def __init__(self, audio: Audio, on_block: Callable[[], object]) -> None:
        self.channels = audio.count_channels()
        if self.channels < 2:
            raise AudioError(
                f"{audio.label}: there is one channel, so speakers cannot be told apart by it"
            )
        powers = [_core.BandPowers() for _ in range(self.channels)]
        for channel, own in enumerate(powers):
            for block in audio.only(channel).blocks():
                own.push(block)
                on_block()
        try:
            self._is_open = _core.own_speech(powers)
        except ValueError as error:
            raise AudioError(f"{audio.label}: {error}") from None

    def apply(self, channel: int, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """The samples of a channel, with zeros where it is another's turn."""
        is_open, position = self._is_open[channel], 0
        for block in blocks:
            frames = np.arange(position, position + len(block)) // _core.BandPowers.FRAME_SAMPLES
            yield block * is_open.take(frames, mode="clip") if len(is_open) else block
            position += len(block)


def join_channels(results: Sequence[Diarization]) -> Diarization:
    """One result from those of the channels, each of which becomes one speaker."""
    turns, centroids = list[Turn](), dict[str, Floats]()
    for channel, result in enumerate(results):
        own = result.rename(dict.fromkeys(result.speakers, speaker_label(channel)))
        turns += own.turns
        centroids |= own.centroids()
    whole = replace(results[0], turns=tuple(turns), embeddings=None, exclusive_turns=None)
    return whole.with_centroids(centroids) if centroids else whole
