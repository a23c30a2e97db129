"""An embedding for each speaker of a result that has none, from a second reading of the audio."""

from dataclasses import replace
from functools import partial

import numpy as np

from .. import _core
from .._core import SAMPLE_RATE
from ..arrays import floats
from ..audio import Audio
from ..networks.loader import Networks
from ..results.diarization import Diarization
from ..results.turn import Turn, named
from ..speakers.clips import cut

# A centroid stops improving well before this much speech.
_SECONDS_PER_SPEAKER = 40
_LONGEST_PIECE = 10.0
_SHORTEST_PIECE = 0.25


def embed_speakers(result: Diarization, audio: Audio, networks: Networks) -> Diarization:
    """`result` with centroids of each speaker's longest solos; zeros for one who has none."""
    embedder = networks.embedder()
    sums = np.zeros((len(result.speakers), _core.EMBEDDING_DIM))
    weights = np.zeros((len(result.speakers), 1))
    for turn, samples in cut(_longest_solos(result), audio):
        if len(samples) >= _SHORTEST_PIECE * SAMPLE_RATE and samples.any():
            row = result.speakers.index(turn.speaker)
            embedding, frames = networks.pool.run(partial(embedder.embed_speech, samples))
            sums[row] += frames * embedding
            weights[row] += frames
    return replace(
        result, embeddings=floats(sums / np.maximum(weights, 1)), embedder=embedder.identity
    )


def _longest_solos(result: Diarization) -> list[Turn]:
    pieces = _core.split_long(_core.solo(result.numbered()), _LONGEST_PIECE, floats([]), 1)
    heard, chosen = dict.fromkeys(result.speakers, 0.0), []
    for piece in sorted(named(pieces, result.speakers), key=lambda piece: -piece.duration):
        if heard[piece.speaker] < _SECONDS_PER_SPEAKER:
            heard[piece.speaker] += piece.duration
            chosen.append(piece)
    return chosen
