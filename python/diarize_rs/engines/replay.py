"""A whole recording, put through an engine's live form."""

from collections.abc import Callable
from dataclasses import replace

from .._core import SAMPLE_RATE
from ..results.diarization import Diarization, from_core
from .base import LiveEngine, Recording


def replay(
    live: LiveEngine, recording: Recording, advance: Callable[[int], None] | None = None
) -> Diarization:
    """What a stream would give for the recording. `advance` is told the samples after each block."""
    turns, samples = [], 0
    for block in recording.blocks:
        turns += live.push(block)
        samples += len(block)
        if advance:
            advance(samples)
    turns += live.finish()
    centroids, embedder = live.embeddings() or (None, None)
    seconds = samples / SAMPLE_RATE
    turns.sort(key=lambda turn: (turn[0], turn[2]))
    origin = replace(recording.origin(seconds), embedder=embedder)
    return from_core(turns, None, centroids, seconds, origin)
