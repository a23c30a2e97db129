"""A result that covers a part of its recording, or of its speakers, says so to all that use it."""

import json
import re

import pytest

import diarize_rs
from diarize_rs import Audio, Diarization, DiarizeWarning, Extraction, Shaping, assign_words
from helpers import EXAMPLE, RATE, cli

REFERENCE = Diarization.load(EXAMPLE.with_suffix(".rttm"))
SECONDS = len(Audio(EXAMPLE).read()) / RATE
# A word in the middle of each of the reference's turns.
WORDS = [
    (f"{who}.", (start + end) / 2, (start + end) / 2 + 0.3) for start, end, who, _ in REFERENCE
]

TALK = Diarization([(0, 3, "Ann"), (3.2, 3.7, "Bo"), (4, 9, "Ann"), (6, 6.5, "Bo"), (10, 14, "Bo")])
LINES = [
    ("Did you take it?", 0, 3),
    ("Yes.", 3.2, 3.7),
    ("I thought so.", 4, 5.9),
    ("Really?", 6, 6.5),
    ("It was gone.", 6.6, 9),
    ("I will bring it back.", 10, 14),
]


def saved_and_loaded(result, folder):
    (folder / "result.json").write_text(result.to_json(), encoding="utf-8")
    return Diarization.load(folder / "result.json")


def speakers(result):
    return [cue.speaker for cue in assign_words(result, LINES).cues]


@pytest.mark.parametrize(
    ("part", "heard"),
    [
        ({}, None),
        ({"end": 99}, None),
        ({"start": 10, "end": 20}, (10, 20)),
        ({"start": 10}, (10, SECONDS)),
    ],
)
def test_a_result_and_its_files_record_the_part(pipeline, tmp_path, part, heard):
    audio = Audio(EXAMPLE, **part)
    pipeline.extract(audio).save(tmp_path / "saved.npz")
    results = (
        Extraction.load(tmp_path / "saved.npz").diarize(),
        pipeline(audio, clustering="online"),
    )
    for result in (saved_and_loaded(result, tmp_path) for result in results):
        assert result.heard == (heard and pytest.approx(heard))
        assert result.recording_duration == pytest.approx(SECONDS, abs=0.01)


def test_a_part_is_scored_and_reported_against_that_part(pipeline):
    result = pipeline(Audio(EXAMPLE, start=10, end=20))
    expected = diarize_rs.score(REFERENCE, Diarization(result.turns), uem=[(10, 20)])
    assert diarize_rs.score(REFERENCE, result) == expected and expected.der < 0.1
    assert diarize_rs.score(REFERENCE, result, uem=[(0, 5)]).speech == 0
    page = diarize_rs.html_report(result, reference=REFERENCE)
    shown = json.JSONDecoder().raw_decode(page, re.search(r'\{"name":', page).start())[0]
    assert shown["comparison"]["der"] == expected.der
    assert all(10 <= start < end <= 20 for start, end, _ in shown["comparison"]["faults"])


def test_parts_that_do_not_meet_have_no_score():
    first, second = (Diarization([(at, at + 5, "A")], heard=(at, at + 5)) for at in (0, 10))
    with pytest.raises(diarize_rs.OptionError, match="different parts"):
        diarize_rs.score(first, second)


def test_words_outside_the_part_have_no_speaker(pipeline):
    result = pipeline(Audio(EXAMPLE, start=6, end=17))
    for word in assign_words(result, WORDS):
        assert (word.speaker is not None) == (6 < word.start < 17)
    with pytest.warns(DiarizeWarning, match="no word lies in the part"):
        assign_words(result, [("Hello.", 1, 2)])


@pytest.mark.parametrize(
    "shaping",
    [
        Shaping(min_turn=1),
        Shaping(exclusive=True),
        Shaping(merge_gap=5),
        Shaping(max_chunk=8, min_turn=1),
    ],
)
def test_shaping_moves_no_word(shaping, tmp_path):
    shaped = shaping.apply(TALK)
    assert speakers(shaped) == speakers(saved_and_loaded(shaped, tmp_path)) == ["Ann", "Bo"] * 3


def test_words_of_somebody_left_out_have_no_speaker(tmp_path):
    ann = TALK.only("Ann")
    assert "Bo" not in ann.to_json()
    for result in (ann, saved_and_loaded(ann, tmp_path)):
        assert speakers(result) == ["Ann", None] * 3
        assert speakers(result.rename({"Ann": "Bo"})) == ["Bo", None] * 3


@pytest.mark.usefixtures("models")
def test_a_target_speaker_gets_only_their_own_words(tmp_path):
    diarize_rs.write_speech(REFERENCE.only("John"), EXAMPLE, tmp_path / "john.wav")
    (tmp_path / "words.json").write_text(json.dumps(WORDS))
    flags = "--target-speaker", "john.wav", "--transcript", "words.json", "--json"
    cues = json.loads(cli("run", EXAMPLE, *flags, cwd=tmp_path).stdout)["segments"]
    assert [(cue["speaker"], cue["text"]) for cue in cues] == [("john", "John.")] * len(
        REFERENCE.only("John")
    )
