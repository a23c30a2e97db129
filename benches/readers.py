"""Read speech, as the material of composed conversations."""

import numpy as np
import soundfile

RATE = 16_000


def read_voice(folder):
    """A reader's speech at a common level, with pauses over 0.2 s cut short."""
    samples, _ = soundfile.read(folder / "main.opus", dtype="float32")
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    level = 10 * np.log10((frames**2).mean(axis=1) + 1e-10)
    loud = level > np.percentile(level, 95) - 28
    speech = frames[np.convolve(loud, np.ones(21), "same") > 0].ravel()
    return speech * 0.05 / speech.std()


def fill(turns, who, voice, length, rng):
    """`length` samples, with `voice` running on from a random place through the turns of `who`."""
    track = np.zeros(length, np.float32)
    cursor = rng.integers(len(voice))
    for start, end, _ in (turn for turn in turns if turn[2] == who):
        span = np.arange(int(start * RATE), int(end * RATE))
        track[span] = voice.take(cursor + np.arange(len(span)), mode="wrap")
        cursor += len(span)
    return track
