"""A recording that can be read more than once, whatever form it came in."""

import copy
import io
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import av
import numpy as np
from numpy.typing import NDArray

from .._core import SAMPLE_RATE
from ..arrays import Floats
from ..errors import AudioError, LimitError, OptionError, one_line
from ..files import StrPath, stem
from ..options import Track, require_number, require_whole
from ..results.origin import Origin
from ..results.turn import LATEST, UNNAMED
from .blocks import array_blocks, continuous, mixed
from .convert import as_frames
from .media import Media

type Source = StrPath | bytes | BinaryIO | NDArray[Any]

_MAX_SPOOLED_BYTES = 4 << 30
# Seconds. Results are rounded to this.
_SAME_TIME = 0.001


class Audio:
    """A recording, or a part of one. Results keep the times of the whole recording.

    Args:
        source: A path, the bytes of a file, a binary file object, or an array of samples.
        sample_rate: The rate of an array. A file knows its own.
        channel: Use this channel alone, counted from 0, instead of a mix.
        track: The audio track of a file that has several, counted from 0; by default the one that
            a player picks. With `"all"`, each track counts as one channel.
        start: Seconds to skip.
        end: The time to stop at.
    """

    def __init__(
        self,
        source: Source,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        track: Track = None,
        start: float = 0.0,
        end: float | None = None,
    ) -> None:
        require_whole("channel", channel or 0, 0)
        if track is not None and track != "all":
            require_whole("track", track, 0)
        require_number("start", start, 0, LATEST)
        if end is not None:
            require_number("end", end, start + 0.001, LATEST)
        self.channel, self.track, self.start, self.end = channel, track, start, end
        self._rate = sample_rate
        path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
        named = isinstance(path, str | os.PathLike) and path != "<stdin>"
        self.label = os.fspath(cast(str, path)) if named else "audio"
        self.name = stem(self.label) if named else UNNAMED
        with self._named_errors():
            self._source = _reusable(source)
        if isinstance(self._source, np.ndarray):
            if sample_rate is None:
                raise OptionError("an array of samples needs sample_rate")
            if track and track != "all":
                raise OptionError("an array of samples has no tracks")
        elif sample_rate is not None:
            raise OptionError("sample_rate is for arrays; a file knows its own")

    @property
    def file(self) -> Path | int | None:
        """The path or the descriptor that is read; None for audio in memory."""
        if isinstance(self._source, np.ndarray):
            return None
        file = self._source.file
        try:
            return file if isinstance(file, Path) else file.fileno()
        except AttributeError, OSError:
            return None

    def only(self, channel: int) -> Audio:
        """The same recording with one channel alone."""
        part = copy.copy(self)
        part.channel = channel
        return part

    def count_channels(self) -> int:
        """Channels in the recording."""
        if isinstance(self._source, np.ndarray):
            return int(self._source.shape[1])
        with self._named_errors():
            tracks = self._tracks(self._source)
            return len(tracks) if len(tracks) > 1 else self._source.header(tracks[0]).channels

    def expected_samples(self) -> int | None:
        """About how many samples `blocks` will give, if the header tells."""
        if (total := self._stated_seconds()) is None:
            return None
        return max(round((min(total, self.end or total) - self.start) * SAMPLE_RATE), 0)

    def origin(self, seconds: float) -> Origin:
        """Which part of the recording this is, once `blocks` has given so many seconds."""
        reached, total = self.start + seconds, self._stated_seconds()
        stops_early = (
            self.end is not None
            and reached > self.end - _SAME_TIME
            and (total is None or abs(total - reached) > _SAME_TIME)
        )
        if not stops_early:
            return Origin(self.name, self.start, recording_duration=reached)
        known = total if total is not None and total > reached else None
        return Origin(self.name, self.start, stops_early=True, recording_duration=known)

    def blocks(self) -> Iterator[Floats]:
        """The samples at 16 kHz in mono, a few seconds at a time, with silence in any gap."""
        first = round(self.start * SAMPLE_RATE)
        last = None if self.end is None else round(self.end * SAMPLE_RATE)
        with self._named_errors():
            blocks = mixed([continuous(placed, first, last) for placed in self._placed_blocks()])
            if (block := next(blocks, None)) is None:
                raise AudioError(f"no samples after {self.start:g} s" if first else "no samples")
            yield block
            yield from blocks

    def read(self) -> Floats:
        """All the samples at once."""
        return np.concatenate(list(self.blocks()))

    def _stated_seconds(self) -> float | None:
        if isinstance(self._source, np.ndarray):
            return len(self._source) / (self._rate or SAMPLE_RATE)
        with self._named_errors():
            return self._source.header(self.track if self.track != "all" else None).seconds

    def _placed_blocks(self) -> list[Iterator[tuple[int, Floats]]]:
        """For each track that is heard, blocks with the positions of their first samples."""
        source, channel = self._source, self.channel
        if isinstance(source, np.ndarray):
            return [array_blocks(source, cast(int, self._rate), channel, self.start)]
        tracks = self._tracks(source)
        if len(tracks) > 1 and channel is not None:
            if channel >= len(tracks):
                raise AudioError(f"no channel {channel}: there are {len(tracks)} tracks")
            tracks, channel = [tracks[channel]], None
        return [source.blocks(self.label, track, channel, self.start) for track in tracks]

    def _tracks(self, media: Media) -> list[int]:
        """Those to be heard. It warns of any other, unless the caller picked one."""
        if self.track is not None and self.track != "all":
            return [self.track]
        header = media.header(None)
        decodable = [track for track, has_decoder in enumerate(header.tracks) if has_decoder]
        heard = decodable if self.track else [header.track]
        if unheard := [str(track) for track in range(len(header.tracks)) if track not in heard]:
            remedy = "--track picks another, and --track all mixes them"
            media.tell(
                f"{self.label}: audio track {', '.join(unheard)} is not heard; "
                f"{remedy if heard != decodable else 'FFmpeg cannot decode it'}"
            )
        return heard

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (AudioError, OSError, av.FFmpegError) as error:
            cause = getattr(error, "strerror", None) or one_line(error)
            raise AudioError(f"{self.label}: {cause}") from error


type AudioInput = Source | Audio


def as_audio(audio: AudioInput, sample_rate: int | None = None) -> Audio:
    """`audio` itself if it is an `Audio`, and else all of it as one."""
    if not isinstance(audio, Audio):
        return Audio(audio, sample_rate)
    if sample_rate is not None:
        raise OptionError("give sample_rate to the Audio itself")
    return audio


def _reusable(source: Source) -> Media | NDArray[Any]:
    if isinstance(source, bytes | bytearray | memoryview):
        return Media(io.BytesIO(source))
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.is_file():
            return Media(path)
        with path.open("rb") as pipe:
            return Media(_spooled(pipe))
    if isinstance(source, io.TextIOBase):
        raise AudioError("the file must be opened in binary mode")
    if hasattr(source, "read"):
        file = cast(BinaryIO, source)
        at_start = hasattr(file, "seekable") and file.seekable() and file.tell() == 0
        return Media(file if at_start else _spooled(file))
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
