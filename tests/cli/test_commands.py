"""The command line, run as a process."""

import io
import json
import os
import pty
import resource
import signal
import subprocess

import numpy as np
import pytest
import soundfile

from diarize_rs import Audio, Diarization
from helpers import COMMAND, EXAMPLE, RATE, cli
from nvidia_models import make_model_folder

REFERENCE = EXAMPLE.with_suffix(".rttm")
pytestmark = pytest.mark.usefixtures("models")


def test_run_scores_and_reads_standard_input(pipeline):
    done = cli("run", "-", "--json", "--score-against", REFERENCE, input=EXAMPLE.read_bytes())
    document = json.loads(done.stdout)
    assert (
        document["segments"] == pipeline(EXAMPLE).to_dict()["segments"]
        and document["num_speakers"] == 3
    )
    assert done.stderr.startswith("DER ") and "collar 0 s per side" in done.stderr


def test_score_pools_many_recordings(data, tmp_path):
    (tmp_path / "all.rttm").write_text(
        "".join(path.read_text() for path in (data / "real").glob("*.rttm"))
    )
    # community-1's own turns run past the end of the audio, where nothing is to be scored.
    (tmp_path / "all.uem").write_text(
        "".join(
            f"{path.stem} 1 0 {soundfile.info(path).duration}\n"
            for path in (data / "real").glob("*.flac")
        )
    )
    done = cli(
        "score",
        "all.rttm",
        data / "real.community1.rttm",
        "--json",
        "--uem",
        "all.uem",
        cwd=tmp_path,
    )
    report = json.loads(done.stdout)
    assert round(100 * report["der"], 2) == 23.76 and len(report["recordings"]) == 15


def test_extract_cluster_and_convert(tmp_path):
    assert cli("extract", EXAMPLE, "-o", "saved.npz", cwd=tmp_path).returncode == 0
    assert (
        cli("cluster", "saved.npz", "--num-speakers", 2, "-o", "two.json", cwd=tmp_path).returncode
        == 0
    )
    assert Diarization.load(tmp_path / "two.json").speakers == ("SPEAKER_00", "SPEAKER_01")
    merged = cli(
        "convert",
        "two.json",
        "--rename",
        "SPEAKER_00=A B",
        "--rename",
        "SPEAKER_01=A B",
        "--merge-gap",
        2,
        "--format",
        "audacity",
        cwd=tmp_path,
    )
    assert [line.split("\t")[2] for line in merged.stdout.splitlines()] == ["A B"]


def test_a_meeting_in_and_a_named_transcript_out(tmp_path):
    def run(*arguments):
        done = cli(
            *arguments,
            cwd=tmp_path,
            env=os.environ | {"DIARIZE_RS_VOICES": str(tmp_path / "voices.json")},
        )
        assert done.returncode == 0, done.stderr
        return done

    run("voices", "add", "Linda <L>", EXAMPLE, "--end", 6)
    run("voices", "add", "John", EXAMPLE, "--from", REFERENCE, "--speaker", "John")
    assert [line.split("\t")[0] for line in run("voices", "list").stdout.splitlines()] == [
        "Linda <L>",
        "John",
    ]
    (tmp_path / "words.srt").write_text(
        "1\n00:00:01,000 --> 00:00:02,000\nMorning.\n\n2\n00:00:14,000 --> 00:00:15,000\nGulls.\n"
    )
    subtitles = run(
        "run", EXAMPLE, "--voices", "--transcript", "words.srt", "--format", "vtt"
    ).stdout
    assert "<v Linda &lt;L&gt;>Morning." in subtitles and "<v SPEAKER_02>Gulls." in subtitles
    run("voices", "remove", "Linda <L>")
    assert (
        "absent from conversation: 'John'" in run("run", EXAMPLE, "--voices", "--start", 22).stderr
    )


def test_a_target_speaker_with_their_audio(tmp_path):
    soundfile.write(tmp_path / "john.wav", Audio(EXAMPLE, start=6.2, end=12.6).read(), RATE)
    cli(
        "run",
        EXAMPLE,
        "--start",
        12.8,
        "--target-speaker",
        "john.wav",
        "-o",
        "j.rttm",
        "--speech-audio",
        "j.wav",
        cwd=tmp_path,
    )
    [turn] = Diarization.load(tmp_path / "j.rttm")
    assert turn[:3] == (pytest.approx(17.8, abs=0.3), pytest.approx(21.6, abs=0.3), "john")
    assert soundfile.info(tmp_path / "j.wav").duration == pytest.approx(turn.duration, abs=0.001)


@pytest.mark.parametrize("subtype", [None, "PCM_24", "FLOAT"])
def test_stream_writes_a_line_for_each_turn(pipeline, subtype):
    samples, content = (Audio(EXAMPLE, end=14).read() * 32767).astype(np.int16), io.BytesIO()
    soundfile.write(
        content, samples / 32768, RATE, subtype or "PCM_16", format="WAV" if subtype else "RAW"
    )
    lines = cli("stream", input=content.getvalue()).stdout.splitlines()
    assert (
        list(map(json.loads, lines))
        == pipeline(samples, sample_rate=RATE, clustering="online").to_dict()["segments"]
    )


def test_bench_reports_by_speaker_count(sample, sample_reference, tmp_path):
    (tmp_path / "set.tsv").write_text(
        "".join(f"{path}\t{path.with_suffix('.rttm')}\n" for path in (EXAMPLE, sample))
    )
    done = cli(
        "bench", "set.tsv", "--engines", "community1,pyannote", "-o", "report.json", cwd=tmp_path
    )
    first, _ = json.loads((tmp_path / "report.json").read_text())["results"]
    counts = [group["referenceSpeakerCount"] for group in first["byReferenceSpeakerCount"]]
    assert counts == sorted({3, len(sample_reference.speakers)})
    assert (
        first["derPercent"] < 6
        and first["speakerCountAccuracyPercent"] == 100
        and first["peakRSSBytes"] > 1e8
    )
    assert "DER by reference speaker count" in done.stdout


@pytest.mark.parametrize(
    ("code", "arguments", "cause"),
    [
        (1, ["run", "gone.wav"], "No such file"),
        (1, ["run", REFERENCE], "cannot decode"),
        (1, ["run", EXAMPLE, "-o", "no/such/folder.rttm"], "cannot be written"),
        (1, ["run", EXAMPLE, "--end", 2, "-o", "/dev/full"], "No space"),
        (1, ["run", EXAMPLE, "--models", "."], "has no"),
        (1, ["cluster", EXAMPLE], "not a saved extraction"),
        (1, ["score", REFERENCE, "gone.rttm"], "No such file"),
        (2, ["run", EXAMPLE, "--min-speakers", 3, "--max-speakers", 2], "contradict"),
        (2, ["run", EXAMPLE, "--rttm", "--json"], "one format"),
        (2, ["run", EXAMPLE, "-o", EXAMPLE], "overwritten"),
        (2, ["convert", REFERENCE, "-o", REFERENCE], "overwritten"),
        (2, ["run", EXAMPLE, "--start", -1, "--out-dir", "out"], "start"),
        (2, ["run", EXAMPLE, EXAMPLE], "--out-dir"),
        (2, ["run", EXAMPLE, "--onset", 0.6], "does not apply"),
        (2, ["run", EXAMPLE, "--format", "srt"], "transcript"),
    ],
)
def test_a_failure_is_one_line(tmp_path, code, arguments, cause):
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (code, "")
    assert len(done.stderr.splitlines()) == 1 and cause in done.stderr


def test_a_full_disk_leaves_the_old_output(tmp_path):
    (tmp_path / "out.json").write_text("old")
    done = cli(
        "convert",
        REFERENCE,
        "-o",
        "out.json",
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)),
    )
    assert done.returncode == 1 and done.stderr.startswith("error: out.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "convert", REFERENCE], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b"" and done.returncode == 1


def test_a_terminal_gets_a_bar_and_ctrl_c_stops_the_work(data, tmp_path):
    screen, terminal = pty.openpty()
    arguments = ["run", data / "simulated/meeting10.opus", "--exact", "-o", tmp_path / "out"]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b" 1%" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert process.returncode == 130 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("engine", ["sortformer", "nemotron3"])
def test_nvidias_engines_take_the_same_flags(models, tmp_path, engine):
    make_model_folder(tmp_path)
    for path in models.iterdir():
        (tmp_path / path.name).symlink_to(path)
    done = cli(
        "run",
        EXAMPLE,
        "--engine",
        engine,
        "--models",
        tmp_path,
        "--vad-filter",
        "--embeddings",
        "--json",
    )
    document = json.loads(done.stdout)
    assert (
        document["embeddings"].keys()
        == {segment["speaker"] for segment in document["segments"]}
        != set()
    )
