"""How well people are told apart: in each set as it is, given the count, gated, and with crosstalk.

    python benches/people.py COMPOSED_DIR [--precision P]

Sets that are not yet in COMPOSED_DIR are composed there. It uses only the public interface, so
another release's Python gives that release's figures on the same files.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

import diarize_rs
from common import DATA, recordings
from compose import compose
from diarize_rs import Audio, Diarization, Score
from readers import RATE

RECORDED = ("interviews", "real", "short", "simulated")
COMPOSED = ("held_out", "crowd", "alike_held_out")
SHORTEST_GATED_SECONDS = 0.3
FRAMES_PER_SECOND = 100


def activity(result, seconds):
    """For each speaker, whether they talk in each frame."""
    talks = {who: np.zeros(round(seconds * FRAMES_PER_SECOND), bool) for who in result.speakers}
    for turn in result:
        frames = slice(round(turn.start * FRAMES_PER_SECOND), round(turn.end * FRAMES_PER_SECOND))
        talks[turn.speaker][frames] = True
    return talks


def people_lost(reference, result, mapping):
    """Those with a tenth of the detected speech, of which under half goes to their own label."""
    people, labels = (activity(turns, result.duration) for turns in (reference, result))
    detected = np.any(list(labels.values()), axis=0)
    people = {who: talks & detected for who, talks in people.items()}
    speech = np.any(list(people.values()), axis=0).sum()
    return sum(
        np.sum(talks & labels.get(mapping.get(who), False)) < talks.sum() / 2
        for who, talks in people.items()
        if talks.sum() >= speech / 10
    )


def gated(samples, result):
    """`samples` with zeros wherever `result` has a long enough pause."""
    samples, silent_from = samples.copy(), 0.0
    for start, end, *_ in [*result, (result.duration, result.duration)]:
        if start - silent_from >= SHORTEST_GATED_SECONDS:
            samples[round(silent_from * RATE) : round(start * RATE)] = 0
        silent_from = max(silent_from, end)
    return samples


def cell(scores):
    score = Score.pooled(scores)
    return f"{100 * score.der:6.2f} /{100 * score.share(score.confusion):6.2f}"


def report_set(pipeline, folder):
    scores, lost = defaultdict(list), 0
    for path in recordings(folder):
        reference, samples = Diarization.load(path.with_suffix(".rttm")), Audio(path).read()
        extraction = pipeline.extract(samples, sample_rate=RATE)
        result = extraction.diarize()
        for way, found in {
            "default": result,
            "counted": extraction.diarize(num_speakers=len(reference.speakers)),
            "gated": pipeline(gated(samples, result), sample_rate=RATE),
        }.items():
            scores[way].append(diarize_rs.score(reference, found))
        lost += people_lost(reference, result, scores["default"][-1].mapping)
    print(f"{folder.name:15}", *map(cell, scores.values()), f"{lost:4}", sep="   ", flush=True)


def report_crosstalk(pipeline, folder):
    scores = defaultdict(list)
    for path in recordings(folder):
        reference, leakage = path.with_suffix(".rttm"), path.stem.split("_")[0]
        results = pipeline.by_channel(path), pipeline(path)
        scores[leakage].append([diarize_rs.score(reference, result) for result in results])
    for leakage, pairs in scores.items():
        print(f"{leakage:15}", *map(cell, zip(*pairs, strict=True)), sep="   ")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("composed", type=Path)
    parser.add_argument("--precision", default="auto")
    flags = parser.parse_args()
    pipeline = diarize_rs.Pipeline.from_pretrained(precision=flags.precision)
    warnings.simplefilter("ignore", diarize_rs.DiarizeWarning)

    def composed(name):
        folder = flags.composed / name
        return folder if folder.exists() else compose(flags.composed, name)

    print(f"DER / confusion   {'default':>14}   {'true count':>14}   {'gated':>14}   lost")
    for folder in [*(DATA / name for name in RECORDED), *map(composed, COMPOSED)]:
        report_set(pipeline, folder)
    print(f"\nLeakage in -dB    {'by channel':>14}   {'mixdown':>14}")
    report_crosstalk(pipeline, composed("crosstalk"))


if __name__ == "__main__":
    main()
