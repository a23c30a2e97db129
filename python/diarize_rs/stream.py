"""Live audio: buffers in, turns out."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from ._core import SAMPLE_RATE
from .arrays import Floats
from .audio.convert import MAX_CHANNELS, Converter, as_frames
from .engines.base import LiveEngine
from .errors import OptionError
from .options import require_whole
from .results.diarization import Diarization
from .results.turn import NumberedTurn, Turn, by_label, labelled


class Update(NamedTuple):
    """`settled` turns are final, and are given once. `open` turns have begun, and may still grow."""

    settled: tuple[Turn, ...]
    open: tuple[Turn, ...]


class Stream:
    """One live recording, from `Pipeline.stream`. A label never changes once it is given."""

    def __init__(self, engine: LiveEngine, sample_rate: int, channels: int) -> None:
        require_whole("channels", channels, 1, MAX_CHANNELS)
        self._engine, self._channels = engine, channels
        self._converter = Converter(sample_rate)
        self._samples = 0
        self._settled: list[Turn] = []
        self._finished = False

    def push(self, samples: ArrayLike) -> Update:
        """Take a buffer of any length, as floats or integers."""
        if self._finished:
            raise OptionError("the stream has finished; start another with pipeline.stream()")
        frames = as_frames(samples, self._channels)
        settled = self._settle(self._feed(self._converter.convert(frames)))
        return Update(settled, self._open())

    def finish(self) -> Diarization:
        """Flush the stream and return all of it. Calling this again returns the same."""
        self.flush()
        return self.result()

    def flush(self) -> Update:
        """End the stream like `finish`, but return only the turns that this settles."""
        if self._finished:
            return Update((), ())
        last = self._feed(self._converter.flush())
        self._finished = True
        return Update(self._settle(last + self._engine.finish() if self._samples else []), ())

    def result(self) -> Diarization:
        """The whole stream so far, open turns included."""
        turns = sorted((*self._settled, *self._open()), key=lambda turn: (turn.start, turn.speaker))
        centroids, embedder = self._engine.embeddings() or (None, None)
        result = Diarization(tuple(turns), duration=self._samples / SAMPLE_RATE, embedder=embedder)
        return result if centroids is None else result.with_centroids(by_label(centroids))

    def _feed(self, samples: Floats) -> list[NumberedTurn]:
        self._samples += len(samples)
        return self._engine.push(samples)

    def _settle(self, turns: list[NumberedTurn]) -> tuple[Turn, ...]:
        settled = self._named(turns)
        self._settled += settled
        return settled

    def _open(self) -> tuple[Turn, ...]:
        return () if self._finished else self._named(self._engine.open_turns())

    def _named(self, turns: list[NumberedTurn]) -> tuple[Turn, ...]:
        return labelled(turns, 0, self._samples / SAMPLE_RATE)
