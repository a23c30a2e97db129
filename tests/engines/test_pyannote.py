"""The light engine."""

import pytest

import diarize_rs
from diarize_rs import Pipeline, Score, TurnOptions
from helpers import EXAMPLE


@pytest.fixture(scope="module")
def light(models):
    return Pipeline.from_pretrained("pyannote", models=models)


def test_linking_finds_more_than_three_speakers(light, data):
    path = data / "simulated/broadcast03.opus"
    result = light(path)
    assert len(result.speakers) == 4 and result.embeddings.shape == (4, 256)
    assert diarize_rs.score(path.with_suffix(".rttm"), result).der < 0.12


def test_alike_voices_on_one_microphone_are_told_apart(light, data):
    paths = sorted((data / "interviews").glob("*.flac"))
    score = Score.pooled(diarize_rs.score(path.with_suffix(".rttm"), light(path)) for path in paths)
    assert len(paths) == 8 and score.der < 0.18 and score.share(score.confusion) < 0.03


def test_counts_and_turn_options_are_honoured(light, models):
    assert [len(light(EXAMPLE, num_speakers=count).speakers) for count in (1, 2, 3)] == [1, 2, 3]
    coarse = Pipeline.from_pretrained(
        "pyannote", models=models, turn_options=TurnOptions(min_speech=3)
    )
    shortest = [min(turn.duration for turn in each(EXAMPLE)) for each in (light, coarse)]
    assert shortest[0] < 3 <= shortest[1]
