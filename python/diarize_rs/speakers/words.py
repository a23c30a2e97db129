"""Giving each word of a transcript the speaker who said it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..errors import warn
from ..files import StrPath
from ..results.diarization import Diarization
from ..results.transcript import Parts, Recognised, Transcript, as_transcript
from ..results.turn import NOBODY, clock, numbered
from .word_clock import are_milliseconds, require_same_clock

# Seconds by which a word may lie after the end of the recording, and still be of it.
_END_TOLERANCE = 1.0


def assign_words(result: Diarization, words: Transcript | StrPath | Recognised) -> Transcript:
    """Give each word the speaker who said it.

    A word has no speaker if it lies outside the part that was heard, if its speaker was dropped
    from the result, or if nobody talks at all.

    Args:
        result: Who spoke when, in the recording that the words are of.
        words: A `Transcript`, a file that `Transcript.load` reads, or what `Transcript` takes.

    Raises:
        FormatError: If the words cannot be read, or are not on the recording's clock.
    """
    parts = on_clock_of(result, as_transcript(words, speakers=False)).parts
    turns = numbered(result.unshaped_turns or result, (*result.speakers, NOBODY))
    who = parts.words.assign(sorted(turns, key=lambda turn: turn[0]))
    has_speaker = (who >= 0) & _were_heard(parts.words, result)
    who = np.where(has_speaker, who, len(result.speakers))
    return Transcript.from_parts(parts._replace(who=who, names=(*result.speakers, None)))


def on_clock_of(result: Diarization, transcript: Transcript) -> Transcript:
    """The transcript with times that are the recording's seconds.

    Raises:
        FormatError: If they are not, and cannot be put right for certain.
    """
    if not len(transcript) or not (result.unshaped_turns or result.turns):
        return transcript
    items, words, who, names = transcript.parts
    if are_milliseconds(*words.times(), result):
        starts, ends = np.array([items.starts, items.ends], float) / 1000
        items = replace(items, starts=starts.tolist(), ends=ends.tolist())
        words = items.split()
    require_same_clock(*words.times(), result)
    length = result.recording_duration or math.inf
    if words.times()[1].max() > length + _END_TOLERANCE:
        # Whisper may end its last segment with its window, long after the recording.
        starts, ends = np.array([items.starts, items.ends], float)
        ends[(starts < length) & (ends > length + _END_TOLERANCE)] = length
        items = replace(items, ends=ends.tolist())
        words = items.split()
    return Transcript.from_parts(Parts(items, words, who, names))


def _were_heard(words: _core.Words, result: Diarization) -> NDArray[np.bool_]:
    starts, ends = words.times()
    middles, (first, last) = (starts + ends) / 2, result.covered()
    in_part = (first <= middles) & (middles <= last)
    is_late = starts > (result.recording_duration or math.inf) + _END_TOLERANCE
    if is_late.any():
        warn(f"{is_late.sum()} word(s) come after the end of {result.name}, and have no speaker")
    elif len(in_part) and not in_part.any():
        warn(f"no word lies in the part of {result.name} that was heard, from {clock(first)} on")
    return np.asarray(in_part & ~is_late)
