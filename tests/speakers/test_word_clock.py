"""A transcript's clock, checked against the recording's."""

import pytest

from diarize_rs import Diarization, DiarizeWarning, FormatError, Transcript, assign_words

TURNS = [(10 * at, 10 * at + 9, "AB"[at % 2]) for at in range(9)]
RESULT = Diarization(TURNS, duration=90, recording_duration=90)
WORDS = [
    ("word.", start + at / 2, start + at / 2 + 0.25) for start, *_ in TURNS for at in range(18)
]
SPEAKERS = [who for *_, who in TURNS for _ in range(18)]


def retimed(change):
    return [(text, change(start), change(end)) for text, start, end in WORDS]


@pytest.mark.parametrize("result", [RESULT, Diarization(TURNS)], ids=["length known", "unknown"])
@pytest.mark.parametrize("wrap", [list, Transcript])
def test_milliseconds_are_put_right(result, wrap):
    transcript = assign_words(result, wrap(retimed(lambda time: round(1000 * time))))
    assert list(transcript) == [(*word, who) for word, who in zip(WORDS, SPEAKERS, strict=True)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda time: 100 * time, "milliseconds or the like"),
        (lambda time: 16_000 * time, "milliseconds or the like"),
        (lambda time: 3600 + time, "runs from 01:00:00"),
        (lambda time: 3 * time, "another recording"),
        (lambda time: time % 30, "restarts after 00:00:28"),
        (lambda time: time % 60, "restarts after 00:00:58"),
        (lambda time: time % 5, "restarts"),
        (lambda time: time - 20 * (time >= 20), "restarts after 00:00:18"),
    ],
    ids=[
        "hundredths",
        "samples",
        "a timecode",
        "too long",
        "windows of 30 s",
        "two files",
        "brief pieces",
        "a short first",
    ],
)
def test_another_clock_is_refused_with_its_cause(change, cause):
    with pytest.raises(FormatError, match=cause):
        assign_words(RESULT, retimed(change))


def test_one_channel_after_the_other_is_no_restart():
    order = sorted(range(len(WORDS)), key=SPEAKERS.__getitem__)
    transcript = assign_words(RESULT, [WORDS[at] for at in order])
    assert [word.speaker for word in transcript] == sorted(SPEAKERS)


@pytest.mark.parametrize(
    "words",
    [
        WORDS[:40],
        [("Introduction", 0, 45), ("Questions", 50, 90)],
        [
            ("A long line.", 0, 9),
            ("Yeah.", 1, 1.5),
            ("And so on.", 2, 12),
            ("Hm.", 3, 3.5),
            *WORDS[24:60],
        ],
        [("[Music]", 9 * at, 9 * at + 30) for at in range(0, 7, 3)],
    ],
    ids=["a beginning", "titles", "cues that overlap", "music"],
)
def test_ordinary_times_are_left_alone(words):
    assert [word[:3] for word in assign_words(RESULT, words)] == [
        word[:3] for word in Transcript(words)
    ]


def test_what_whisper_adds_at_the_end():
    with pytest.warns(DiarizeWarning, match="2 word.* after the end"):
        words = assign_words(RESULT, [*WORDS, ("Bye for now.", 88, 110), ("Thank you.", 110, 112)])
    assert [word.speaker for word in words][-5:] == ["A", "A", "A", None, None]
    assert words.words[-3].end == 90
