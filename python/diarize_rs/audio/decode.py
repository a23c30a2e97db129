"""Decoding one audio track of a media file, true to the file's own clock."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import av
import numpy as np

from .._core import SAMPLE_RATE
from ..arrays import Floats
from ..errors import AudioError, LimitError, warn
from .convert import MAX_CHANNELS, Converter
from .truncation import ends_early, is_cut_short

BLOCK_SECONDS = 4
MAX_SECONDS = 70_779
# Timestamps jitter by rounding and by codec delay; a jump beyond this is missing audio.
_GAP_SECONDS = 0.05
# A decoder needs some packets before its output is right.
_PREROLL_SECONDS = 1.0
# A later start is the clock of a live stream, not a silence that the listener sits through.
_LATEST_START_SECONDS = 600
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)


class Decoder:
    """One pass over one track. `file` is seekable, and the media begins at its position 0."""

    def __init__(self, file: BinaryIO, name: str, track: int) -> None:
        self._name = name
        self._cut_short = is_cut_short(file)
        if not file.seek(0, 2):
            raise AudioError("the file is empty")
        file.seek(0)
        try:
            # With no protocol allowed, a playlist or a reference cannot open anything else.
            self._container = av.open(
                file,
                "r",
                container_options={"protocol_whitelist": "none"},
                buffer_size=1 << 18,
                **_LENIENT_TAGS,
            )
        except (av.FFmpegError, OSError) as error:
            raise AudioError(
                f"cannot decode: not audio, or truncated ({error.strerror})"
            ) from error
        tracks = self._container.streams.audio
        if track >= len(tracks) or tracks[track].codec_context is None:
            self.close()
            raise AudioError(
                f"no audio track {track} to decode: there are {len(tracks)}, counted from 0"
            )
        self._stream = tracks[track]
        if self.channels > MAX_CHANNELS:
            self.close()
            raise AudioError(f"there are more than {MAX_CHANNELS} channels")
        self._damaged_at: float | None = None
        start = (self._container.start_time or 0) / 1e6
        has_timeline = self._container.format.name.split(",")[0] in ("mov", "matroska")
        self._origin = 0.0 if has_timeline and start < _LATEST_START_SECONDS else start

    def close(self) -> None:
        """Release the container, but not the file."""
        self._container.close()

    @property
    def channels(self) -> int:
        """Channels in the track."""
        return len(self._stream.codec_context.layout.channels)

    @property
    def duration(self) -> float | None:
        """Seconds, as the header states or FFmpeg estimates."""
        return self._container.duration / 1e6 if self._container.duration else None

    def blocks(self, start: float, channel: int | None) -> Iterator[tuple[int, Floats]]:
        """Blocks from about `start` on, each with the position of its first sample. Gaps stay gaps."""
        run: _Run | None = None
        for frame in self._frames(start - _PREROLL_SECONDS):
            expected = run.end if run else 0.0
            time = expected if frame.time is None else frame.time - self._origin
            if time > MAX_SECONDS + start:
                raise LimitError(
                    f"the audio is too long: over {MAX_SECONDS / 3600:.1f} hours; split it"
                )
            has_gap = time > expected + _GAP_SECONDS
            if run is None or has_gap or not run.accepts(frame):
                if run:
                    yield run.take(last=True)
                run = _Run(frame, time if has_gap else expected, channel)
            if run.add(frame):
                yield run.take()
        if run:
            yield run.take(last=True)

    def _frames(self, start: float) -> Iterator[av.AudioFrame]:
        reached = 0.0
        try:
            for packet in self._container.demux():
                if packet.pts is not None:
                    reached = max(
                        reached, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    )
                if packet.stream is not self._stream:
                    continue
                if (
                    start > 0
                    and packet.pts is not None
                    and packet.pts * packet.time_base < start + self._origin
                ):
                    continue
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    self._damaged_at = reached if self._damaged_at is None else self._damaged_at
        except (av.FFmpegError, IndexError):
            self._cut_short = True
        if self._cut_short or ends_early(self._container, reached):
            warn(
                f"{self._name} is truncated: only its first {reached - self._origin:.1f} s can be read"
            )
        elif self._damaged_at is not None:
            warn(
                f"{self._name} is damaged near {self._damaged_at:.1f} s; what cannot be decoded is left out"
            )


class _Run:
    """Frames of one format with no gap between them, converted some seconds at a time."""

    def __init__(self, first: av.AudioFrame, start: float, channel: int | None) -> None:
        self.end = start
        self._position = round(start * SAMPLE_RATE)
        self._shape = _shape(first)
        self._channels = len(first.layout.channels)
        self._fifo = av.AudioFifo()
        self._interleave = av.AudioResampler("flt")
        self._converter = Converter(first.sample_rate, channel)

    def accepts(self, frame: av.AudioFrame) -> bool:
        return _shape(frame) == self._shape

    def add(self, frame: av.AudioFrame) -> bool:
        """Returns whether a block is ready."""
        frame.pts = None
        self._fifo.write(frame)
        self.end += frame.samples / frame.sample_rate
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
