"""Compose conversations in which each person has a microphone that also hears the others."""

from itertools import product

import numpy as np
from scipy import signal

from acoustics import reverberant_tail, room_noise
from readers import RATE, fill

# Decibels by which a microphone hears the others more quietly, and between the extreme gains.
LEAKAGES, GAIN_GAPS = (-30, -20, -10), (0, 6, 12)
SECONDS = 90


def overheard(speech, rng):
    """`speech` from across a room, at the same power: later, duller and reverberant."""
    tail = reverberant_tail(rng.standard_normal(RATE // 2), rng.uniform(0.3, 0.6))
    response = np.r_[np.zeros(rng.integers(40, 200)), 1, tail]
    heard = signal.lfilter([1], [1, -0.5], signal.oaconvolve(speech, response)[: len(speech)])
    return heard * speech.std() / heard.std()


def render(turns, voices, leakage, gain_gap, rng):
    """`[samples, channels]`, with a channel for each speaker of `turns`."""
    length = int((max(end for _, end, _ in turns) + 0.5) * RATE)
    people = sorted({who for *_, who in turns})
    own = [fill(turns, who, voice, length, rng) for who, voice in zip(people, voices, strict=False)]
    gains = rng.permutation(np.linspace(0, -gain_gap, len(people)))
    channels = []
    for speech, gain in zip(own, gains, strict=True):
        others = sum(overheard(other, rng) for other in own if other is not speech)
        noise = room_noise(length, rng) * 2e-4
        channels.append((speech + others * 10 ** (leakage / 20) + noise) * 10 ** (gain / 20))
    return np.column_stack(channels) / max(1, np.abs(channels).max())


def conversations(voices, excerpt, rng):
    """The name, turns and samples of two conversations for each leakage and gap in gain."""
    for leakage, gain_gap, take in product(LEAKAGES, GAIN_GAPS, "ab"):
        turns = excerpt(2, SECONDS, rng)
        chosen = [voices[i] for i in rng.permutation(len(voices))]
        samples = render(turns, chosen, leakage, gain_gap, rng)
        yield f"leak{-leakage}_gap{gain_gap:02}{take}", turns, samples
