"""Diarization error rate and Jaccard error rate."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _core
from .diarization import Diarization
from .errors import FormatError, OptionError
from .files import StrPath
from .formats.rttm import read_uem, require_recordings
from .options import require_number
from .turn import UNNAMED

type Regions = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Score:
    """Errors in seconds, with overlap scored. Rates are fractions.

    Attributes:
        speech: Reference speech that was scored; two people at once count twice.
        missed: Reference speech with no speaker in the hypothesis.
        false_alarm: Hypothesis speech with no speaker in the reference.
        confusion: Speech given to the wrong speaker.
        collar: Seconds left unscored on each side of every reference boundary, as in md-eval.
        jaccard_errors: One for each reference speaker.
        mapping: The hypothesis speaker matched to each reference speaker, for one recording.
    """

    speech: float
    missed: float
    false_alarm: float
    confusion: float
    collar: float
    jaccard_errors: tuple[float, ...]
    mapping: dict[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def pooled(cls, scores: Iterable[Score]) -> Score:
        """The score of several recordings taken as one."""
        each = list(scores)
        parts = ("speech", "missed", "false_alarm", "confusion")
        speech, missed, false_alarm, confusion = (
            sum(getattr(one, part) for one in each) for part in parts
        )
        errors = tuple(error for one in each for error in one.jaccard_errors)
        return cls(speech, missed, false_alarm, confusion, each[0].collar if each else 0.0, errors)

    def share(self, seconds: float) -> float:
        """Some seconds of error as a fraction of the speech. With no speech, any error is 1."""
        return seconds / self.speech if self.speech else float(seconds > 0)

    @property
    def der(self) -> float:
        """The diarization error rate."""
        return self.share(self.missed + self.false_alarm + self.confusion)

    @property
    def jer(self) -> float:
        """The Jaccard error rate: the mean over reference speakers."""
        errors = self.jaccard_errors
        return sum(errors) / len(errors) if errors else self.der

    def to_dict(self) -> dict[str, Any]:
        """The rates, the seconds and the convention."""
        seconds = {
            name: getattr(self, name) for name in ("speech", "missed", "false_alarm", "confusion")
        }
        return {
            "der": self.der,
            "jer": self.jer,
            **seconds,
            "collar": self.collar,
            "collar_is": "per side",
        }

    def __str__(self) -> str:
        return (
            f"DER {self.der:.2%} (missed {self.share(self.missed):.2%}, "
            f"false alarm {self.share(self.false_alarm):.2%}, "
            f"confusion {self.share(self.confusion):.2%}), JER {self.jer:.2%}; "
            f"{self.speech:.1f} s of speech, collar {self.collar:g} s per side"
        )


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
    require_number("collar", collar)
    if not isinstance(hypothesis, Diarization):
        if not isinstance(reference, Diarization):
            return Score.pooled(score_files(reference, hypothesis, collar=collar, uem=uem).values())
        hypothesis = recording_in(hypothesis, reference.name)
    if not isinstance(reference, Diarization):
        reference = recording_in(reference, hypothesis.name)
    if isinstance(uem, str | os.PathLike):
        uem = require_recordings(uem, read_uem(uem), [reference.name])[0]
    regions = None if uem is None else [(start, end) for start, end in uem]
    if regions and not all(start <= end for start, end in regions):
        raise OptionError("each region of uem needs start <= end")
    if reference.heard or hypothesis.heard:
        first, last = common_part(reference, hypothesis)
        if first >= last:
            raise OptionError(
                f"the reference and the result cover different parts of {reference.name}"
            )
        within = [(first, last)] if regions is None else regions
        clipped = [(max(start, first), min(end, last)) for start, end in within]
        regions = [(start, end) for start, end in clipped if start < end]
    seconds, errors, pairs = _core.score(
        reference.numbered(), hypothesis.numbered(), regions, collar
    )
    mapping = {reference.speakers[one]: hypothesis.speakers[other] for one, other in pairs}
    return Score(*seconds, collar, tuple(errors), mapping)


def common_part(one: Diarization, other: Diarization) -> tuple[float, float]:
    """The times that both results speak for."""
    starts, ends = zip(one.covered(), other.covered(), strict=True)
    return max(starts), min(ends)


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
