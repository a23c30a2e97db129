"""Batches, here and on a cluster."""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import soundfile

from diarize_rs import Audio, DiarizeWarning, Output, Recipe, Transcript, run_batch
from helpers import COMMAND, EXAMPLE, RATE, cli


@pytest.fixture
def calls(models, tmp_path):
    """Six short recordings in a tree, of which two share a folder and a stem."""
    samples = Audio(EXAMPLE).read()
    for index, name in enumerate(
        ["a.flac", "a.wav", "b.1.wav", "c d.wav", "sub/a.wav", "sub/e.wav"]
    ):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "in" / name, samples[3 * index * RATE :][: 9 * RATE], RATE)
    return tmp_path / "in"


def outputs(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.rttm")
    }


def test_a_bad_file_is_listed_and_a_killed_run_resumes(calls, tmp_path):
    (calls / "a broken.mp3").write_text("nothing")
    with subprocess.Popen([*COMMAND, "run", calls, "--out-dir", tmp_path / "out"]) as killed:
        while len(outputs(tmp_path / "out")) < 2 and killed.poll() is None:
            time.sleep(0.01)
        killed.kill()
    done = cli("run", calls, "--out-dir", tmp_path / "out")
    assert done.returncode == 1 and "a broken.mp3: cannot decode" in done.stderr.splitlines()[-1]
    assert " 0 up to date" not in done.stderr
    cli("run", calls, "--out-dir", tmp_path / "whole")
    assert outputs(tmp_path / "out") == outputs(tmp_path / "whole")
    assert sorted(outputs(tmp_path / "out")) == [
        "a-2.rttm",
        "a.rttm",
        "b.1.rttm",
        "c d.rttm",
        "sub/a.rttm",
        "sub/e.rttm",
    ]


def test_recordings_that_overlap_give_what_each_does_alone(pipeline, calls, tmp_path):
    (calls / "a.flac").unlink()
    seen = []
    report = run_batch(calls, tmp_path / "out", pipeline=pipeline, progress=seen.append)
    assert len(report.written) == 5 and seen == sorted(seen) and seen[-1] == 1
    for path, output in report.written.items():
        assert output.read_text() == pipeline(path).to_rttm()


def test_outputs_are_redone_only_when_stale_and_never_taken_from_others(pipeline, calls, tmp_path):
    def run(name, **options):
        return run_batch(calls / name, tmp_path, pipeline=pipeline, **options)

    assert run("a.wav").written and run("a.wav").skipped
    assert run("a.wav", recipe=Recipe(num_speakers=1)).written
    with pytest.warns(DiarizeWarning, match="stem"):
        assert list(run("sub/a.wav").written.values()) == [tmp_path / "a-2.rttm"]
    (tmp_path / "e.rttm").write_text("somebody's reference")
    assert run("sub/e.wav").failed and run("sub/e.wav").failed
    assert (tmp_path / "e.rttm").read_text() == "somebody's reference"
    assert run("sub/e.wav", overwrite=True).written
    (calls / "sub/e.wav").write_bytes((calls / "a.wav").read_bytes())
    assert run("sub/e.wav").written
    (tmp_path / "e.rttm").write_text("corrected")
    assert run("sub/e.wav").skipped and run("sub/e.wav", recipe=Recipe(num_speakers=1)).failed
    assert (tmp_path / "e.rttm").read_text() == "corrected"


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_edit_made_while_the_batch_runs_is_kept(pipeline, calls, tmp_path, overwrite):
    edited = tmp_path / "e.rttm"
    report = run_batch(
        calls / "sub",
        tmp_path,
        pipeline=pipeline,
        overwrite=overwrite,
        on_result=lambda *_: edited.write_text("mine"),
    )
    assert edited.read_text() == "mine" and "edited" in report.failed[calls / "sub/e.wav"]


def test_other_words_make_an_output_stale(pipeline, calls, tmp_path):
    def run(word):
        output = Output("srt", Transcript([(word, 1, 2)]))
        return run_batch(calls / "a.wav", tmp_path, pipeline=pipeline, format=output)

    assert run("Yes.").written and run("Yes.").skipped and run("No.").written


def test_a_folder_gives_every_file_with_audio_and_counts_the_rest(pipeline, calls, tmp_path):
    folder = calls / "sub"
    (folder / "a.wav").rename(folder / "memo.qta")
    (folder / "e.wav").rename(folder / "REC001")
    (folder / "broken.mp3").write_text("not audio")
    (folder / "notes.txt").write_text("not audio")
    (folder / "data.bin").write_bytes(np.random.default_rng(0).bytes(1 << 18))
    report = run_batch(folder, tmp_path / "out", pipeline=pipeline)
    names = [
        sorted(path.name for path in paths)
        for paths in (report.written, report.failed, report.passed_over)
    ]
    assert names == [["REC001", "memo.qta"], ["broken.mp3"], ["data.bin", "notes.txt"]]


@pytest.fixture
def cluster(tmp_path_factory):
    """Two Ray nodes on loopback with one CPU each, their address, and the environment to join them."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = os.environ | {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_AUTH_MODE": "token",
    }
    # Even with reporting off, Ray asks cloud metadata servers where it is. A proxy that never
    # listens keeps those requests on this machine.
    dead_end = socket.socket()
    dead_end.bind(("127.0.0.1", 0))
    proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
    for name, value in {
        "http_proxy": proxy,
        "https_proxy": proxy,
        "no_proxy": "127.0.0.1,127.0.0.2,127.0.0.3,localhost",
    }.items():
        env[name] = env[name.upper()] = value
    start = [
        sys.executable,
        "-m",
        "ray.scripts.scripts",
        "start",
        "--block",
        "--num-cpus=1",
    ]
    start += ["--object-store-memory=100000000", "--disable-usage-stats"]
    head = [
        "--head",
        "--node-ip-address=127.0.0.2",
        f"--port={port}",
        "--include-dashboard=false",
        f"--temp-dir={tmp_path_factory.mktemp('r')}",
    ]
    nodes = []
    # Ray would swap 127.0.0.1 for the machine's outward address, but leaves its neighbours alone.
    try:
        for role in (head, [f"--address=127.0.0.2:{port}", "--node-ip-address=127.0.0.3"]):
            nodes.append(
                psutil.Popen(
                    start + role,
                    env=env | {"PYTHONUNBUFFERED": "1"},
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            assert any("runtime started" in line for line in nodes[-1].stdout)
        yield nodes, f"127.0.0.2:{port}", env
    finally:
        dead_end.close()
        for process in [
            member for node in nodes for member in (*node.children(recursive=True), node)
        ]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.mark.heavy
def test_a_cluster_that_loses_a_worker_gives_the_local_outputs(calls, cluster, tmp_path):
    nodes, address, env = cluster
    arguments = ["run", calls, "--out-dir", tmp_path / "remote", "--ray", address]
    with subprocess.Popen(
        [*COMMAND, *arguments], env=env, stderr=subprocess.PIPE, text=True
    ) as driver:
        busy = []
        while not busy and driver.poll() is None:
            time.sleep(0.02)
            with contextlib.suppress(psutil.Error):
                busy = [
                    child
                    for child in nodes[1].children(recursive=True)
                    if "ray::_work" in " ".join(child.cmdline())
                ]
        assert busy, driver.stderr.read()
        busy[0].send_signal(signal.SIGKILL)
        assert "6 written, 0 up to date, 0 failed" in driver.stderr.read()
    cli("run", calls, "--out-dir", tmp_path / "local")
    assert outputs(tmp_path / "remote") == outputs(tmp_path / "local")
