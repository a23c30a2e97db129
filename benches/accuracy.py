"""Strict DER on the labelled sets, with and without the true speaker count.

    python benches/accuracy.py [FOLDER...] [--engine E] [--online] [--precision P] [--max-gap S]

The folders default to `real`, `short` and `simulated`; `compose.py` makes more.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

import diarize_rs
from common import DATA, recordings, timed
from diarize_rs import Diarization
from diarize_rs.batch.evaluation import Trial, summarise


def variants(pipeline, path, speakers, online):
    """By name, each way to diarize a recording; and the seconds that they have in common."""
    if online or pipeline.engine != "community1":
        return 0, {"": partial(pipeline, path, clustering="online" if online else None)}
    seconds, extraction = timed(lambda: pipeline.extract(path))
    return seconds, {
        f"{clustering}{', true count' * bool(count)}": partial(
            extraction.diarize, clustering=clustering, num_speakers=count
        )
        for clustering in ("refined", "community1")
        for count in (None, speakers)
    }


def confidence_of(trials):
    """How confidence ranks right turns, which are mostly their own speaker's, against wrong ones."""
    found = {True: [], False: []}
    for trial in trials:
        truth = {label: trial.reference.only(who) for who, label in trial.score.mapping.items()}
        for turn in trial.result:
            missed = diarize_rs.score(
                Diarization([turn]), truth.get(turn.speaker, Diarization([]))
            ).missed
            found[missed < turn.duration / 2].append(turn.confidence)
    right, wrong = np.array(found[True]), np.array(found[False] or [np.nan])
    area = (np.sign(right[:, None] - wrong).mean() + 1) / 2
    return f"confidence {right.mean():.2f} right, {wrong.mean():.2f} wrong, AUC {area:.2f}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        default=[DATA / name for name in ("real", "short", "simulated")],
    )
    parser.add_argument("--engine", default="community1")
    parser.add_argument("--online", action="store_true")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--max-gap", type=float)
    flags = parser.parse_args()
    windows = None if flags.max_gap is None else diarize_rs.WindowOptions(max_gap=flags.max_gap)
    pipeline = diarize_rs.Pipeline.from_pretrained(
        flags.engine, precision=flags.precision, window_options=windows
    ).prewarm()
    for folder in flags.folders:
        trials = {}
        for path in recordings(folder):
            reference = Diarization.load(path.with_suffix(".rttm"))
            common, ways = variants(pipeline, path, len(reference.speakers), flags.online)
            for name, diarize in ways.items():
                seconds, result = timed(diarize)
                trial = Trial(
                    reference, result, diarize_rs.score(reference, result), common + seconds
                )
                trials.setdefault(name, []).append(trial)
        for name, own in trials.items():
            line = (
                "DER {derPercent:5.2f} confusion {speakerErrorPercent:5.2f} speakers missed {missedSpeakers:2} "
                "invented {inventedSpeakers:2} "
                "right count {speakerCountAccuracyPercent:3.0f}% {throughputOverallXRT:3.0f}x"
            )
            print(
                f"{folder.name:10} {name:23} {line.format(**summarise(own))}  {confidence_of(own)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
