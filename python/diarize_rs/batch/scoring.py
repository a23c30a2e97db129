"""Scoring results or files, whose recordings are matched by name."""

import os
from collections.abc import Sequence

from ..errors import FormatError
from ..files import StrPath
from ..formats.rttm import read_uem, require_recordings
from ..metrics.error_rates import Regions, Score, compare
from ..results.diarization import Diarization
from ..results.turn import UNNAMED


def score(
    reference: Diarization | StrPath,
    hypothesis: Diarization | StrPath,
    *,
    collar: float = 0.0,
    uem: Regions | StrPath | None = None,
) -> Score:
    """Score a result. Two files are matched by recording name, and pooled.

    Args:
        reference: A `Diarization`, or an RTTM or JSON file.
        hypothesis: The same.
        collar: Seconds to leave out on each side of every reference boundary. pyannote.metrics
            takes the total width, so its 0.5 is our 0.25.
        uem: The `(start, end)` regions to score, or a UEM file; everything by default. Either way,
            only the part that a result heard is scored.
    """
    if not isinstance(hypothesis, Diarization):
        if not isinstance(reference, Diarization):
            return Score.pooled(score_files(reference, hypothesis, collar=collar, uem=uem).values())
        hypothesis = recording_in(hypothesis, reference.name)
    if not isinstance(reference, Diarization):
        reference = recording_in(reference, hypothesis.name)
    if isinstance(uem, str | os.PathLike):
        uem = require_recordings(uem, read_uem(uem), [reference.name])[0]
    return compare(reference, hypothesis, collar, uem)


def score_files(
    reference: StrPath,
    hypothesis: StrPath,
    *,
    collar: float = 0.0,
    uem: Regions | StrPath | None = None,
) -> dict[str, Score]:
    """The score of each recording. Both files must name the same ones."""
    expected, found = Diarization.load_all(reference), Diarization.load_all(hypothesis)
    if not expected:
        raise FormatError(f"{reference} has no SPEAKER line")
    if not found and len(expected) == 1:
        # An RTTM file has no other way to say that its one recording is silent.
        found = dict.fromkeys(expected, Diarization(()))
    results = require_recordings(hypothesis, found, expected)
    require_recordings(reference, expected, found)
    regions: Sequence[Regions | None] = (
        require_recordings(uem, read_uem(uem), expected)
        if isinstance(uem, str | os.PathLike)
        else [uem] * len(expected)
    )
    return {
        name: score(expected[name], result, collar=collar, uem=own)
        for name, result, own in zip(expected, results, regions, strict=True)
    }


def recording_in(path: StrPath, name: str) -> Diarization:
    """The recording of a name in a file. Audio from memory or a pipe has none, and takes the only one."""
    return Diarization.load(path, None if name == UNNAMED else name)
