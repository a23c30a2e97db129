"""Diarization error rate and Jaccard error rate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import _core
from ..errors import OptionError
from ..options import require_number
from ..results.diarization import Diarization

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


def compare(
    reference: Diarization, hypothesis: Diarization, collar: float, uem: Regions | None = None
) -> Score:
    """The errors in the regions of `uem`, as far as both results cover them."""
    require_number("collar", collar)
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
