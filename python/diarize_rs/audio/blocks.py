"""From blocks that each have a position to one unbroken run of samples."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import SAMPLE_RATE
from ..arrays import Floats
from ..errors import LimitError
from .buffer import SampleBuffer
from .convert import Converter

BLOCK_SECONDS = 4
MAX_SECONDS = 70_779
_BLOCK_SAMPLES = BLOCK_SECONDS * SAMPLE_RATE


def require_length(samples: int) -> None:
    """Refuse more audio than any engine takes at once."""
    if samples > MAX_SECONDS * SAMPLE_RATE:
        hours = MAX_SECONDS // 360 / 10
        raise LimitError(f"the audio is too long: over {hours} hours; split it")


def array_blocks(
    frames: NDArray[Any], rate: int, channel: int | None, start: float
) -> Iterator[tuple[int, Floats]]:
    """Blocks of `[samples, channels]` from about `start` on, each with its position."""
    converter = Converter(rate, channel)
    # From a whole second, the resampler gives the samples that it would from the beginning.
    second = max(int(start) - 1, 0)
    position, size = second * SAMPLE_RATE, BLOCK_SECONDS * converter.rate
    for first in range(second * converter.rate, len(frames), size):
        samples = converter.convert(frames[first : first + size])
        yield position, samples
        position += len(samples)
    yield position, converter.flush()


def continuous(
    blocks: Iterable[tuple[int, Floats]], first: int, last: int | None
) -> Iterator[Floats]:
    """The samples from `first` up to `last`. A gap is silence; in an overlap, the earlier block wins."""
    position, last = first, 2**62 if last is None else last
    for start, samples in blocks:
        require_length(min(start + len(samples), last) - first)
        while position < min(start, last):
            silence = min(start, last, position + _BLOCK_SAMPLES) - position
            yield np.zeros(silence, np.float32)
            position += silence
        samples = samples[max(position - start, 0) : max(last - start, 0)]
        if len(samples):
            yield samples
            position += len(samples)
        if position >= last:
            break


def mixed(tracks: Sequence[Iterator[Floats]]) -> Iterator[Floats]:
    """The mean of some tracks, for as long as the longest lasts."""
    if len(tracks) == 1:
        yield from tracks[0]
        return
    buffers, position = [SampleBuffer() for _ in tracks], 0
    while True:
        for buffer, blocks in zip(buffers, tracks, strict=True):
            buffer.advance(blocks, position, position + _BLOCK_SAMPLES)
        parts = [buffer.read(position, position + _BLOCK_SAMPLES) for buffer in buffers]
        mix = np.zeros(max(map(len, parts)), np.float32)
        if not len(mix):
            return
        for part in parts:
            mix[: len(part)] += part / len(tracks)
        yield mix
        position += len(mix)
