"""The audio of turns: chunks for a speech recogniser, and a file of one person's speech."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from .. import _core
from .._core import SAMPLE_RATE
from ..arrays import Floats, floats
from ..audio import Audio, AudioInput, SampleBuffer, as_audio
from ..audio.scale import at_full_scale
from ..errors import OptionError
from ..files import StrPath
from ..files.atomic import replacing
from ..files.guard import Guard
from ..options import require_number
from ..results.diarization import Diarization
from ..results.turn import Turn, in_milliseconds, named

# The comment in the audio that we write, by which a later run knows that it may replace it.
SIGNATURE = b"Cut out by diarize-rs"
_LOUDNESS_SAMPLES = SAMPLE_RATE // 10
# Across a longer pause, a recogniser is apt to invent words.
_LONGEST_PAUSE = 2.0
_FILE_KINDS = {
    ".wav": ("WAV", "PCM_16"),
    ".flac": ("FLAC", "PCM_16"),
    ".opus": ("OGG", "OPUS"),
    ".mp3": ("MP3", None),
}


def chunks(
    result: Diarization,
    audio: AudioInput | None = None,
    *,
    sample_rate: int | None = None,
    max_seconds: float = 30.0,
) -> Diarization:
    """Single-speaker spans of at most `max_seconds`, as long as they can be.

    With `audio`, a longer turn is cut at a quiet moment; without, into equal parts.
    """
    require_number("max_seconds", max_seconds, 1)
    exclusive = result.exclusive()
    # Rounding both ends to milliseconds must not carry a chunk past the limit.
    turns, longest = exclusive.numbered(), max_seconds - 0.002
    too_long = any(turn.duration > longest for turn in exclusive)
    loudness = (
        _loudness(as_audio(audio, sample_rate)) if too_long and audio is not None else floats([])
    )
    pieces = _core.split_long(turns, longest, loudness, _LOUDNESS_SAMPLES / SAMPLE_RATE)
    joined = named(_core.merge_neighbours(pieces, _LONGEST_PAUSE, longest), exclusive.speakers)
    return exclusive.shaped(in_milliseconds(joined, 0, result.duration))


def cut(
    turns: Iterable[Turn], audio: AudioInput, *, sample_rate: int | None = None
) -> Iterator[tuple[Turn, Floats]]:
    """Each turn with its 16 kHz samples, in one reading of the audio."""
    source, buffer = as_audio(audio, sample_rate), SampleBuffer()
    blocks = source.blocks()
    for turn in sorted(turns, key=lambda turn: turn.start):
        first, last = (round((time - source.start) * SAMPLE_RATE) for time in turn[:2])
        buffer.advance(blocks, first, last)
        yield turn, buffer.read(first, last)


def write_speech(
    result: Diarization, audio: AudioInput, path: StrPath, *, sample_rate: int | None = None
) -> None:
    """Write the audio of a result's turns, one after another, as WAV, FLAC, Opus or MP3."""
    import soundfile

    kind, subtype = speech_file_kind(path)
    source = as_audio(audio, sample_rate)
    Guard([source.file]).claim(Path(path))
    turns = named(_core.exclusive(result.numbered()), result.speakers)

    def seconds() -> Iterator[Floats]:
        for _, samples in cut(turns, source):
            for start in range(0, len(samples), SAMPLE_RATE):
                yield samples[start : start + SAMPLE_RATE]

    def write(blocks: Iterator[Floats]) -> None:
        with soundfile.SoundFile(scratch, "w", SAMPLE_RATE, 1, subtype, format=kind) as file:
            file.comment = SIGNATURE.decode()
            for block in blocks:
                file.write(block)

    with replacing(path) as scratch:
        try:
            at_full_scale(write, seconds)
        except (soundfile.LibsndfileError, AssertionError) as error:
            raise OSError(f"{path}: cannot be written; is the disk full?") from error


def speech_file_kind(path: StrPath) -> tuple[str, str | None]:
    """The container and the coding that a file name calls for."""
    if (suffix := Path(path).suffix.lower()) not in _FILE_KINDS:
        raise OptionError(f"{path} must end in one of {', '.join(_FILE_KINDS)}")
    return _FILE_KINDS[suffix]


def _loudness(audio: Audio) -> Floats:
    """The variance of each tenth of a second, from time 0."""
    pending = np.zeros(round(audio.start * SAMPLE_RATE) % _LOUDNESS_SAMPLES, np.float32)
    cells = [np.zeros(round(audio.start * SAMPLE_RATE) // _LOUDNESS_SAMPLES, np.float32)]
    for block in audio.blocks():
        pending = np.concatenate([pending, block])
        whole = len(pending) - len(pending) % _LOUDNESS_SAMPLES
        cells.append(pending[:whole].reshape(-1, _LOUDNESS_SAMPLES).var(axis=1))
        pending = pending[whole:]
    return floats(np.concatenate(cells))
