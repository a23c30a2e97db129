"""Decoding one audio track of a media file into blocks, at the times that a player would show."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import av
import numpy as np

from .._core import SAMPLE_RATE
from ..arrays import Floats
from ..errors import AudioError
from .blocks import BLOCK_SECONDS
from .convert import Converter
from .demux import Demuxer
from .view import FileView


def decode(
    links: Sequence[FileView],
    track: int | None,
    channel: int | None,
    start: float,
    tell: Callable[[str], object],
) -> Iterator[tuple[int, Floats]]:
    """Blocks from about `start` on, each with the position of its first sample.

    They may leave gaps, or overlap. `tell` is given what is wrong with the file, as a predicate.
    """
    run: _Run | None = None
    for time, frame in _frames(links, track, start, tell):
        if run is None or not run.accepts(frame, time):
            if run:
                yield run.take(last=True)
            run = _Run(frame, time, channel)
        if run.add(frame):
            yield run.take()
    if run:
        yield run.take(last=True)


def _frames(
    links: Sequence[FileView], track: int | None, start: float, tell: Callable[[str], object]
) -> Iterator[tuple[float, av.AudioFrame]]:
    offset, is_damaged = 0.0, False

    def on_damage(time: float) -> None:
        nonlocal is_damaged
        if not is_damaged:
            tell(f"is damaged near {offset + time:.1f} s; what cannot be decoded is left out")
        is_damaged = True

    is_truncated = False
    for link in links:
        if is_truncated and offset >= start:
            on_damage(0)
        try:
            demuxer = Demuxer(link, track)
        except AudioError:
            if link is links[0]:
                raise
            is_truncated = True
            continue
        with closing(demuxer):
            for time, frame in demuxer.frames(start - offset, on_damage):
                yield offset + time, frame
        offset, is_truncated = offset + demuxer.clock.now, demuxer.is_truncated
    if is_truncated:
        tell(f"is truncated: only its first {offset:.1f} s can be read")


class _Run:
    """Frames of one format with no gap between them, converted some seconds at a time."""

    def __init__(self, first: av.AudioFrame, start: float, channel: int | None) -> None:
        self._end = start
        self._position = round(start * SAMPLE_RATE)
        self._shape = _shape(first)
        self._channels = first.layout.nb_channels
        self._fifo = av.AudioFifo()
        self._interleave = av.AudioResampler("flt", threads=1)
        self._converter = Converter(first.sample_rate, channel)

    def accepts(self, frame: av.AudioFrame, time: float) -> bool:
        return abs(time - self._end) < 1 / SAMPLE_RATE and _shape(frame) == self._shape

    def add(self, frame: av.AudioFrame) -> bool:
        """Returns whether a block is ready."""
        frame.pts = None
        self._fifo.write(frame)
        self._end += frame.samples / frame.sample_rate
        return self._fifo.samples >= BLOCK_SECONDS * frame.sample_rate

    def take(self, last: bool = False) -> tuple[int, Floats]:
        frame = self._fifo.read()
        blocks = [
            self._converter.convert(packed.to_ndarray().reshape(-1, self._channels))
            for packed in (self._interleave.resample(frame) if frame else [])
        ]
        samples = np.concatenate([*blocks, self._converter.flush()] if last else blocks)
        self._position += len(samples)
        return self._position - len(samples), samples


def _shape(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.format.name, frame.layout.name
