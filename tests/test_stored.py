"""What users stored with a release opens whole in every later one.

Each file in `tests/stored` was written by the release that introduced its version, mostly from the
example recording. Never write one again: add a file for a new version.
"""

import json
import shutil

import numpy as np
import pytest

import diarize_rs
from diarize_rs import Diarization, Extraction, Recipe, Transcript, Voices
from helpers import EXAMPLE, ROOT

STORED = ROOT / "tests/stored"
REFERENCE = EXAMPLE.with_suffix(".rttm")


def document(name):
    return json.loads((STORED / name).read_bytes())


def test_a_result():
    result, stored = Diarization.load(STORED / "result-1.json"), document("result-1.json")
    assert (result.name, result.duration) == ("conversation", 30.5098125)
    assert [tuple(turn) for turn in result] == [
        (turn["start"], turn["end"], turn["speaker"], turn["confidence"])
        for turn in stored["segments"]
    ]
    assert result.speakers == ("Zoë King", "SPEAKER_01", "SPEAKER_02")
    assert result.embeddings.tolist() == [stored["embeddings"][who] for who in result.speakers]
    assert result.embedder == stored["embedder"]


def test_a_transcript():
    words = Transcript.load(STORED / "transcript-1.json")
    assert [(word.text.strip(), word.start, word.end, word.speaker) for word in words] == [
        ("Good", 1.0, 1.526, "Zoë King"),
        ("morning,", 1.526, 2.474, "Zoë King"),
        ("Zoë.", 2.474, 3.0, "Zoë King"),
        ("<Gulls>", 14.0, 14.421, "SPEAKER_02"),
        ("&", 14.421, 14.526, "SPEAKER_02"),
        ('"terns".', 14.526, 15.0, "SPEAKER_02"),
    ]


def test_an_extraction_without_short_window_embeddings():
    """Three windows, in each of which one made-up voice follows another."""
    extraction = Extraction.load(STORED / "extraction-1.npz")
    assert extraction.segmentations.sum(axis=1).tolist() == [[300, 289, 0]] * 3
    assert np.array_equal(extraction.embeddings, np.load(STORED / "extraction-1.npz")["embeddings"])
    assert len(extraction.diarize().speakers) == 2


def test_an_extraction_with_the_stray_array_of_numpy_1():
    """Its PLDA is made up, with a mean of zero."""
    path = STORED / "example-extraction-1.npz"
    assert {"allow_pickle", "probe_embeddings"} <= set(np.load(path))
    result = Extraction.load(path).diarize()
    assert result.name == "conversation" and len(result.speakers) == 3
    assert diarize_rs.score(REFERENCE, result).der < 0.05


def test_a_voice_library():
    voice = Voices(STORED / "voices-1.json")["Zoë"]
    assert (voice.embedding.argmax(), voice.seconds, voice.embedder) == (3, 10, "test")


@pytest.mark.usefixtures("shared")
def test_enrolled_voices_still_match(pipeline):
    """They were enrolled with the embedder in `../shared/models`."""
    naming = Voices(STORED / "example-voices-1.json").identify(pipeline(EXAMPLE))
    assert naming.result.speakers == ("Linda", "John", "Cori")
    assert min(naming.similarity.values()) > 0.9


@pytest.mark.filterwarnings("ignore:another recording has the stem")
def test_a_batch_knows_its_outputs_and_keeps_an_edit(pipeline, tmp_path):
    """Two recordings had one stem, and `a` came first."""
    results = shutil.copytree(STORED / "batch-1/results", tmp_path / "results")
    first, second = (tmp_path / f"calls/{folder}/monday.opus" for folder in "ab")
    for path in (first, second):
        path.parent.mkdir(parents=True)
        shutil.copy(EXAMPLE, path)
    (results / "monday.rttm").write_text("corrected")
    report = diarize_rs.run_batch([second, first], results, pipeline=pipeline, recipe=Recipe(end=8))
    assert report.written == {second: results / "monday-2.rttm"}
    assert "was edited" in report.failed[first]
    assert (results / "monday.rttm").read_text() == "corrected"
