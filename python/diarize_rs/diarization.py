"""Who spoke when: the result of every engine."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from .arrays import Floats
from .errors import FormatError, OptionError, listed
from .files import StrPath
from .formats import result_json, rttm, svg, tables
from .formats.kinds import format_of
from .formats.rttm import require_recordings
from .options import require_number
from .origin import Origin
from .turn import (
    LATEST,
    NOBODY,
    UNNAMED,
    NumberedTurn,
    Turn,
    checked,
    in_milliseconds,
    named,
    numbered,
    speaker_label,
)

# In JSON, the speech that shaping dropped, and the pauses that it filled.
_SHAPING_KEYS = ("left_out", "filled")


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
            values["embeddings"] = np.array(self.embeddings, np.float32).reshape(len(speakers), 256)
            if not np.isfinite(values["embeddings"]).all():
                raise OptionError("the embeddings must be finite")
            values["embeddings"].flags.writeable = False
        vars(self).update(values)

    @classmethod
    def load(cls, path: StrPath, name: str | None = None) -> Diarization:
        """From our JSON, or from an RTTM file. `name` picks one of several recordings in it."""
        recordings = cls.load_all(path)
        if name is None and len(recordings) <= 1:
            return next(iter(recordings.values()), cls((), name=Path(path).stem))
        if name is None:
            raise FormatError(f"{path} has several recordings; name one of {listed(recordings)}")
        return require_recordings(path, recordings, [name])[0]

    @classmethod
    def load_all(cls, path: StrPath) -> dict[str, Diarization]:
        """Every recording in a JSON or RTTM file, by name."""
        if format_of(path) != "json":
            return {
                name: cls(tuple(turns), name=name) for name, turns in rttm.read_rttm(path).items()
            }
        document = result_json.read_json(path)
        try:
            version, result = (
                document.get("version", result_json.VERSION),
                cls._from_dict(document, Path(path).stem),
            )
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            problem = f"{error} is missing" if isinstance(error, KeyError) else error
            raise FormatError(f"{path} is not a diarization result: {problem}") from None
        result_json.require_version(path, version, result_json.VERSION)
        return {result.name: result}

    @classmethod
    def _from_dict(cls, document: dict[str, Any], name: str) -> Diarization:
        heard = document.get("heard")
        result = cls(
            tuple(result_json.turns_of(document["segments"])),
            duration=document.get("duration", 0.0),
            name=str(document.get("name") or name),
            heard=heard and (heard["start"], heard["end"]),
            recording_duration=document.get("recording_duration"),
            embedder=document.get("embedder"),
        )
        left_out, filled = (result_json.spans_of(document.get(key, ())) for key in _SHAPING_KEYS)
        unshaped = (
            _difference([*result, *result._unshaped(left_out)], filled)
            if left_out or filled
            else None
        )
        # Somebody may have edited the segments, and then what was derived from them no longer holds.
        exclusive = tuple(result_json.turns_of(document.get("exclusive_segments", ())))
        centroids = document.get("embeddings", {})
        return replace(
            result,
            exclusive_turns=exclusive if result._contains(exclusive) else None,
            unshaped_turns=unshaped,
            embeddings=np.array([centroids[who] for who in result.speakers])
            if centroids and centroids.keys() >= {*result.speakers}
            else None,
        )

    def _contains(self, exclusive: tuple[Turn, ...]) -> bool:
        """Whether some turns give all of this result's speech to one of its speakers at a time."""
        speakers = list(dict.fromkeys([*self.speakers, *(turn.speaker for turn in exclusive)]))
        own, other = numbered(self.turns, speakers), numbered(checked(exclusive), speakers)
        spans = [
            sum(end - start for start, end, *_ in _core.merge_gaps(turns, 0))
            for turns in (own, sorted(own + other, key=lambda turn: turn[0]))
        ]
        floors = [
            sum(end - start for start, end, *_ in turns) for turns in (_core.exclusive(own), other)
        ]
        return math.isclose(*spans, abs_tol=1e-3) and math.isclose(*floors, abs_tol=1e-3)

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.turns)

    def __len__(self) -> int:
        return len(self.turns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Diarization) and (self.turns, self.duration) == (
            other.turns,
            other.duration,
        )

    def __hash__(self) -> int:
        return hash((self.turns, self.duration))

    def __repr__(self) -> str:
        return f"<Diarization {self.name!r}: {len(self.speakers)} speakers, {len(self)} turns, {self.duration:.1f} s>"

    def _repr_svg_(self) -> str:
        return svg.write_svg(self.turns, self.speakers, self.duration)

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
        new = [names.get(speaker, speaker) for speaker in self.speakers]
        merged = list(dict.fromkeys(new))
        place = {old: merged.index(name) for old, name in zip(self.speakers, new, strict=True)}

        def renamed(turns: Iterable[Turn]) -> tuple[Turn, ...]:
            moved = [(start, end, place[who], confidence) for start, end, who, confidence in turns]
            return tuple(
                named(_core.merge_gaps(moved, 0) if len(merged) < len(new) else moved, merged)
            )

        embeddings = None
        if self.embeddings is not None:
            shares = np.zeros((len(merged), len(new)))
            shares[list(place.values()), range(len(new))] = list(self.talk_time().values())
            embeddings = shares / shares.sum(axis=1, keepdims=True) @ self.embeddings
        exclusive = self.exclusive_turns and renamed(self.exclusive_turns)
        new_names = dict(zip(self.speakers, new, strict=True))
        return replace(
            self,
            turns=renamed(self.turns),
            exclusive_turns=exclusive,
            unshaped_turns=self.unshaped_turns and _renamed(self.unshaped_turns, new_names),
            embeddings=embeddings,
        )

    def shaped(self, turns: Iterable[Turn]) -> Diarization:
        """Like `with_turns`, for turns that are another view of the same speech."""
        result = self.with_turns(turns)
        return replace(result, unshaped_turns=result._unshaped(self.unshaped_turns or self))

    def with_turns(self, turns: Iterable[Turn]) -> Diarization:
        """The same recording with other turns by the same speakers."""
        result = replace(
            self, turns=tuple(turns), embeddings=None, exclusive_turns=None, unshaped_turns=None
        )
        if self.embeddings is None:
            return result
        return replace(
            result,
            embeddings=self.embeddings[[self.speakers.index(who) for who in result.speakers]],
        )

    def numbered(self) -> list[NumberedTurn]:
        """The turns with each speaker as an index into `speakers`."""
        return numbered(self.turns, self.speakers)

    def to_rttm(self, name: str | None = None) -> str:
        """RTTM text, under the recording's name or another."""
        return rttm.write_rttm(name or self.name, self.turns)

    def to_dict(self, *, embeddings: bool = False) -> dict[str, Any]:
        """The content of `to_json`."""
        document: dict[str, Any] = {
            "version": result_json.VERSION,
            "name": self.name,
            "duration": self.duration,
        }
        if self.recording_duration is not None:
            document["recording_duration"] = self.recording_duration
        if self.heard is not None:
            document["heard"] = dict(zip(("start", "end"), self.heard, strict=True))
        document["num_speakers"] = len(self.speakers)
        document["segments"] = list(map(result_json.segment, self.turns))
        if unshaped := self.unshaped_turns:
            changes = _difference(unshaped, self), _difference(self, unshaped)
            for key, turns in zip(_SHAPING_KEYS, changes, strict=True):
                document |= {key: list(map(result_json.span, turns))} if turns else {}
        if self.exclusive_turns is not None and self.has_overlap:
            document["exclusive_segments"] = list(map(result_json.segment, self.exclusive_turns))
        if embeddings and self.embeddings is not None:
            document["embedder"] = self.embedder
            document["embeddings"] = dict(zip(self.speakers, self.embeddings.tolist(), strict=True))
        return document

    def to_json(self, *, embeddings: bool = False) -> str:
        """JSON that `load` reads back. `embeddings` identify people, so they are left out unless asked for."""
        return result_json.dumps(self.to_dict(embeddings=embeddings))

    def to_text(self) -> str:
        """A line for each turn, for people to read."""
        return tables.write_text(self.turns)

    def to_csv(self) -> str:
        """CSV with a header."""
        return tables.write_csv(self.turns)

    def to_audacity(self) -> str:
        """An Audacity label track."""
        return tables.write_audacity(self.turns)

    def to_annotation(self) -> Any:
        """A `pyannote.core.Annotation`. It needs that package."""
        from pyannote.core import Annotation, Segment

        annotation = Annotation(uri=self.name)
        for track, turn in enumerate(self):
            annotation[Segment(turn.start, turn.end), track] = turn.speaker
        return annotation

    def _unshaped(self, turns: Iterable[Turn]) -> tuple[Turn, ...]:
        return _renamed(turns, dict(zip(self.speakers, self.speakers, strict=True)))

    def _require_speakers(self, speakers: Iterable[str]) -> None:
        for speaker in speakers:
            if speaker not in self.speakers:
                raise OptionError(
                    f"there is no speaker {speaker!r} (there are {listed(self.speakers)})"
                )


def _difference(turns: Iterable[Turn], others: Iterable[Turn]) -> tuple[Turn, ...]:
    """Each speaker's speech in `turns` that they do not have in `others`."""
    spans: dict[str, list[NumberedTurn]] = {}
    for side, own in enumerate((turns, others)):
        for start, end, who, _ in own:
            spans.setdefault(who, []).append((start, end, side, None))
    remaining = (
        Turn(start, end, who)
        for who, both in spans.items()
        for start, end, side, _ in _core.merge_gaps(_core.solo(sorted(both)), 0)
        # Rounding a turn to milliseconds changes nothing.
        if side == 0 and end - start > 0.001
    )
    return tuple(sorted(remaining, key=lambda turn: turn.start))


def _renamed(turns: Iterable[Turn], names: Mapping[str, str]) -> tuple[Turn, ...]:
    return tuple(Turn(start, end, names.get(who, NOBODY)) for start, end, who, _ in turns)


def from_core(
    turns: list[NumberedTurn],
    exclusive: list[NumberedTurn] | None,
    embeddings: Floats | None,
    seconds: float,
    origin: Origin,
) -> Diarization:
    """The core's result for some seconds of audio, in whole milliseconds of their recording."""
    labels = [
        speaker_label(index) for index in range(max((turn[2] + 1 for turn in turns), default=0))
    ]
    start, end = origin.offset, origin.offset + seconds
    own = tuple(in_milliseconds(named(turns, labels), start, seconds))
    speakers = list(dict.fromkeys(turn.speaker for turn in checked(own)))
    return Diarization(
        own,
        duration=end,
        name=origin.name,
        heard=(start, end) if start or origin.stops_early else None,
        recording_duration=origin.recording_duration,
        embeddings=None
        if embeddings is None
        else embeddings[[labels.index(who) for who in speakers]],
        embedder=origin.embedder,
        exclusive_turns=None
        if exclusive is None
        else tuple(in_milliseconds(named(exclusive, labels), start, seconds)),
    )
