"""The two ways from segmented windows to embeddings: a trunk pass for each, or one for all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, Protocol

import numpy as np

from ... import _core
from ..._core import TRUNK_STEP_SAMPLES, EmbeddedWindow
from ...arrays import Floats, SlotSets
from ...audio import SampleBuffer
from ...networks.embedding.network import WINDOW_FEATURES, Embedder, WindowEmbedder
from ...runtimes.pool import TaskQueue
from .windows import Window

_FEATURES_PER_STEP = 8
# The last feature frame of a step reaches this many samples into the next.
_FRAME_OVERHANG = 240
_NEVER = 2**60


class Pooling(Protocol):
    """Takes segmented windows in order, and gives them back embedded, in order."""

    @property
    def needed_from(self) -> int:
        """The first sample that work still to be started may need."""
        ...

    def add(self, window: Window) -> None:
        """Take the next window."""
        ...

    def ready(self, *, final: bool = False) -> Iterator[EmbeddedWindow]:
        """Start what can be started, and give the windows that are done; all, if `final`."""
        ...


def embed_window(
    embed: WindowEmbedder, index: int, samples: Floats, sets: SlotSets
) -> EmbeddedWindow:
    """A window's three embeddings, with overlap left out of each. Silence costs no network call."""
    embeddings = (
        embed(samples, _core.pooling_masks(sets)) if sets.any() else np.zeros((3, 256), np.float32)
    )
    return EmbeddedWindow(index, sets, embeddings)


class PerWindowPooling:
    """community-1 to the letter."""

    needed_from = _NEVER

    def __init__(self, embed: WindowEmbedder, tasks: TaskQueue[EmbeddedWindow]) -> None:
        self._embed, self._tasks = embed, tasks

    def add(self, window: Window) -> None:
        """Take the next window."""
        self._tasks.submit(
            partial(embed_window, self._embed, window.grid_index, window.samples, window.sets)
        )

    def ready(self, *, final: bool = False) -> Iterator[EmbeddedWindow]:
        """The windows that are done; all, if `final`."""
        return self._tasks.results(drain=final)


@dataclass(frozen=True)
class TrunkPlan:
    """How the shared trunk moves over the audio.

    Attributes:
        coverage: Which speech is embedded. A live trunk runs up to the end of the latest window;
            the others wait for every window that covers a block, so as to skip its silence.
        block: Samples in one task.
        context: Steps of 80 ms computed and thrown away where speech runs across the edge of a block.
        past: Steps before a block that the features' sliding mean may see.
        future: Steps after it that the mean may see.
    """

    coverage: Literal["full", "sampled", "live"] = "full"
    block: int = 200 * TRUNK_STEP_SAMPLES
    context: int = 3
    past: int = 62
    future: int = 62

    @property
    def is_live(self) -> bool:
        """Whether it serves a stream."""
        return self.coverage == "live"


class _Block(NamedTuple):
    """The step at which a block ends, and the trunk frames of some of its steps."""

    end: int
    steps: Sequence[int] = ()
    frames: Floats | None = None


class SharedPooling:
    """One pass of the trunk, block by block, over the samples in `buffer`."""

    def __init__(
        self,
        embedder: Embedder,
        plan: TrunkPlan,
        buffer: SampleBuffer,
        tasks: TaskQueue[_Block],
    ) -> None:
        self.core = _core.SharedTrunk(embedder.head, plan.coverage)
        self._trunk, self._plan, self._buffer, self._tasks = embedder.trunk, plan, buffer, tasks
        self._start = 0
        self._segmented_to = -1

    @property
    def needed_from(self) -> int:
        """The first sample that a block still to be started may need."""
        return (_core.step_at(self._start) - self._plan.past) * TRUNK_STEP_SAMPLES

    def add(self, window: Window) -> None:
        """Take the next window."""
        self.core.add_window(window.grid_index, window.first_sample, window.sets)
        ahead = len(window.samples) if self._plan.is_live else 0
        self._segmented_to = window.first_sample + ahead

    def ready(self, *, final: bool = False) -> Iterator[EmbeddedWindow]:
        """Start what can be started, and give the windows that are done; all, if `final`."""
        while self._submit_next(final):
            yield from self._collect(drain=False)
        yield from self._collect(drain=final)
        if final:
            yield from self.core.advance(_NEVER)

    def _submit_next(self, final: bool) -> bool:
        plan = self._plan
        # The last blocks of a file are shorter, so that the threads finish together.
        end = self._start + (plan.block // 2 if final and not plan.is_live else plan.block)
        first, last = _core.step_at(self._start), _core.step_at(end)
        context_from = max(first - plan.past, 0)
        context_to = (last + plan.future) * TRUNK_STEP_SAMPLES + _FRAME_OVERHANG
        if final and first * TRUNK_STEP_SAMPLES >= self._buffer.end:
            return False
        if not final and (self._segmented_to < end or self._buffer.end < context_to):
            return False
        steps = self.core.wanted(first, last)
        samples = self._buffer.read(context_from * TRUNK_STEP_SAMPLES, context_to)
        # Ten seconds may hold little speech, so a live mean is of all the frames that are not muted.
        speech = [] if plan.is_live else self.core.speech(context_from, last + plan.future)
        self._tasks.submit(
            partial(self._run, samples, speech, context_from, range(first, last), steps)
        )
        self._start = end
        return True

    def _run(
        self, samples: Floats, speech: list[bool], origin: int, block: range, steps: list[int]
    ) -> _Block:
        """One pass over the features of `steps`, joined end to end. `samples` begin at `origin`."""
        if not steps:
            return _Block(block.stop)
        features, context = _core.speech_fbank(samples, WINDOW_FEATURES, speech), self._plan.context
        before = (
            range(max(block.start - context, origin), block.start) if steps[0] == block[0] else ()
        )
        after = range(block.stop, block.stop + context) if steps[-1] == block[-1] else ()
        is_wanted = np.isin(
            origin + np.arange(len(features)) // _FEATURES_PER_STEP, [*before, *steps, *after]
        )
        if not is_wanted.any():
            return _Block(block.stop)
        return _Block(block.stop, steps, self._trunk(features[is_wanted])[len(before) :])

    def _collect(self, drain: bool) -> Iterator[EmbeddedWindow]:
        for end, steps, frames in self._tasks.results(drain=drain):
            if frames is not None:
                self.core.add_frames(steps, frames)
            yield from self.core.advance(end)
