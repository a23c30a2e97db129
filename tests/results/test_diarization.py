"""The result as a value: shaping, correcting, writing and reading back."""

import csv
import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import diarize_rs
from diarize_rs import Diarization, FormatError, OptionError, Turn
from helpers import RATE, assert_identical

TALK = Diarization(
    [(0, 4, "A"), (3, 6, "B"), (6.5, 8, "B"), (8.2, 8.4, "A")],
    duration=10,
    embeddings=np.eye(2, 256),
    embedder="test",
)
HOSTILE = [
    "Zoë de Wit",
    "007",
    "a.b",
    "100%25",
    "=cmd|'x'!A1",
    "<b>&",
    "tab\there",
    "two\nlines",
    ";;",
]


def spans(result):
    return [turn[:3] for turn in result]


def test_shaping():
    assert spans(TALK.exclusive())[:2] == [(0, 4, "A"), (4, 6, "B")]
    assert spans(TALK.merge_gaps(0.6)) == [(0, 4, "A"), (3, 8, "B"), (8.2, 8.4, "A")]
    assert not TALK.exclusive().merge_gaps(60).has_overlap
    assert len(TALK.drop_short(0.2)) == 4 and len(TALK.drop_short(0.21)) == 3
    assert TALK.talk_time() == pytest.approx({"A": 4.2, "B": 4.5})
    assert TALK.overlap_time() == {"A": 1, "B": 1}
    assert TALK.only("B").embeddings[0, 1] == 1


def test_renaming_swaps_and_merges():
    assert TALK.rename({"A": "B", "B": "A"}).speakers == ("B", "A")
    merged = TALK.rename({"B": "A"})
    assert spans(merged) == [(0, 6, "A"), (6.5, 8, "A"), (8.2, 8.4, "A")]
    assert merged.embeddings[0, :2] == pytest.approx([4.2 / 8.7, 4.5 / 8.7])
    with pytest.raises(OptionError, match="no speaker 'C'"):
        TALK.rename({"C": "A"})


def test_results_with_other_embeddings_differ():
    assert replace(TALK, embeddings=TALK.embeddings + 1) != TALK
    assert replace(TALK, embeddings=None) == TALK == replace(TALK)


def test_it_cannot_be_changed():
    with pytest.raises(AttributeError):
        TALK.turns = ()
    with pytest.raises(ValueError, match="read-only"):
        TALK.embeddings[0] = 0


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text_in_every_format(name, tmp_path):
    result = Diarization([(1, 2, name)], name=name)
    for suffix, text in {"rttm": result.to_rttm(), "json": result.to_json()}.items():
        (tmp_path / f"r.{suffix}").write_text(text, "utf-8")
        back = Diarization.load(tmp_path / f"r.{suffix}")
        assert (back.name, back.turns) == (name, result.turns)
    assert len(result.to_rttm().split()) == 10
    cell = list(csv.reader(io.StringIO(result.to_csv())))[1][3]
    assert cell == (f"'{name}" if name[0] == "=" else name)
    assert result.to_audacity().split("\t") == ["1.000", "2.000", " ".join(name.split()) + "\n"]
    assert " ".join(name.split()) in ElementTree.fromstring(result._repr_svg_()).itertext()


def test_json_keeps_the_engines_exclusive_view_unless_it_was_edited(sample_result, tmp_path):
    path = tmp_path / "r.json"
    assert "embedding" not in sample_result.to_json()
    path.write_text(sample_result.to_json(embeddings=True))
    back = Diarization.load(path)
    assert_identical(back, sample_result)
    assert_identical(back.exclusive(), sample_result.exclusive())
    document = json.loads(path.read_text())
    document["segments"][-1]["speaker"] = "Ada"
    path.write_text(json.dumps(document))
    assert "Ada" in Diarization.load(path).exclusive().speakers


@pytest.mark.parametrize(
    "text",
    [
        "[]",
        "{}",
        '{"segments": [{"start": 2, "end": 1, "speaker": 0}]}',
        '{"segments": [], "version": 2}',
        "{",
    ],
)
def test_json_that_is_no_result_is_refused(text, tmp_path):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(FormatError, match=r"r\.json"):
        Diarization.load(tmp_path / "r.json")


def test_chunks_are_cut_at_a_pause_and_come_with_their_samples(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 60 * RATE).astype(np.float32)
    noise[22 * RATE : 22 * RATE + 4000] = 0
    talk = Diarization([(0, 41, "A"), (42, 45, "A"), (44, 50, "B")], duration=60)
    chunks = diarize_rs.chunks(talk, noise, sample_rate=RATE)
    assert spans(chunks) == [(0, 22.05, "A"), (22.05, 45, "A"), (45, 50, "B")]
    assert np.array_equal(
        list(diarize_rs.cut(chunks, noise, sample_rate=RATE))[2][1], noise[45 * RATE : 50 * RATE]
    )
    diarize_rs.write_speech(talk.only("B"), noise, tmp_path / "b.flac", sample_rate=RATE)
    np.testing.assert_allclose(
        soundfile.read(tmp_path / "b.flac")[0], noise[44 * RATE : 50 * RATE], atol=1e-4
    )


MILLISECONDS = st.integers(1, 100_000).map(lambda count: count / 1000)
TURNS = st.lists(
    st.builds(
        lambda start, length, who: Turn(start, round(start + length, 3), who),
        MILLISECONDS,
        MILLISECONDS,
        st.sampled_from("ABCD"),
    ),
    max_size=12,
)


@settings(derandomize=True, deadline=None)
@given(TURNS, TURNS)
def test_scores_ignore_names_and_chunks_keep_their_limit(reference, hypothesis):
    reference, hypothesis = Diarization(reference), Diarization(hypothesis)
    renamed = hypothesis.rename(
        dict(zip(hypothesis.speakers, reversed(hypothesis.speakers), strict=True))
    )
    assert diarize_rs.score(reference, renamed).der == pytest.approx(
        diarize_rs.score(reference, hypothesis).der
    )
    assert diarize_rs.score(hypothesis, renamed).der == pytest.approx(0)
    chunks = diarize_rs.chunks(reference)
    assert not chunks.has_overlap and all(turn.duration <= 30 for turn in chunks)
    assert diarize_rs.score(reference.exclusive(), chunks).missed < 0.01
