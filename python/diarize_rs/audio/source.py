"""A recording that can be read more than once, whatever form it came in."""

import copy
import io
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, cast

import av
import numpy as np
from numpy.typing import NDArray

from .._core import SAMPLE_RATE
from ..arrays import Floats
from ..errors import AudioError, LimitError, OptionError, one_line
from ..files import StrPath
from ..options import require_number, require_whole
from ..turn import LATEST, UNNAMED
from .convert import Converter, as_frames
from .decode import BLOCK_SECONDS, Decoder

Source = StrPath | bytes | BinaryIO | NDArray[Any]

_MAX_SPOOLED_BYTES = 4 << 30


class Audio:
    """A recording, or a part of one. Results keep the times of the whole recording.

    Args:
        source: A path, the bytes of a file, a binary file object, or an array of samples.
        sample_rate: The rate of an array. A file knows its own.
        channel: Use this channel alone, counted from 0, instead of a mix.
        track: The audio track of a file that has several, counted from 0.
        start: Seconds to skip.
        end: The time to stop at.
    """

    def __init__(
        self,
        source: Source,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        track: int = 0,
        start: float = 0.0,
        end: float | None = None,
    ) -> None:
        require_whole("channel", channel or 0, 0)
        require_whole("track", track, 0)
        require_number("start", start, 0, LATEST)
        if end is not None:
            require_number("end", end, start + 0.001, LATEST)
        self.channel, self.track, self.start, self.end = channel, track, start, end
        self._rate = sample_rate
        path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
        named = isinstance(path, str | os.PathLike) and path != "<stdin>"
        self.label = os.fspath(cast(str, path)) if named else "audio"
        self.name = Path(self.label).stem if named else UNNAMED
        with self._named_errors():
            self._source = _reusable(source)
        if isinstance(self._source, np.ndarray):
            if sample_rate is None:
                raise OptionError("an array of samples needs sample_rate")
            if track:
                raise OptionError("an array of samples has no tracks")
        elif sample_rate is not None:
            raise OptionError("sample_rate is for arrays; a file knows its own")

    def only(self, channel: int) -> "Audio":
        """The same recording with one channel alone."""
        part = copy.copy(self)
        part.channel = channel
        return part

    def count_channels(self) -> int:
        """Channels in the recording."""
        if isinstance(self._source, np.ndarray):
            return int(self._source.shape[1])
        with self._named_errors(), self._decoder() as decoder:
            return decoder.channels

    def expected_samples(self) -> int | None:
        """About how many samples `blocks` will give, if the header tells."""
        if isinstance(self._source, np.ndarray):
            total: float | None = len(self._source) / (self._rate or SAMPLE_RATE)
        else:
            with self._named_errors(), self._decoder() as decoder:
                total = decoder.duration
        ends = [end for end in (total, self.end) if end is not None]
        return max(round((min(ends) - self.start) * SAMPLE_RATE), 0) if total is not None else None

    def blocks(self) -> Iterator[Floats]:
        """The samples at 16 kHz in mono, a few seconds at a time, with silence in any gap."""
        first = position = round(self.start * SAMPLE_RATE)
        last = 2**62 if self.end is None else round(self.end * SAMPLE_RATE)
        with self._named_errors():
            for start, samples in self._placed_blocks():
                while position < min(start, last):
                    silence = min(start, last, position + BLOCK_SECONDS * SAMPLE_RATE) - position
                    yield np.zeros(silence, np.float32)
                    position += silence
                samples = samples[max(position - start, 0) : max(last - start, 0)]
                if len(samples):
                    yield samples
                    position += len(samples)
                if position >= last:
                    break
            if position == first:
                raise AudioError(f"no samples after {self.start:g} s" if first else "no samples")

    def read(self) -> Floats:
        """All the samples at once."""
        return np.concatenate(list(self.blocks()))

    def _placed_blocks(self) -> Iterator[tuple[int, Floats]]:
        if not isinstance(self._source, np.ndarray):
            with self._decoder() as decoder:
                yield from decoder.blocks(self.start, self.channel)
            return
        converter = Converter(cast(int, self._rate), self.channel)
        position, size = 0, BLOCK_SECONDS * converter.rate
        for first in range(0, len(self._source), size):
            samples = converter.convert(self._source[first : first + size])
            yield position, samples
            position += len(samples)
        yield position, converter.flush()

    @contextmanager
    def _decoder(self) -> Iterator[Decoder]:
        source = self._source
        opened = (
            source.open("rb") if isinstance(source, Path) else nullcontext(cast(BinaryIO, source))
        )
        with opened as file, closing(Decoder(file, self.label, self.track)) as decoder:
            yield decoder

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (AudioError, OSError, av.FFmpegError) as error:
            cause = getattr(error, "strerror", None) or one_line(error)
            raise AudioError(f"{self.label}: {cause}") from error


AudioInput = Source | Audio


def as_audio(audio: AudioInput, sample_rate: int | None = None) -> Audio:
    """`audio` itself if it is an `Audio`, and else all of it as one."""
    if not isinstance(audio, Audio):
        return Audio(audio, sample_rate)
    if sample_rate is not None:
        raise OptionError("give sample_rate to the Audio itself")
    return audio


def _reusable(source: Source) -> Path | BinaryIO | NDArray[Any]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.is_file():
            return path
        with path.open("rb") as pipe:
            return _spooled(pipe)
    if isinstance(source, io.TextIOBase):
        raise AudioError("the file must be opened in binary mode")
    if hasattr(source, "read"):
        file = cast(BinaryIO, source)
        at_start = hasattr(file, "seekable") and file.seekable() and file.tell() == 0
        return file if at_start else _spooled(file)
    return as_frames(source)


def _spooled(pipe: BinaryIO) -> BinaryIO:
    """A copy on disk, since decoders seek and some features read the audio twice."""
    descriptor = tempfile.TemporaryFile()  # noqa: SIM115 - closed when the reader below is collected
    while block := pipe.read(1 << 20):
        if descriptor.write(block) and descriptor.tell() > _MAX_SPOOLED_BYTES:
            descriptor.close()
            raise LimitError(
                "a pipe may hold 4 GiB; save it as a file, or use a stream for live audio"
            )
    descriptor.flush()
    reader = open(descriptor.fileno(), "rb", closefd=False)  # noqa: SIM115
    weakref.finalize(reader, descriptor.close)
    return reader
