import json
from collections import namedtuple
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diarize_rs import Diarization, FormatError
from diarize_rs.results.transcript import Transcript
from diarize_rs.speakers.words import assign_words

TWO = Diarization([(0, 2, "A"), (2, 4, "B")])
ROWS = [(" Café", 0.0, 1.0), (" open?", 1.0, 2.0), (" It", 2.0, 3.0), (" is.", 3.0, 4.0)]
SENTENCE = " Café open? It is."
WORDS = [{"word": text, "start": start, "end": end} for text, start, end in ROWS]
BARE = [word | {"word": word["word"].strip()} for word in WORDS]
SEGMENT = {"id": 0, "seek": 0, "start": 0.0, "end": 4.0, "text": SENTENCE, "tokens": [50364]}
OldWord = namedtuple("OldWord", "start end word probability")
OLD_WORDS = [OldWord(start, end, text, 0.9) for text, start, end in ROWS]


def cpp(text, start, end):
    return {"text": text, "offsets": {"from": round(start * 1000), "to": round(end * 1000)}}


TOKENS = [cpp("[_BEG_]", 0, 0), *(cpp(*row) for row in ROWS), {"text": "[_TT_200]"}]
DOCUMENTS = {
    "whisper": {"text": SENTENCE, "segments": [SEGMENT | {"words": WORDS}], "language": "en"},
    "whisper.cpp, a word a segment": {"transcription": [cpp("", 0, 0), *TOKENS[1:-1]]},
    "whisper.cpp, full": {"transcription": [cpp(SENTENCE, 0, 4) | {"tokens": TOKENS}]},
    "faster-whisper": [SEGMENT | {"words": WORDS}],
    "faster-whisper, tuples": {"segments": [SEGMENT | {"words": OLD_WORDS}]},
    "whisperx": {"segments": [SEGMENT | {"words": BARE}], "word_segments": BARE},
    "words beside segments": {"segments": [SEGMENT], "words": BARE},
    "transformers": {"chunks": [{"text": row[0], "timestamp": row[1:]} for row in ROWS]},
}
OBJECTS = {
    "tuples": ROWS,
    "times first": [(start, end, text) for text, start, end in ROWS],
    "numpy times": [(text, np.float32(start), np.int64(end)) for text, start, end in ROWS],
    "named tuples": OLD_WORDS,
    "segments": [SimpleNamespace(**SEGMENT, words=[SimpleNamespace(**word) for word in WORDS])],
    "a mixture": [ROWS[0], MappingProxyType(WORDS[1]), OLD_WORDS[2], WORDS[3]],
}
EXPECTED = (("Café", 0, 1, "A"), ("open?", 1, 2, "A"), ("It", 2, 3, "B"), ("is.", 3, 4, "B"))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_recognisers_json(tmp_path, name):
    path = tmp_path / "words.JSON"
    text = json.dumps(DOCUMENTS[name], indent=1, ensure_ascii=False)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert assign_words(TWO, path).words == assign_words(TWO, DOCUMENTS[name]).words == EXPECTED


@pytest.mark.parametrize("name", OBJECTS)
def test_words_as_objects(name):
    assert assign_words(TWO, iter(OBJECTS[name])).words == EXPECTED


@pytest.mark.parametrize(
    "document",
    [
        {"segments": [SEGMENT]},
        [SEGMENT | {"words": None}],
        {"transcription": [cpp(SENTENCE, 0, 4)]},
        {"transcription": [cpp(SENTENCE, 0, 4) | {"tokens": [cpp(" Caf\ufffd", 0, 1)]}]},
        {"segments": [SEGMENT | {"words": [{"word": word["word"]} for word in BARE]}]},
    ],
)
def test_segments_without_word_times(document):
    cues = assign_words(TWO, document).cues
    assert [(cue.text, cue.speaker) for cue in cues] == [("Café open?", "A"), ("It is.", "B")]
    assert (cues[0].start, cues[1].end) == (0, 4)


def test_single_characters_get_the_spaces_of_their_segment():
    sentence = "我用iPhone 15。"
    words = [{"word": letter} for letter in sentence.replace(" ", "")]
    assert Transcript([SEGMENT | {"text": sentence, "words": words}]).cues[0].text == sentence


def test_a_words_speaker_comes_before_its_segments():
    words = [*BARE[:3], BARE[3] | {"speaker": 7}]
    transcript = Transcript({"segments": [SEGMENT | {"speaker": "Ann", "words": words}, SEGMENT]})
    assert [word.speaker for word in transcript] == ["Ann"] * 3 + ["7"] + [None] * 4


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"text": "Hello"}, 'a list under "segments"'),
        ([("Hello", "0:01", 2)], "'Hello' has the time '0:01'"),
        ([("Hello", -1, 2)], "has the time -1"),
        ([("Hello", 0, float("inf"))], "has the time inf"),
        ([WORDS[0], {"start": 1, "end": 2}], "item 2 has no text"),
        ([{"word": "Hello"}], "no word or segment has a time"),
        ({"transcription": [{"offsets": 1}]}, 'needs "text" and "offsets"'),
        (Diarization([(0, 1, "A")]).to_dict(), "item 1 has no text"),
    ],
)
def test_what_is_no_transcript_is_named(document, message):
    with pytest.raises(FormatError, match=message):
        assign_words(TWO, document)


KEYS = "segments words word text start end speaker transcription offsets from to tokens chunks"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a .\ud800", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*KEYS.split(), "timestamp"]), inner, max_size=4)
    ),
    max_leaves=6,
)


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(list(DOCUMENTS)), st.integers(0, 999), JSON)
def test_damaged_json_is_read_or_refused(name, place, damage):
    document = json.loads(json.dumps(DOCUMENTS[name]))
    everywhere = list(places(document))
    node, key = everywhere[place % len(everywhere)]
    node[key] = damage
    try:
        transcript = Transcript(document)
    except FormatError as error:
        assert "\n" not in str(error)
    else:
        assert all(word.text and 0 <= word.start <= word.end for word in transcript)
        assert json.loads(assign_words(TWO, transcript).to_json())["version"] == 1


def timed(*texts):
    return [{"word": text, "start": at / 2, "end": at / 2 + 0.5} for at, text in enumerate(texts)]


SENTENCES = [' "Well," I said: it\'s 1,000.', " ¿Qué? Well-known."]
OPENAI_WORDS = timed("Well", "I", "said", "it's", "1", "000", "Qué", "Well", "known")
OPENAI = {
    "text": "".join(SENTENCES),
    "segments": [
        {"text": text, "start": 3 * at, "end": 3 * at + 3} for at, text in enumerate(SENTENCES)
    ],
    "words": OPENAI_WORDS,
}


@pytest.mark.parametrize(
    "result",
    [
        OPENAI,
        OPENAI | {"segments": None},
        SimpleNamespace(**OPENAI | {"words": [SimpleNamespace(**word) for word in OPENAI_WORDS]}),
        OPENAI | {"words": [word for word in OPENAI_WORDS if word["word"] != "said"]},
        OPENAI
        | {
            "words": [word | {"word": word["word"].replace("said", "sad")} for word in OPENAI_WORDS]
        },
        [{"text": OPENAI["text"], "start": 0, "end": 4.5, "words": OPENAI_WORDS}],
    ],
    ids=["both", "words only", "objects", "a word missing", "a word differs", "within a segment"],
)
def test_bare_words_get_their_punctuation(result):
    transcript = Transcript(result)
    assert " ".join(cue.text for cue in transcript.cues) == OPENAI["text"].strip()
    assert {word.text: word.start for word in transcript}["¿Qué?"] == 3


def test_words_that_the_text_leaves_out_are_kept():
    result = {
        "text": "I think so. Yes.",
        "words": timed("I", "I", "think", "so", "um", "Yes", "ok"),
    }
    assert [word.text for word in Transcript(result)] == [
        "I",
        "I",
        "think",
        "so.",
        "um",
        "Yes.",
        "ok",
    ]


def test_all_that_faster_whisper_returns():
    returned = iter(OBJECTS["segments"]), SimpleNamespace(language="en")
    assert assign_words(TWO, returned).words == EXPECTED


def test_whisper_cpp_tokens_on_the_clock_of_shortened_audio():
    segment = cpp(SENTENCE, 10, 14) | {"tokens": TOKENS}
    assert [word.start for word in Transcript({"transcription": [segment]})] == [10, 11, 12, 13]


def test_whisper_cpp_tokens_that_cut_a_character(tmp_path):
    tokens = [cpp(" Caf\udcc3", 0, 0.5), cpp("\udca9", 0.5, 1), *TOKENS[2:]]
    text = json.dumps(
        {"transcription": [cpp(SENTENCE, 0, 4) | {"tokens": tokens}]}, ensure_ascii=False
    )
    (tmp_path / "full.json").write_text(text, "utf-8", "surrogateescape")
    assert assign_words(TWO, tmp_path / "full.json").words == EXPECTED


@pytest.mark.parametrize("name", ["whisper", "whisper.cpp, full", "words beside segments"])
def test_another_encoding_is_named(tmp_path, name):
    (tmp_path / "words.json").write_text(json.dumps(DOCUMENTS[name], ensure_ascii=False), "cp1252")
    with pytest.raises(FormatError, match="not UTF-8"):
        Transcript.load(tmp_path / "words.json")


@pytest.mark.parametrize(
    "document",
    [
        {"segments": [], "text": "Hello."},
        {"words": [], "results": {"items": [{"content": "Hello."}]}},
        {
            "segments": [
                {"text": "", "start": 0, "end": 1, "alternatives": [{"transcript": "Hello."}]}
            ]
        },
    ],
)
def test_a_file_with_words_never_reads_as_none(document):
    with pytest.raises(FormatError, match="has text, such as 'Hello"):
        Transcript(document)


def test_an_empty_list_does_not_hide_a_full_one():
    assert assign_words(TWO, {"segments": [], **DOCUMENTS["transformers"]}).words == EXPECTED
