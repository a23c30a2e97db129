"""Reverberation and noise for composed recordings."""

import numpy as np
from scipy import signal

from readers import RATE


def reverberant_tail(white, seconds):
    """`white` noise as the tail of a room's response: of unit energy, and 60 dB down in `seconds`."""
    tail = white * np.exp(-6.9 * np.arange(len(white)) / (seconds * RATE))
    return tail / np.linalg.norm(tail)


def room_noise(length, rng):
    return signal.lfilter([1], [1, -0.9], rng.standard_normal(length))


def noise_under(mix, decibels, rng):
    """Room noise that many decibels under `mix`."""
    noise = room_noise(len(mix), rng)
    return noise * mix.std() / noise.std() * 10 ** (-decibels / 20)
