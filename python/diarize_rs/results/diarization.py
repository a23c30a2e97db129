"""Who spoke when: the result of every engine."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..arrays import Floats
from ..errors import OptionError, listed
from ..files import StrPath
from ..options import require_number
from .origin import Origin
from .turn import (
    LATEST,
    UNNAMED,
    NumberedTurn,
    Turn,
    by_label,
    checked,
    keep_names,
    labelled,
    named,
    numbered,
    with_names,
)


@dataclass(frozen=True, eq=False, repr=False)
class Diarization:
    """An immutable set of turns. Iterating gives them sorted by start.

    Attributes:
        turns: Any `Turn`s, or `(start, end, speaker)` tuples.
        duration: The second at which the audio ends; at least that at which the last turn does.
        name: The recording's name, as RTTM files have it.
        heard: The start and end of the part that was diarized; None if that is the whole recording.
        recording_duration: Seconds of the whole recording, if that is known.
        speakers: In the order in which they first speak.
        embeddings: One raw 256-value centroid for each of `speakers`, if there are any.
        embedder: The identity of the weights behind `embeddings`.
        exclusive_turns: The engine's own choice of one speaker at a time; see `exclusive`.
        unshaped_turns: The turns before any were dropped, cut or joined, which decide whose each
            word is. Speakers who are no longer in the result have an empty name there.
    """

    turns: tuple[Turn, ...]
    _: KW_ONLY
    duration: float = 0.0
    name: str = UNNAMED
    heard: tuple[float, float] | None = None
    recording_duration: float | None = None
    embeddings: Floats | None = None
    embedder: str | None = None
    exclusive_turns: tuple[Turn, ...] | None = None
    unshaped_turns: tuple[Turn, ...] | None = None
    speakers: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        turns = checked(self.turns)
        speakers = tuple(dict.fromkeys(turn.speaker for turn in turns))
        require_number("duration", self.duration, 0, LATEST)
        values: dict[str, Any] = {"turns": turns, "speakers": speakers}
        values["duration"] = max([float(self.duration), *(turn.end for turn in turns)])
        values["name"] = unicodedata.normalize("NFC", self.name) or UNNAMED
        if self.heard is not None:
            start, end = self.heard
            require_number("the start of what was heard", start, 0, LATEST)
            require_number("the end of what was heard", end, start, LATEST)
            values["heard"] = float(start), float(end)
        if self.recording_duration is not None:
            require_number("recording_duration", self.recording_duration, 0, LATEST)
        if self.exclusive_turns is not None:
            values["exclusive_turns"] = checked(self.exclusive_turns)
        if self.embeddings is not None:
            values["embeddings"] = np.array(self.embeddings, np.float32).reshape(
                len(speakers), _core.EMBEDDING_DIM
            )
            if not np.isfinite(values["embeddings"]).all():
                raise OptionError("the embeddings must be finite")
            values["embeddings"].flags.writeable = False
        vars(self).update(values)

    @classmethod
    def load(cls, path: StrPath, name: str | None = None) -> Diarization:
        """From our JSON, or from an RTTM file. `name` picks one of several recordings in it."""
        from ..formats.reading import read_result

        return read_result(path, name)

    @classmethod
    def load_all(cls, path: StrPath) -> dict[str, Diarization]:
        """Every recording in a JSON or RTTM file, by name."""
        from ..formats.reading import read_results

        return read_results(path)

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.turns)

    def __len__(self) -> int:
        return len(self.turns)

    def __eq__(self, other: object) -> bool:
        """The same turns and duration, and the same embeddings if both have any.

        JSON leaves embeddings out by default, and must still read back as an equal result.
        """
        if not isinstance(other, Diarization):
            return NotImplemented
        if (self.turns, self.duration) != (other.turns, other.duration):
            return False
        if self.embeddings is None or other.embeddings is None:
            return True
        return np.array_equal(self.embeddings, other.embeddings)

    def __hash__(self) -> int:
        return hash((self.turns, self.duration))

    def __repr__(self) -> str:
        return f"<Diarization {self.name!r}: {len(self.speakers)} speakers, {len(self)} turns, {self.duration:.1f} s>"

    def _repr_svg_(self) -> str:
        from ..formats import svg

        return svg.write_svg(self)

    @property
    def has_overlap(self) -> bool:
        """Whether two turns ever run at once."""
        return any(later.start < earlier.end for earlier, later in pairwise(self.turns))

    def covered(self) -> tuple[float, float]:
        """The times that the result speaks for. The end is infinite if the recording was heard out."""
        start, end = self.heard or (0.0, math.inf)
        return start, math.inf if end >= (self.recording_duration or math.inf) else end

    def talk_time(self) -> dict[str, float]:
        """Seconds for which each speaker talks."""
        seconds = dict.fromkeys(self.speakers, 0.0)
        for turn in named(_core.merge_gaps(self.numbered(), 0), self.speakers):
            seconds[turn.speaker] += turn.duration
        return seconds

    def overlap_time(self) -> dict[str, float]:
        """Seconds for which each speaker talks at the same time as another."""
        return dict(zip(self.speakers, _core.overlap_seconds(self.numbered()), strict=True))

    def exclusive(self) -> Diarization:
        """One speaker at a time: the engine's likeliest, or else whoever began first."""
        turns = self.exclusive_turns
        return self.shaped(
            named(_core.exclusive(self.numbered()), self.speakers) if turns is None else turns
        )

    def merge_gaps(self, seconds: float) -> Diarization:
        """Each speaker's shorter pauses filled. A result without overlap stays without."""
        require_number("the gap", seconds)
        turns = self.numbered()
        merged = (
            _core.merge_gaps(turns, seconds)
            if self.has_overlap
            else _core.merge_neighbours(turns, seconds, math.inf)
        )
        return self.shaped(named(merged, self.speakers))

    def drop_short(self, seconds: float) -> Diarization:
        """Without the turns that are shorter."""
        require_number("the shortest turn", seconds)
        return self.shaped(turn for turn in self if round(turn.duration, 6) >= seconds)

    def only(self, *speakers: str) -> Diarization:
        """The turns of some speakers alone."""
        self._require_speakers(speakers)
        return self.shaped(turn for turn in self if turn.speaker in speakers)

    def rename(self, names: Mapping[str, str]) -> Diarization:
        """With new names. Speakers who get the same name become one."""
        self._require_speakers(names)
        new_names = {who: names.get(who, who) for who in self.speakers}
        speakers = list(dict.fromkeys(new_names.values()))
        new_number = {old: speakers.index(new) for old, new in new_names.items()}

        def renamed(turns: Iterable[Turn]) -> tuple[Turn, ...]:
            moved = [
                (start, end, new_number[who], confidence) for start, end, who, confidence in turns
            ]
            if len(speakers) < len(self.speakers):
                moved = _core.merge_gaps(moved, 0)
            return tuple(named(moved, speakers))

        embeddings = None
        if self.embeddings is not None:
            # A merged speaker's embedding is the mean of its parts, weighted by their talk time.
            weights = np.zeros((len(speakers), len(self.speakers)))
            for old_number, (who, seconds) in enumerate(self.talk_time().items()):
                weights[new_number[who], old_number] = seconds
            embeddings = weights / weights.sum(axis=1, keepdims=True) @ self.embeddings
        return replace(
            self,
            turns=renamed(self.turns),
            exclusive_turns=self.exclusive_turns and renamed(self.exclusive_turns),
            unshaped_turns=self.unshaped_turns and with_names(self.unshaped_turns, new_names),
            embeddings=embeddings,
        )

    def shaped(self, turns: Iterable[Turn]) -> Diarization:
        """Like `with_turns`, for turns that are another view of the same speech."""
        result = self.with_turns(turns)
        return replace(
            result, unshaped_turns=keep_names(self.unshaped_turns or self, result.speakers)
        )

    def with_turns(self, turns: Iterable[Turn]) -> Diarization:
        """The same recording with other turns by the same speakers."""
        result = replace(
            self, turns=tuple(turns), embeddings=None, exclusive_turns=None, unshaped_turns=None
        )
        return result if self.embeddings is None else result.with_centroids(self.centroids())

    def centroids(self) -> dict[str, Floats]:
        """Each speaker's row of `embeddings`; empty if there are none."""
        if self.embeddings is None:
            return {}
        return dict(zip(self.speakers, self.embeddings, strict=True))

    def with_centroids(self, centroids: Mapping[str, ArrayLike]) -> Diarization:
        """With `embeddings` picked by speaker from `centroids`, which may have more."""
        return replace(self, embeddings=np.array([centroids[who] for who in self.speakers]))

    def numbered(self) -> list[NumberedTurn]:
        """The turns with each speaker as an index into `speakers`."""
        return numbered(self.turns, self.speakers)

    def to_rttm(self, name: str | None = None) -> str:
        """RTTM text, under the recording's name or another."""
        from ..formats import rttm

        return rttm.write_rttm(self, name)

    def to_dict(self, *, embeddings: bool = False) -> dict[str, Any]:
        """The content of `to_json`."""
        from ..formats import result_json

        return result_json.to_document(self, embeddings)

    def to_json(self, *, embeddings: bool = False) -> str:
        """JSON that `load` reads back. `embeddings` identify people, so they are left out unless asked for."""
        from ..formats import result_json

        return result_json.write_result_json(self, embeddings)

    def to_text(self) -> str:
        """A line for each turn, for people to read."""
        from ..formats import text

        return text.write_result_text(self)

    def to_csv(self) -> str:
        """CSV with a header."""
        from ..formats import csv

        return csv.write_csv(self)

    def to_audacity(self) -> str:
        """An Audacity label track."""
        from ..formats import audacity

        return audacity.write_audacity(self)

    def to_annotation(self) -> Any:
        """A `pyannote.core.Annotation`. It needs that package."""
        from pyannote.core import Annotation, Segment

        annotation = Annotation(uri=self.name)
        for track, turn in enumerate(self):
            annotation[Segment(turn.start, turn.end), track] = turn.speaker
        return annotation

    def _require_speakers(self, speakers: Iterable[str]) -> None:
        for speaker in speakers:
            if speaker not in self.speakers:
                raise OptionError(
                    f"there is no speaker {speaker!r} (there are {listed(self.speakers)})"
                )


def from_core(
    turns: list[NumberedTurn],
    exclusive: list[NumberedTurn] | None,
    embeddings: Floats | None,
    seconds: float,
    origin: Origin,
) -> Diarization:
    """The core's result for some seconds of audio, in whole milliseconds of their recording."""
    start, end = origin.offset, origin.offset + seconds
    result = Diarization(
        labelled(turns, start, seconds),
        duration=end,
        name=origin.name,
        heard=(start, end) if start or origin.stops_early else None,
        recording_duration=origin.recording_duration,
        embedder=origin.embedder,
        exclusive_turns=None if exclusive is None else labelled(exclusive, start, seconds),
    )
    return result if embeddings is None else result.with_centroids(by_label(embeddings))
