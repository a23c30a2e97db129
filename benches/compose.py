"""Compose labelled conversations from read speech and real turn-taking patterns.

    python benches/compose.py OUT_DIR [SET...]

Writes six sets of WAV and RTTM files. `tune` and `held_out` share no voice and no pattern, and
nor do `alike_tune` and `alike_held_out`. `crowd` draws on all voices, for 11 to 15 speakers, and so does
`crosstalk`, which has a channel for each speaker.
"""

import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

import alike
import crosstalk
from acoustics import noise_under, reverberant_tail
from common import DATA
from readers import RATE, fill, read_voice

ROOMS = ("studio", "hall", "phone")
# (speakers, seconds) of each conversation in a set.
HALF_PLAN = [(n, s) for n in (1, 2, 2, 3, 4, 4, 5, 6, 8) for s in (40, 120, 300)] + [(4, 900)]
CROWD_PLAN = [(11, 400), (13, 600), (15, 600)]
EVEN, ODD, ALL = slice(0, None, 2), slice(1, None, 2), slice(None)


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
        track = fill(turns, who, voice, length, rng)
        if room == "hall":
            seconds = rng.uniform(0.3, 0.6)
            tail = reverberant_tail(rng.standard_normal(8000), seconds)
            response = np.r_[1, tail * rng.uniform(0.4, 1.0)]
            track = signal.oaconvolve(track, response)[:length]
        mix += track * 10 ** (rng.uniform(-4, 4) / 20)
    mix += noise_under(mix, {"studio": 35, "hall": 18, "phone": 25}[room], rng)
    if room == "phone":
        mix = signal.sosfilt(signal.butter(8, [300, 3400], "band", fs=RATE, output="sos"), mix)
    return mix / max(1, np.abs(mix).max())


def conversations(plan, voices, excerpt, rng):
    """The name, turns and samples of each conversation of `plan`."""
    for number, (speakers, seconds) in enumerate(plan):
        room = ROOMS[(number + number // 3) % 3]
        turns = excerpt(speakers, seconds, rng)
        chosen = [voices[i] for i in rng.permutation(len(voices))]
        yield f"{room}{number:02}", turns, render(turns, chosen, room, rng)


# Each set's share of the readers and patterns, and what makes it. Its place here is its seed.
SETS = {
    "tune": (EVEN, partial(conversations, HALF_PLAN)),
    "held_out": (ODD, partial(conversations, HALF_PLAN)),
    "crowd": (ALL, partial(conversations, CROWD_PLAN)),
    "alike_tune": (EVEN, lambda voices, _, rng: alike.conversations(voices, rng)),
    "alike_held_out": (ODD, lambda voices, _, rng: alike.conversations(voices, rng)),
    "crosstalk": (ALL, crosstalk.conversations),
}


def write(stem, turns, samples):
    stem.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(stem.with_suffix(".wav"), samples, RATE, "PCM_16")
    stem.with_suffix(".rttm").write_text(
        "".join(
            f"SPEAKER {stem.name} 1 {start:.3f} {end - start:.3f} <NA> <NA> {who} <NA> <NA>\n"
            for start, end, who in turns
        )
    )


def compose(out, name):
    """Write one of `SETS` to a folder of that name."""
    share, make = SETS[name]
    voices = [read_voice(folder) for folder in sorted((DATA / "voices").iterdir())[share]]
    rng = np.random.default_rng(list(SETS).index(name))
    for stem, turns, samples in make(voices, partial(excerpt, read_patterns()[share]), rng):
        write(out / name / stem, turns, samples)
    return out / name


if __name__ == "__main__":
    for name in sys.argv[2:] or SETS:
        compose(Path(sys.argv[1]), name)
