"""A media file that any number of readers can decode at once."""

import io
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av

from ..arrays import Floats
from ..errors import AudioError, warn
from .containers import links
from .decode import decode
from .demux import Demuxer
from .view import FileView, Span

# Guards the position of the file objects that callers give us, which several `Media` may share.
_SHARED_FILES = threading.Lock()
# FFmpeg takes the odd file of other data for MP3 or AAC, but finds no run of frames in it.
_RUN_FRAMES, _RUN_SECONDS = 8, 0.2
_FRAMES_TO_TRY = 64


class Header(NamedTuple):
    """Which of a file's audio tracks can be decoded, the one picked, and that one's channels."""

    tracks: list[bool]
    track: int
    channels: int
    seconds: float | None


class Media:
    """The file at a path, or a seekable one whose media begins at its position 0."""

    def __init__(self, file: Path | BinaryIO) -> None:
        self.file = file
        self._told: set[str] = set()
        self._size, self._spans = -1, list[Span]()
        self._headers: dict[int | None, Header] = {}

    def header(self, track: int | None) -> Header:
        """With `track` None, of the track that a player picks."""
        with self._links() as views:
            if track not in self._headers:
                each = [_header(views[0], track)]
                for link in views[1:]:
                    # Reading tells of a later link that will not open.
                    with suppress(AudioError):
                        each.append(_header(link, track))
                seconds = sum(header.seconds or 0 for header in each)
                self._headers[track] = each[0]._replace(seconds=seconds or None)
            return self._headers[track]

    def blocks(
        self, label: str, track: int, channel: int | None, start: float
    ) -> Iterator[tuple[int, Floats]]:
        """Blocks from about `start` on, each with the position of its first sample."""
        with self._links() as views:
            yield from decode(
                views, track, channel, start, lambda fault: self.tell(f"{label} {fault}")
            )

    def has_audio(self) -> bool:
        """Whether FFmpeg decodes a run of frames near the file's beginning."""
        run: list[float] = []
        try:
            with self._links() as views, closing(Demuxer(views[0], None)) as demuxer:
                for _, frame in islice(demuxer.frames(0, lambda _: run.clear()), _FRAMES_TO_TRY):
                    run.append(frame.samples / frame.sample_rate)
                    if len(run) >= _RUN_FRAMES or sum(run) >= _RUN_SECONDS:
                        return True
        except AudioError, OSError, av.FFmpegError:
            pass
        return False

    def tell(self, message: str) -> None:
        """Warn once, however often the file is read."""
        if message not in self._told:
            warn(message)
            self._told.add(message)

    @contextmanager
    def _links(self) -> Iterator[list[FileView]]:
        with _viewed(self.file) as whole:
            # Finding the links can take a pass over the file, which may be growing.
            if self._size != whole.size:
                self._spans, self._headers, self._size = links(whole), {}, whole.size
            yield list(map(whole.within, self._spans))


def _header(link: FileView, track: int | None) -> Header:
    with closing(Demuxer(link, track)) as demuxer:
        return Header(demuxer.tracks, demuxer.track, demuxer.channels, demuxer.duration)


@contextmanager
def _viewed(source: Path | BinaryIO) -> Iterator[FileView]:
    lock = nullcontext() if isinstance(source, Path) else _SHARED_FILES
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        with lock:
            position, size = file.tell(), file.seek(0, io.SEEK_END)
            file.seek(position)
        yield FileView(file, lock, Span(0, size))
