"""RTTM, UEM and manifests as people save them."""

import contextlib
import json
import os
import subprocess
import unicodedata

import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import diarize_rs
from diarize_rs import Audio, Diarization, FormatError
from diarize_rs.formats.manifest import read_manifest
from diarize_rs.formats.rttm import read_rttm, read_uem
from helpers import COMMAND, EXAMPLE, RATE

CLEAN = (
    "SPEAKER café 1 0.5 2 <NA> <NA> Zoë <NA> <NA>\nSPEAKER café 1 3 1.25 <NA> <NA> 7 <NA> <NA>\n"
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")

    def save(text, name="file", encoding="utf-8"):
        (folder / name).write_bytes(text.encode(encoding))
        return folder / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\nS", "\n\ufeffS"),
        CLEAN.replace(" ", "\t").rstrip(),
        f";; by hand\n\n# again\nSPKR-INFO café 1 <NA> <NA> <NA> unknown Zoë <NA> <NA>\n{CLEAN}  \n",
        CLEAN.replace(" <NA>\n", "\n"),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_an_rttm_reads_like_a_clean_one(saved, text):
    found = {name: list(result) for name, result in read_rttm(saved(text)).items()}
    assert found == {"café": [(0.5, 2.5, "Zoë", None), (3, 4.25, "7", None)]}


@pytest.mark.parametrize(
    "line",
    [
        "SPEAKER a 1 0,5 2 <NA> <NA> A <NA> <NA>",
        "SPEAKER a 1 nan 2 <NA> <NA> A <NA> <NA>",
        "SPEAKER a 1 1 -2 <NA> <NA> A <NA> <NA>",
        "SPEAKER a 1 1 2 <NA> <NA> Ada King <NA>",
        "SPEAKER my talk 1 1 2 <NA> <NA> A <NA>",
        "SPEAKER a 1 1 2 <NA> <NA> Speaker 2 <NA>",
        "SPEAKER a 1 1e18 2 <NA> <NA> A <NA> <NA>",
        "SPEAKER a 1 1 2",
        "SPEKER a 1 1 2 <NA> <NA> A <NA> <NA>",
    ],
)
def test_a_bad_line_is_named(saved, line):
    with pytest.raises(FormatError, match="line 3"):
        read_rttm(saved(CLEAN + line))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(saved, encoding):
    with pytest.raises(FormatError, match="UTF-8"):
        read_rttm(saved(CLEAN, encoding=encoding))


def test_a_uem_limits_the_score(saved):
    uem = saved("\ufeff;; regions\r\ncafé\t1\t0\t1.5\r\n", "uem")
    assert diarize_rs.score(saved(CLEAN), saved(CLEAN), uem=uem).speech == 1
    with pytest.raises(FormatError, match="no recording 'café'"):
        diarize_rs.score(saved(CLEAN), saved(CLEAN), uem=saved("other 1 0 9", "uem"))


def test_a_name_that_matches_nothing_is_an_error(saved):
    for hypothesis in (saved(CLEAN.replace("café", "bar"), "other"), Diarization([], name="bar")):
        with pytest.raises(FormatError, match="no recording"):
            diarize_rs.score(saved(CLEAN), hypothesis)


def test_a_manifest_reads_like_a_clean_one(saved):
    path = saved(
        '\ufeffaudio\treference\r\n# note\r\n\r\n"my talk.wav"\t a.rttm \tid\t\r\n/abs/é.mp3\r\n'
    )
    expected = [
        (path.parent / "my talk.wav", path.parent / "a.rttm", "id"),
        (path.parent / "/abs/é.mp3", None, None),
    ]
    assert [entry[:3] for entry in read_manifest(path)] == expected


FIELDS = st.sampled_from(
    ["SPEAKER", "a", "1", "0.5", "1e308", "<NA>", "%", "-1", '"', "\n", "\t"]
) | st.text(max_size=3)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 19), FIELDS), max_size=4))
def test_the_parsers_give_valid_values_or_a_format_error(saved, edits):
    fields = CLEAN.replace("\n", "\n ").split(" ")
    for place, field in edits:
        fields[place] = field
    path = saved(" ".join(fields))
    with contextlib.suppress(FormatError):
        assert all(
            0 <= turn.start < turn.end
            for result in Diarization.load_all(path).values()
            for turn in result
        )
    with contextlib.suppress(FormatError):
        assert all(entry.audio for entry in read_manifest(path))
    with contextlib.suppress(FormatError):
        regions = read_uem(saved(" ".join(fields[1:5])))
        assert all(start <= end for own in regions.values() for start, end in own)


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize(
    "rows",
    [
        ['"Smith, J; 1.wav"|a.rttm|x', "b.wav|b.rttm"],
        [
            "Name|Notes|Reference|Audio file",
            'x|"two\nlines"|a.rttm|"Smith, J; 1.wav"',
            "||b.rttm|b.wav",
        ],
        [
            "Calls of May||",
            "||",
            "audio_path|rttm|id",
            '"Smith, J; 1.wav"|a.rttm|x',
            "b.wav|b.rttm|",
        ],
        ["sep=|", "audio|mine|name", '"Smith, J; 1.wav"| a.rttm |x', "b.wav|b.rttm", "||"],
    ],
    ids=["no header", "another order", "a title", "Excel's hint"],
)
def test_a_manifest_as_a_spreadsheet_saves_it(saved, rows, delimiter):
    path = saved("\r\n".join(rows).replace("|", delimiter))
    assert [
        (entry.audio.name, entry.reference.name, entry.name) for entry in read_manifest(path)
    ] == [
        ("Smith, J; 1.wav", "a.rttm", "x"),
        ("b.wav", "b.rttm", None),
    ]


@pytest.mark.parametrize("header", ["", "audio\n"])
def test_a_plain_list_keeps_the_commas_in_its_names(saved, header):
    names = ["Smith, John.wav", "Dr. Li; part 2.mp3"]
    assert [entry.audio.name for entry in read_manifest(saved(header + "\n".join(names)))] == names


@pytest.mark.parametrize("line", ["x\ta.rttm\ta.wav", "a.rttm\ta.wav", "x,a.wav,a.rttm"])
def test_columns_in_another_order_need_a_header(saved, line):
    with pytest.raises(FormatError, match=r"line 1.*header"):
        read_manifest(saved(line))


@pytest.mark.parametrize("names", [("caf\xe9", "cafe\u0301"), ("cafe\u0301", "caf\xe9")])
def test_a_listed_file_is_found_however_its_accents_are_stored(tmp_path, names):
    (tmp_path / f"{names[0]}.wav").touch()
    (tmp_path / "list").write_text(f"{names[1]}.wav\n")
    assert read_manifest(tmp_path / "list")[0].audio.exists()


def test_a_name_that_looks_escaped_matches_either_way(saved):
    theirs = saved(CLEAN.replace("café", "my%20call"), "theirs")
    ours = saved(Diarization.load(theirs).to_rttm("my%20call"), "ours")
    assert diarize_rs.score(theirs, ours).der == diarize_rs.score(ours, theirs).der == 0


@pytest.mark.usefixtures("models")
def test_a_manifest_with_accents_is_evaluated_in_an_ascii_locale(tmp_path):
    soundfile.write(tmp_path / "café.wav", Audio(EXAMPLE, end=3).read(), RATE)
    (tmp_path / "a.rttm").write_text(CLEAN)
    (tmp_path / "list").write_text("café.wav\ta.rttm\n")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [*COMMAND, "bench", "list", "-o", "report.json"]
    subprocess.run(command, cwd=tmp_path, env=ascii_only, check=True)
    assert json.loads((tmp_path / "report.json").read_text())["results"][0]["files"] == 1
