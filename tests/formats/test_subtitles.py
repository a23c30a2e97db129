import re
import unicodedata

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diarize_rs import FormatError
from diarize_rs.results.transcript import Transcript

SRT = """1
00:00:01,000 --> 00:00:02,500
Ça va,
Zoë?

2
01:00:03,000 --> 01:00:04,000
42

3
01:00:05,000 --> 01:00:06,000
1 < 2 & so on
"""
VTT = "WEBVTT\n\n" + re.sub(r",(\d)", r".\1", SRT).replace("&", "&amp;").replace("<", "&lt;")
CUES = (
    ("Ça va, Zoë?", 1, 2.5, None),
    ("42", 3603, 3604, None),
    ("1 < 2 & so on", 3605, 3606, None),
)
SAVED = {
    "clean": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no numbers": lambda text: re.sub(r"(?m)^\d\n", "", text),
    "no blank lines": lambda text: text.replace("\n\n2", "\n2").replace("\n\n3", "\n3"),
    "double spaced": lambda text: text.replace("\n", "\r\r\n"),
    "padded": lambda text: "\n" + text.replace("\n", " \t\n").replace(" --> ", "-->"),
    "short times": lambda text: re.sub(r"00:(00:0\d[.,]\d)00", r"\1", text),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "tags": lambda text: text.replace("Zoë", '<font color="red"><i>Zoë</i></font>'),
    "settings": lambda text: text.replace("500\n", "500 align:start X1:40\n"),
}


def load(folder, text, suffix):
    path = folder / f"cues.{suffix}"
    path.write_bytes(text.encode())
    return Transcript.load(path)


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize(("text", "suffix"), [(SRT, "srt"), (VTT, "vtt")], ids=["srt", "vtt"])
def test_files_as_people_save_them(tmp_path, text, suffix, way):
    assert load(tmp_path, SAVED[way](text), suffix).cues == CUES


def test_the_rest_of_webvtt(tmp_path):
    text = (
        "WEBVTT - a title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE two\nlines\n\n"
        "first cue\n00:01.000 --> 00:05.000\n<v.loud Ann &amp; Co>One<00:02.000><c> two</c></v>\n"
        "<v Bo><00:04.000><ruby>三<rt>san</rt></ruby>\n\nNOTE the end\n"
    )
    one, two, three = load(tmp_path, text, "vtt")
    assert one == ("One", 1, 2, "Ann & Co")
    assert (two.text, two.start, two.speaker) == ("two", 2, "Ann & Co")
    assert three == ("三", 4, 5, "Bo")


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("01:00:03,000 -->", "01:00:03,000 ->", 7),
        ("01:00:03,000", "01:00:xx,000", 7),
        ("01:00:03,000", "01:61:03,000", 7),
        (" --> 01:00:04,000", "", 7),
        ("1\n00:00:01", "Notes\n00:00:01", 1),
    ],
)
def test_a_bad_line_is_named(tmp_path, old, new, line):
    with pytest.raises(FormatError, match=rf"cues.srt, line {line}: "):
        load(tmp_path, SRT.replace(old, new), "srt")


MARKUP = ["<b>bold</b>", "a --> b", "{\\an8}x\\N", "&amp; <v Eve>", "[Eve]: hi", "12", "x--"]


@pytest.mark.parametrize("suffix", ["srt", "vtt"])
@pytest.mark.parametrize("text", MARKUP)
def test_names_and_words_stay_text(tmp_path, suffix, text):
    written = Transcript([(text, 1, 2, text), (text, 10, 11, None)])
    assert load(tmp_path, getattr(written, f"to_{suffix}")(), suffix).cues == written.cues


@pytest.mark.parametrize(("suffix", "label"), [("srt", "[<i>Zoë]: "), ("vtt", "")])
def test_ffmpeg_reads_what_we_write(tmp_path, suffix, label):
    written = Transcript([("<b>a</b> --> b & c", 3601.25, 3602, "<i>Zoë"), ("Bye", 3610, 3611)])
    path = tmp_path / f"cues.{suffix}"
    path.write_text(getattr(written, f"to_{suffix}")(), encoding="utf-8")
    with av.open(path) as container:
        found = [
            (packet.pts, packet.duration, line.dialogue.decode().replace("\u2060", ""))
            for packet in container.demux()
            if packet.size
            for line in packet.decode()
        ]
    assert found == [(3601250, 750, f"{label}<b>a</b> --> b & c"), (3610000, 1000, "Bye")]


PIECES = st.sampled_from(
    [
        *("\n", "\n\n", "\r", " ", "-->", "7", ":", "99999", "NOTE", "WEBVTT", "<", ">", "é", "²"),
        *("<v ", "<v A>", "<00:09.000>", "&#0;", "&#xD800;", "[A]: ", "00:00:07,000"),
    ]
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.booleans(), st.lists(st.tuples(st.integers(0, 150), st.integers(0, 5), PIECES)))
def test_damaged_files_are_read_or_refused(tmp_path_factory, vtt, edits):
    text = VTT if vtt else SRT
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    try:
        transcript = load(tmp_path_factory.getbasetemp(), text, "vtt" if vtt else "srt")
    except FormatError as error:
        assert re.search(r", line \d+: | is empty", str(error))
    else:
        assert all(word.text and 0 <= word.start <= word.end for word in transcript)


def subtitles(suffix, *cues):
    """From each cue's start and end, under a minute, and its text."""
    blocks = [f"00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n" for start, end, text in cues]
    return "\n".join(["WEBVTT\n"] * (suffix == "vtt") + blocks)


def said(transcript):
    return " ".join(word.text for word in transcript)


YOUTUBE = [
    (0, 1.99, " \nno<00:00:01.000><c> no</c>"),
    (1.99, 2, "no no\n "),
    (2, 3.99, "no no\nno<00:00:03.000><c> no</c>"),
    (3.99, 4, "no no\n "),
    (4, 5, "no no\nyes"),
]
ROLLING = {
    "YouTube": YOUTUBE,
    "YouTube, converted": [(*times, re.sub("<.*?>", "", text)) for *times, text in YOUTUBE],
    "older YouTube": [
        (0, 1.7, YOUTUBE[0][2]),
        (1.7, 1.9, "no no\n </c>"),
        (2, 3.6, YOUTUBE[2][2]),
        (3.6, 4, "no no\n </c>"),
        (4, 5, "no no\nyes"),
    ],
    "shown until the next but one": [(0, 4, "no no"), (2, 5, "no no"), (4, 5, "yes")],
    "rolled up": [(0, 2, "no no"), (2, 4, "no no\nno no"), (4, 5, "no no\nno no\nyes")],
    "painted on": [(at, at + 1, "no " * (at + 1)) for at in range(4)] + [(4, 5, "yes")],
}


@pytest.mark.parametrize("style", ROLLING)
def test_rolling_captions_give_each_word_once(tmp_path, style):
    suffix = "vtt" if style.endswith("YouTube") else "srt"
    transcript = load(tmp_path, subtitles(suffix, *ROLLING[style]), suffix)
    assert said(transcript) == "no no no no yes"
    assert [word.start for word in transcript] == pytest.approx(
        range(5), abs=0.2 * (style == "older YouTube") + 0.01
    )


@pytest.mark.parametrize("label", ["", "[Ann]: "])
@pytest.mark.parametrize("mark", ["<u>{}</u>", '<font color="#00ff00">{}</font>'])
@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_highlighted_words_come_once_with_their_times(tmp_path, suffix, mark, label):
    cues = [
        (1, 2, f"{mark.format('Go,')} go\nnow."),
        (2, 2.5, "Go, go\nnow."),
        (2.5, 3, f"Go, {mark.format('go')}\nnow."),
        (3, 4, f"Go, go\n{mark.format('now.')}"),
        (4, 5, mark.format("No.")),
        (5, 6, mark.format("No.")),
    ]
    text = subtitles(suffix, *((start, end, label + line) for start, end, line in cues))
    expected = [("Go,", 1, 2), ("go", 2.5, 3), ("now.", 3, 4), ("No.", 4, 5), ("No.", 5, 6)]
    assert load(tmp_path, text, suffix).words == tuple(
        (*word, label[1:4] or None) for word in expected
    )


@pytest.mark.parametrize(
    "texts",
    [
        ["No.", "No.", "No."],
        ["No.", "No.\nI will not.", "Why?", "Because."],
        ["I <b>said</b> no.", "I said <b>no.</b>"],
        ['<font color="red">Bye.</font>', "Bye."],
        ["<i>La la</i>", "<i>La la</i>"],
        ["It was in\n2020", "and then\n2020"],
        ["Note: it rains.", "So it does.", "Time: noon.", "Good."],
    ],
)
def test_what_was_said_twice_stays(tmp_path, texts):
    text = subtitles("srt", *((at, at + 1, text) for at, text in enumerate(texts)))
    assert said(load(tmp_path, text, "srt")).split() == re.sub("<.*?>", "", " ".join(texts)).split()


@pytest.mark.parametrize(
    ("timing", "times"),
    [
        ("0:0:1.50 --> 0:0:12.980", (1.05, 12.98)),
        ("0:1:10.7 --> 0:1:12.40", (70.007, 72.04)),
        ("0:00:01.50 --> 0:00:12.9", (1.5, 12.9)),
        ("0:01.5 --> 0:12.25", (1.5, 12.25)),
    ],
)
def test_a_fraction_counts_milliseconds_only_if_nothing_is_padded(tmp_path, timing, times):
    assert load(tmp_path, f"WEBVTT\n\n{timing}\nHi.\n", "vtt").words == (("Hi.", *times, None),)


@pytest.mark.parametrize("label", ["[{}]: ", "{}: ", "({}) ", "<v {}>"])
def test_speaker_labels_in_webvtt_are_not_words(tmp_path, label):
    names = ["speaker 0", "speaker 1"] if "(" in label else ["Ann Lee", "Bo McKay"]
    text = subtitles(
        "vtt", *((at, at + 1, label.format(who) + "Hi.") for at, who in enumerate(names))
    )
    assert [(word.text, word.speaker) for word in load(tmp_path, text, "vtt")] == [
        ("Hi.", who) for who in names
    ]


@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_words_that_look_like_labels_stay_words(tmp_path, suffix):
    written = Transcript([("Act One: dawn.", 1, 2), ("Act Two: dusk.", 10, 11)])
    assert load(tmp_path, getattr(written, f"to_{suffix}")(), suffix).cues == written.cues


@pytest.mark.parametrize("times", [(3.3, 3.2), (43, 4), (43, 0.5)])
def test_a_cue_that_runs_backwards_stays_between_its_neighbours(tmp_path, times):
    text = subtitles("srt", (1, 2, "One."), (*times, "Two."), (5, 6, "Three."))
    _, two, _ = load(tmp_path, text, "srt")
    assert two.text == "Two." and 2 <= two.start < two.end <= 4
