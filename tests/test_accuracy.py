"""Accuracy on labelled audio, so that work on speed cannot give it back. Strict DER throughout."""

import numpy as np
import pytest

import diarize_rs
from diarize_rs import Audio, Diarization, Pipeline, Score
from helpers import RATE


def pooled(paths, diarize):
    return Score.pooled(
        diarize_rs.score(path.with_suffix(".rttm"), diarize(path)) for path in paths
    )


def test_real_recordings(pipeline, data):
    score = pooled(sorted((data / "real").glob("*.flac")), pipeline)
    assert score.der < 0.215 and score.share(score.confusion) < 0.06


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
    assert score.der < 0.069 and score.share(score.confusion) < 0.029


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
def test_one_voice_stays_one_speaker(pipeline, data):
    counts = {
        path.parent.name: len(pipeline(path).speakers)
        for path in (data / "voices").glob("*/main.opus")
    }
    # Reader 1284 is a known miss: 17 s of her are as far from the rest as other people are.
    assert counts.pop("1284") <= 2
    assert counts == dict.fromkeys(counts, 1) and len(counts) == 19


@pytest.mark.heavy
def test_an_hour_of_two_voices_gives_two(pipeline, data):
    rng, parts = np.random.default_rng(0), []
    voices = [Audio(data / f"voices/{reader}/main.opus").read() for reader in ("1089", "5105")]
    while sum(map(len, parts)) < 3600 * RATE:
        voice, length = voices[len(parts) % 2], int(rng.uniform(1, 20) * RATE)
        parts.append(voice[rng.integers(len(voice) - length) :][:length])
    assert len(pipeline(np.concatenate(parts), sample_rate=RATE).speakers) == 2
