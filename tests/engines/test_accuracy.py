"""Accuracy on labelled audio, so that work on speed cannot give it back. Strict DER throughout."""

import subprocess
import sys

import numpy as np
import pytest

import diarize_rs
from diarize_rs import Audio, Diarization, Pipeline, Score
from helpers import RATE, ROOT


def pooled(paths, diarize):
    return Score.pooled(
        diarize_rs.score(path.with_suffix(".rttm"), diarize(path)) for path in paths
    )


def test_real_recordings(pipeline, data):
    score = pooled(sorted((data / "real").glob("*.flac")), pipeline)
    assert score.der < 0.205 and score.share(score.confusion) < 0.046


def test_interviews_have_both_their_people(pipeline, data):
    scores = [
        diarize_rs.score(path.with_suffix(".rttm"), pipeline(path))
        for path in (data / "interviews").glob("*.flac")
    ]
    assert len(scores) == 8 and max(score.share(score.confusion) for score in scores) < 0.06
    score = Score.pooled(scores)
    assert score.share(score.confusion) < 0.015


@pytest.mark.heavy
@pytest.mark.usefixtures("shared")
def test_alike_voices_that_nothing_was_tuned_to(pipeline, tmp_path):
    compose = [sys.executable, ROOT / "benches/compose.py", tmp_path, "alike_held_out"]
    subprocess.run(compose, check=True)
    score = pooled(sorted(tmp_path.glob("*/*.wav")), pipeline)
    assert score.speech > 2000 and score.share(score.confusion) < 0.04


def test_short_clips_with_and_without_their_count(pipeline, data):
    extractions = {path: pipeline.extract(path) for path in (data / "short").glob("*.flac")}
    free = pooled(extractions, lambda path: extractions[path].diarize())
    told = pooled(extractions, lambda path: extractions[path].diarize(num_speakers=2))
    assert told.der <= free.der < 0.10


def test_brief_speakers_are_found_and_confidence_tells_right_from_wrong(pipeline, data):
    path = data / "simulated/broadcast08.opus"
    reference, result = Diarization.load(path.with_suffix(".rttm")), pipeline(path)
    score = diarize_rs.score(reference, result)
    assert score.share(score.confusion) < 0.029
    assert {
        who for who, seconds in reference.talk_time().items() if seconds > 5
    } <= score.mapping.keys()

    truth = {label: reference.only(who) for who, label in score.mapping.items()}
    confidences = {True: [], False: []}
    for turn in result:
        missed = diarize_rs.score(
            Diarization([turn]), truth.get(turn.speaker, Diarization([]))
        ).missed
        confidences[missed < turn.duration / 2].append(turn.confidence)
    assert np.mean(confidences[True]) > np.mean(confidences[False]) + 0.1


@pytest.mark.heavy
def test_simulated_conversations(pipeline, data):
    score = pooled(sorted((data / "simulated").glob("*.opus")), pipeline)
    assert score.der < 0.064 and score.share(score.confusion) < 0.024


@pytest.mark.heavy
def test_exact_mode_on_real_recordings(models, data):
    exact = Pipeline.from_pretrained(models=models, exact=True)
    results = map(exact, (data / "real").glob("*.flac"))
    scores = [
        diarize_rs.score(data / "real.community1.rttm", result, uem=[(0, result.duration)])
        for result in results
    ]
    assert Score.pooled(scores).der < 0.005


@pytest.mark.heavy
def test_readers_heard_alone_keep_their_speech(pipeline, data):
    talk = [pipeline(path).talk_time().values() for path in (data / "voices").glob("*/main.opus")]
    assert len(talk) == 20 and sorted(map(len, talk)) <= [1] * 19 + [2]
    assert sum(map(max, talk)) > 0.995 * sum(map(sum, talk))


@pytest.mark.heavy
def test_passages_that_recur_found_no_speakers(pipeline, data):
    """As a jingle, an advertisement or a catchphrase does."""
    paths = sorted((data / "interviews").glob("*.flac"))[:3]
    once = np.concatenate([Audio(path).read() for path in paths])
    counts = [len(pipeline(np.tile(once, laps), sample_rate=RATE).speakers) for laps in (1, 6)]
    assert counts[1] <= counts[0] + 1


@pytest.mark.heavy
def test_an_hour_of_two_voices_gives_two(pipeline, data):
    rng, parts = np.random.default_rng(0), []
    voices = [Audio(data / f"voices/{reader}/main.opus").read() for reader in ("1089", "5105")]
    while sum(map(len, parts)) < 3600 * RATE:
        voice, length = voices[len(parts) % 2], int(rng.uniform(1, 20) * RATE)
        parts.append(voice[rng.integers(len(voice) - length) :][:length])
    assert len(pipeline(np.concatenate(parts), sample_rate=RATE).speakers) == 2
