"""No command loses a file, writes a wrong one, or lets a name drive the terminal."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import termios
import time
from functools import partial

import numpy as np
import pytest
import soundfile

import diarize_rs
from diarize_rs import Audio, Diarization, OptionError
from helpers import COMMAND, EXAMPLE, RATE, ROOT, cli

pytestmark = pytest.mark.usefixtures("models")
STORED = ROOT / "tests/stored"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """One file of each kind that a command reads."""
    monkeypatch.chdir(tmp_path)
    for name in ("conversation.opus", "other.opus", "no ending"):
        shutil.copy(EXAMPLE, name)
    shutil.copy(EXAMPLE.with_suffix(".rttm"), "conversation.rttm")
    shutil.copy(STORED / "example-voices-1.json", "voices.json")
    shutil.copy(STORED / "example-extraction-1.npz", "saved.npz")
    shutil.copy(STORED / "result-1.json", "result.json")
    shutil.copy(STORED / "transcript-1.json", "words.json")
    (tmp_path / "set.csv").write_text("conversation.opus,result.json\n")
    (tmp_path / "link.json").symlink_to("result.json")
    (tmp_path / "twin.json").hardlink_to("result.json")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "run conversation.opus --voices --library . -o voices.json",
        "run conversation.opus -o voices.json",
        "run conversation.opus --transcript words.json -o words.json",
        "run conversation.opus --score-against result.json -o link.json",
        "run conversation.opus -o other.opus",
        "run conversation.opus --speech-audio other.opus",
        "run other.opus --target-speaker conversation.opus --speech-audio conversation.opus",
        "run conversation.opus --rttm -o new.wav --speech-audio ./new.wav",
        "run conversation.opus --out-dir . --overwrite --score-against conversation.rttm",
        "convert result.json -o twin.json",
        "cluster saved.npz --score-against conversation.rttm -o conversation.rttm",
        "extract conversation.opus -o other.opus",
        "bench set.csv -o result.json",
    ],
)
def test_no_file_is_destroyed(folder, command):
    before, done = contents(folder), cli(*command.split())
    assert done.returncode and ("overwritten" in done.stderr or "twice" in done.stderr)
    assert contents(folder) == before


def test_a_recording_is_known_by_its_content(folder):
    (folder / "crashed.wav").write_bytes(EXAMPLE.read_bytes()[5000:])
    assert "is a recording" in cli("run", EXAMPLE, "--speech-audio", "crashed.wav").stderr
    assert cli("extract", EXAMPLE, "--end", 2, "-o", "saved.npz").returncode == 0
    assert "is a recording" in cli("convert", "result.json", "-o", "no ending").stderr
    with (folder / "no ending").open("rb") as recording:
        assert "is an input" in cli("run", "-", "-o", "no ending", stdin=recording).stderr


@pytest.mark.parametrize("command", ["convert result.json", "score result.json result.json"])
def test_standard_output_is_not_appended_to_an_input(folder, command):
    before = contents(folder)
    with (folder / "result.json").open("ab") as output:
        assert subprocess.run([*COMMAND, *command.split()], stdout=output).returncode == 2
    assert contents(folder) == before


@pytest.mark.parametrize("speech", ["s.wav", "s.flac", "s.opus", "s.mp3"])
def test_a_command_replaces_its_own_outputs(speech):
    for start in (0, 2):
        flags = "--start", start, "--end", 5, "-o", "out.json", "--speech-audio", speech
        assert cli("run", "conversation.opus", *flags).returncode == 0
    assert len(Audio(speech).read()) < 3.2 * RATE


def test_write_speech_keeps_its_source(folder):
    with (folder / "other.opus").open("rb") as file:
        for source in (file, "other.opus"):
            with pytest.raises(OptionError, match="is an input"):
                diarize_rs.write_speech(Diarization([(0, 1, "A")]), source, "other.opus")


@pytest.mark.parametrize(
    "command",
    [
        *(f"convert result.json -o out.{ending}" for ending in ("pdf", "DOCX", "TextGrid", "wav")),
        "convert result.json --format csv -o out.xlsx",
        "extract conversation.opus -o out.rttm",
        "bench set.csv -o out.csv",
    ],
)
def test_an_ending_of_another_format_is_refused(folder, command):
    assert cli(*command.split()).returncode == 2 and not list(folder.glob("out.*"))


@pytest.mark.parametrize(
    ("flags", "beginning"),
    [
        *((f"-o {name}", "00:00:0") for name in ("out", "out.log", "out.2024-05-01")),
        ("-o out.HTM", "<!"),
        ("--format audacity -o out.tsv", "0."),
        ("--rttm -o out.txt", "SPEAKER"),
    ],
)
def test_any_other_ending_is_written(folder, flags, beginning):
    assert cli("convert", "result.json", *flags.split()).returncode == 0
    assert (folder / flags.split()[-1]).read_text(encoding="utf-8").startswith(beginning)


def test_a_short_write_to_standard_output_is_a_failure(folder):
    with (folder / "out").open("wb") as output:
        done = subprocess.run(
            [sys.executable, "-uB", *COMMAND[1:], "convert", "result.json", "--json"],
            stdout=output,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)),
        )
    assert done.returncode == 1 and b"too large" in done.stderr


@pytest.mark.parametrize("format", ["text", "rttm", "json", "csv", "audacity"])
def test_no_name_drives_the_terminal(folder, format):
    name = "a\x1b[2J\x9b2Jb"
    (folder / "odd.json").write_text(Diarization([(0, 1, name)], name=name).to_json())
    done = cli("convert", "odd.json", "--format", format)
    assert "2J" in done.stdout and not {"\x1b", "\x9b"} & set(done.stdout)


def test_no_name_drives_the_terminal_through_a_message(folder):
    (folder / "in").mkdir()
    (folder / "in/a\x1b[2J\n.wav").write_text("not audio")
    (folder / "in/b\x1b[2J.opus").write_bytes(EXAMPLE.read_bytes()[:9000])
    messages = cli("run", "in", "--out-dir", "out").stderr
    assert messages.count("\\x1b[2J") == 2 and "\x1b" not in messages


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stream_that_is_stopped_writes_all_that_it_heard(pipeline, stop):
    samples = (Audio(EXAMPLE, end=10).read() * 32767).astype(np.int16)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # The tests themselves may run under `nohup`, or as a background job.
    heed = partial(signal.signal, stop, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, "stream"], preexec_fn=heed, **pipes) as process:
        process.stdin.write(samples.tobytes())
        process.stdin.flush()
        while any(fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4))):
            time.sleep(0.05)
        process.send_signal(stop)
        turns = list(map(json.loads, process.stdout))
    assert turns == pipeline(samples, sample_rate=RATE, clustering="online").to_dict()["segments"]
    assert process.returncode == 128 + stop


@pytest.mark.parametrize("scale", [1, 2**15, 2**31])
def test_floats_on_the_scale_of_integers_are_written_at_their_level(scale):
    samples = Audio(EXAMPLE, end=5).read()
    turns = Diarization([(0, 5, "A")])
    diarize_rs.write_speech(turns, samples * scale, "speech.wav", sample_rate=RATE)
    np.testing.assert_allclose(soundfile.read("speech.wav")[0], samples, atol=1e-4)
    assert diarize_rs.html_report(turns, Audio(samples * scale, RATE)) == diarize_rs.html_report(
        turns, Audio(samples, RATE)
    )


def test_a_batch_scores_a_name_that_looks_escaped(folder):
    os.link(EXAMPLE.name, "my%20call.opus")
    labels = (folder / "conversation.rttm").read_text().replace("conversation", "my%20call")
    (folder / "labels.rttm").write_text(labels)
    done = cli("run", "my%20call.opus", "--out-dir", "out", "--score-against", "labels.rttm")
    assert done.returncode == 0 and "All 1 written: DER" in done.stderr


def test_an_engine_that_failed_everywhere_has_no_rates(folder):
    (folder / "conversation.opus").write_text("not audio")
    [report] = json.loads(cli("bench", "set.csv", "--json").stdout)["results"]
    assert (report["files"], report["failures"]) == (0, 1)
    assert {value for key, value in report.items() if key.endswith(("Percent", "XRT"))} == {None}
