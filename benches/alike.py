"""Compose two-person conversations of the most alike readers, through one room, noise and codec.

In `compose.py`'s other sets each reader brings a channel of their own, which rewards merging.
"""

import io
from itertools import combinations

import numpy as np
import soundfile
from scipy import signal

from acoustics import noise_under, reverberant_tail
from common import SHARED
from diarize_rs import Plda, stages
from readers import RATE, fill

PAIRS = 6
SECONDS = (60, 90, 150)
# Reverberation time, signal-to-noise ratio in dB, and soundfile's rate, format and subtype.
CHANNELS = {
    "call": (0.3, 20, (8000, "WAV", "GSM610")),
    "office": (0.5, 12, (8000, "WAV", "ULAW")),
    "hall": (0.8, 10, (16000, "OGG", "OPUS")),
    "gated": (0.5, 15, (16000, "MP3", "MPEG_LAYER_III")),
}
# A reader's passages have a cosine of about 0.85 to their median one, and acted ones 0.4 to 0.7.
ACTED = 0.7
WINDOW, PASSAGES_PER_WINDOW, WINDOW_FRAMES = 10 * RATE, 3, 589


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def own_voice(speech, mean):
    """A reader's speech without the passages of 3.3 s in which they act, and its centroid."""
    windows = speech[: len(speech) // WINDOW * WINDOW].reshape(-1, WINDOW)
    thirds = np.eye(PASSAGES_PER_WINDOW)[
        np.arange(WINDOW_FRAMES) * PASSAGES_PER_WINDOW // WINDOW_FRAMES
    ]
    embeddings = [stages.embed(window, thirds).embeddings for window in windows]
    directions = unit(np.concatenate(embeddings) - mean)
    is_own = directions @ unit(np.median(directions, axis=0)) > ACTED
    passages = np.array_split(windows.ravel(), len(directions))
    kept = [passage for passage, keep in zip(passages, is_own, strict=True) if keep]
    return np.concatenate(kept), unit(directions[is_own].mean(axis=0))


def interview(seconds, rng):
    """Turns of a guest, who has half to nine tenths of the talk, and of a host who also replies."""
    host_share = rng.uniform(0.1, 0.5)
    turns, now = [], rng.uniform(0, 1)

    def say(who, length):
        nonlocal now
        turns.append((now, now + length, who))
        now += length + max(rng.normal(0.4, 0.35), -0.2)

    while now < seconds:
        exchange = np.clip(rng.lognormal(np.log(13), 0.4), 6, 30)
        say("host", max(host_share * exchange, 0.8))
        parts = rng.integers(1, 4)
        for part in range(parts):
            if part and rng.random() < 0.6:
                say("host", rng.uniform(0.4, 0.9))
            say("guest", (1 - host_share) * exchange / parts)
    return turns


def through(channel, dry, turns, rng):
    """`dry` as one microphone and codec give it."""
    reverberation, snr, (rate, container, codec) = CHANNELS[channel]
    tail = reverberant_tail(rng.standard_normal(RATE), reverberation)
    mix = signal.oaconvolve(dry, np.r_[1, tail * 1.5 * reverberation])[: len(dry)]
    mix += noise_under(mix, snr, rng)
    if channel == "gated":
        is_open = np.zeros(len(mix), bool)
        for start, end, _ in turns:
            is_open[int(start * RATE) : int((end + 0.05) * RATE)] = True
        mix *= is_open
    coded = io.BytesIO()
    resampled = signal.resample_poly(0.5 * mix / np.abs(mix).max(), rate, RATE)
    soundfile.write(coded, resampled, rate, codec, format=container)
    decoded, _ = soundfile.read(io.BytesIO(coded.getvalue()))
    return signal.resample_poly(decoded, RATE, rate)


def conversations(voices, rng):
    """The name, turns and samples of each conversation between the most alike of `voices`."""
    mean = Plda.load(SHARED / "models").arrays["mean1"]
    readers = [own_voice(voice, mean) for voice in voices]
    pairs = sorted(combinations(readers, 2), key=lambda pair: -pair[0][1] @ pair[1][1])
    for number, pair in enumerate(pairs[:PAIRS]):
        for place, channel in enumerate(CHANNELS):
            turns = interview(SECONDS[(number + place) % len(SECONDS)], rng)
            dry = np.zeros(int((turns[-1][1] + 0.5) * RATE))
            for who, (speech, _) in zip(rng.permutation(["host", "guest"]), pair, strict=True):
                dry += fill(turns, who, speech, len(dry), rng) * 10 ** (rng.uniform(-3, 3) / 20)
            yield f"{channel}{number}", turns, through(channel, dry, turns, rng)
