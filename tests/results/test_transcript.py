import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diarize_rs import Diarization, FormatError
from diarize_rs.results.transcript import Transcript, Word
from diarize_rs.speakers.words import assign_words

TWO = Diarization([(0, 3, "A"), (3, 6, "B")])


def timed(sentence, start=0.0, step=0.5):
    return [
        (text, start + at * step, start + (at + 1) * step)
        for at, text in enumerate(sentence.split())
    ]


def who(turns, words):
    return "".join(word.speaker for word in assign_words(Diarization(tuple(turns)), words))


def test_a_stray_word_does_not_flip_the_speaker():
    turns = [(0, 1.5, "A"), (1.5, 2, "B"), (2, 4, "A")]
    assert who(turns, timed("we should order a proper door today.")) == "AAAAAAA"


def test_a_change_that_is_one_word_off_moves_to_the_full_stop():
    words = timed("That is all for now. Thank you very much.")
    for change in (2, 2.5, 3):
        assert who([(0, change, "A"), (change, 5, "B")], words) == "AAAAABBBB"


@pytest.mark.parametrize("first", [[(0, 1.5, "A"), (2, 4, "A")], [(0, 4, "A")]])
def test_an_interjection_survives_between_turns_or_over_one(first):
    assert who([*first, (1.5, 2, "B")], timed("It failed again. Really? On Tuesday.")) == "AAABAA"


def test_pauses_keep_an_interjection_without_punctuation():
    words = timed("it failed again") + timed("really", 2.1) + timed("on tuesday", 3.2)
    assert who([(0, 1.5, "A"), (2.1, 2.6, "B"), (3.2, 5, "A")], words) == "AAABAA"


def test_a_real_change_needs_no_punctuation():
    assert who(TWO, timed("a b c d e f g h i j k l")) == "AAAAAABBBBBB"


def test_words_in_silence_go_to_the_nearest_turn():
    words = [("One.", 0, 1), ("Two.", 13, 14), ("Three.", 18, 19), ("Four.", 500, 500)]
    assert who([(10, 11, "A"), (20, 21, "B")], words) == "AABB"


def test_words_without_times_stay_with_their_sentence():
    words = [("It", 0, 1), ("costs", 1, 2), ("$20.",), ("30", None, None), ("now.", 4, 5)]
    transcript = assign_words(TWO, words)
    assert [word.speaker for word in transcript] == list("AAABB")
    assert 2 == transcript.words[2].start < transcript.words[3].start < transcript.words[3].end <= 4


def test_a_segment_is_cut_where_the_speaker_changes():
    transcript = assign_words(TWO, [("Shall we start with the lighthouse? Yes, please do.", 0, 6)])
    assert [(cue.speaker, cue.text) for cue in transcript.cues] == [
        ("A", "Shall we start with the lighthouse?"),
        ("B", "Yes, please do."),
    ]


def test_the_parts_of_a_word_are_never_parted():
    words = [(" Light", 0, 2), ("hou", 3, 4), ("se", 4, 4.1), (" ?", 4.1, 5)]
    assert [cue.text for cue in assign_words(TWO, words).cues] == ["Lighthouse ?"]


@pytest.mark.parametrize(
    "words",
    [
        [("今日は晴れです。そうですね。", 0, 6)],
        [("今日は", 0, 1), ("晴れです。", 1, 3), ("そう", 3, 4), ("ですね。", 4, 6)],
    ],
)
def test_japanese_gains_no_spaces(words):
    transcript = assign_words(TWO, words)
    assert [cue.text for cue in transcript.cues] == ["今日は晴れです。", "そうですね。"]


def test_a_stray_space_joins_no_words():
    words = [("Good", 0, 1), ("morning ", 1, 2), ("to", 2, 2.2), ("you.", 2.2, 3)]
    assert Transcript(words).cues[0].text == "Good morning to you."


def test_words_out_of_order_keep_their_order():
    assert who(TWO, [("Later.", 4, 5), ("Earlier.", 1, 2)]) == "BA"


def test_no_turns_or_no_words():
    unheard = assign_words(Diarization(()), [("Hello.", 1, 2)])
    assert unheard.words == (Word("Hello.", 1, 2, None),)
    assert unheard.to_text() == "00:00:01.000  Hello.\n"
    empty = assign_words(TWO, {"text": "", "segments": []})
    assert (len(empty), empty.to_srt(), empty.to_vtt()) == (0, "", "WEBVTT\n\n")


def test_long_speech_is_cut_into_cues_that_fit():
    words = timed("and then we went up the stairs, " * 30, step=0.01)
    cues = assign_words(TWO, words).cues
    assert all(len(cue.text) <= 84 and cue.text.endswith(",") for cue in cues)
    assert " ".join(cue.text for cue in cues).split() == [word[0] for word in words]


def test_text_has_a_line_for_each_stretch():
    transcript = assign_words(TWO, timed("Good morning. All here?") + timed("We are.", 3))
    assert transcript.to_text() == (
        "00:00:00.000  A: Good morning. All here?\n00:00:03.000  B: We are.\n"
    )
    assert pickle.loads(pickle.dumps(transcript)) == transcript


def test_json_from_a_later_release_is_refused(tmp_path):
    path = tmp_path / "later.json"
    path.write_text(json.dumps(Transcript().to_dict() | {"version": 2}))
    with pytest.raises(FormatError, match="format version 2"):
        Transcript.load(path)


TEXTS = st.text('ab .,?"<\\\né你。ก-', max_size=12)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(TEXTS, st.floats(0, 7), st.none() | st.floats(0, 7)), max_size=12))
def test_json_reads_back_the_same(tmp_path_factory, words):
    transcript = assign_words(TWO.rename({"A": '"Zoë"\n', "B": "007"}), words)
    path = tmp_path_factory.getbasetemp() / "own.json"
    path.write_text(transcript.to_json(), encoding="utf-8")
    again = Transcript.load(path)
    assert again == transcript
    assert again.cues == transcript.cues
