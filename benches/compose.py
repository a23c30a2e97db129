"""Compose labelled conversations from read speech and real turn-taking patterns.

    python benches/compose.py OUT_DIR

Writes three sets of WAV and RTTM files. `tune` and `held_out` share no voice and no
pattern; `crowd` draws on all voices, for 11 to 15 speakers.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from common import DATA

RATE = 16_000
ROOMS = ("studio", "hall", "phone")
# (speakers, seconds) of each conversation in a set.
HALF_PLAN = [(n, s) for n in (1, 2, 2, 3, 4, 4, 5, 6, 8) for s in (40, 120, 300)] + [(4, 900)]
CROWD_PLAN = [(11, 400), (13, 600), (15, 600)]


def read_voice(folder):
    """A reader's speech at a common level, with pauses over 0.2 s cut short."""
    samples, _ = soundfile.read(folder / "main.opus", dtype="float32")
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    level = 10 * np.log10((frames**2).mean(axis=1) + 1e-10)
    loud = level > np.percentile(level, 95) - 28
    speech = frames[np.convolve(loud, np.ones(21), "same") > 0].ravel()
    return speech * 0.05 / speech.std()


def read_patterns():
    patterns = defaultdict(list)
    for path in sorted((DATA / "patterns").glob("*.rttm")):
        for fields in map(str.split, path.read_text().splitlines()):
            start = float(fields[3])
            patterns[fields[1]].append((start, start + float(fields[4]), fields[7]))
    return [patterns[name] for name in sorted(patterns)]


def excerpt(patterns, speakers, seconds, rng):
    """A random stretch of a real conversation in which exactly `speakers` people talk."""
    weights = np.array([max(end for _, end, _ in turns) for turns in patterns])
    while True:
        index = rng.choice(len(patterns), p=weights / weights.sum())
        origin = rng.uniform(0, max(weights[index] - seconds, 0))
        turns = [
            (max(start - origin, 0), min(end - origin, seconds), who)
            for start, end, who in patterns[index]
            if end > origin + 0.1 and start < origin + seconds - 0.1
        ]
        talk = sum(end - start for start, end, _ in turns)
        if len({who for *_, who in turns}) == speakers and talk > 0.6 * seconds:
            return sorted(turns)


def render(turns, voices, room, rng):
    """Fill each speaker's turns with one of `voices`, as heard in `room`."""
    length = int((max(end for _, end, _ in turns) + 0.5) * RATE)
    mix = np.zeros(length, np.float32)
    for who, voice in zip(sorted({who for *_, who in turns}), voices, strict=False):
        track = np.zeros(length, np.float32)
        cursor = rng.integers(len(voice))
        for start, end, _ in (turn for turn in turns if turn[2] == who):
            span = np.arange(int(start * RATE), int(end * RATE))
            track[span] = voice.take(cursor + np.arange(len(span)), mode="wrap")
            cursor += len(span)
        if room == "hall":
            decay = np.exp(-6.9 * np.arange(8000) / (rng.uniform(0.3, 0.6) * RATE))
            tail = rng.standard_normal(8000) * decay
            response = np.r_[1, tail * rng.uniform(0.4, 1.0) / np.linalg.norm(tail)]
            track = signal.oaconvolve(track, response)[:length]
        mix += track * 10 ** (rng.uniform(-4, 4) / 20)
    noise = signal.lfilter([1], [1, -0.9], rng.standard_normal(length))
    snr = {"studio": 35, "hall": 18, "phone": 25}[room]
    mix += noise * mix.std() / noise.std() * 10 ** (-snr / 20)
    if room == "phone":
        mix = signal.sosfilt(signal.butter(8, [300, 3400], "band", fs=RATE, output="sos"), mix)
    return mix / max(1, np.abs(mix).max())


def write(stem, turns, samples):
    stem.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(stem.with_suffix(".wav"), samples, RATE, "PCM_16")
    stem.with_suffix(".rttm").write_text(
        "".join(
            f"SPEAKER {stem.name} 1 {start:.3f} {end - start:.3f} <NA> <NA> {who} <NA> <NA>\n"
            for start, end, who in turns
        )
    )


def main(out):
    voices = [read_voice(folder) for folder in sorted((DATA / "voices").iterdir())]
    patterns = read_patterns()
    sets = {
        "tune": (voices[::2], patterns[::2], HALF_PLAN),
        "held_out": (voices[1::2], patterns[1::2], HALF_PLAN),
        "crowd": (voices, patterns, CROWD_PLAN),
    }
    for seed, (name, (cast, conversations, plan)) in enumerate(sets.items()):
        rng = np.random.default_rng(seed)
        for number, (speakers, seconds) in enumerate(plan):
            room = ROOMS[(number + number // 3) % 3]
            turns = excerpt(conversations, speakers, seconds, rng)
            chosen = [cast[i] for i in rng.permutation(len(cast))]
            write(out / name / f"{room}{number:02}", turns, render(turns, chosen, room, rng))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
