"""Downloads, through the hub's real client."""

import hashlib
import os
import pty
import socket
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from diarize_rs import ModelError
from diarize_rs.models import catalogue
from diarize_rs.models.sets import SETS
from diarize_rs.models.store import ModelStore
from helpers import EXAMPLE, cli
from loopback_hub import BUNDLE_MEMBERS, serving

RUN = ("run", EXAMPLE, "--end", 8, "--precision", "float32")
VAD = ("models", "download", "--set", "vad")


@pytest.fixture
def hub(tmp_path):
    """A hub whose files are not real models."""
    with serving(tmp_path, tmp_path) as server:
        yield server


def error_of(done):
    assert done.returncode == 1
    return done.stderr.splitlines()[-1]


def test_the_segmenter_downloads_from_the_real_hub(monkeypatch, tmp_path, unavailable):
    monkeypatch.delenv("DIARIZE_RS_MODELS")
    monkeypatch.setenv("DIARIZE_RS_CACHE", str(tmp_path))
    try:
        path = ModelStore().path(catalogue.SEGMENTATION)
    except ModelError:
        unavailable("need the Hugging Face hub")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == catalogue.SEGMENTATION.sha256
    assert path.is_relative_to(tmp_path)


def test_two_first_runs_fill_the_hubs_cache_and_a_third_is_offline(models, tmp_path):
    with serving(models, tmp_path) as hub:
        outputs = {process.communicate() for process in [hub.start(*RUN), hub.start(*RUN)]}
        [(turns, messages)] = outputs
        assert "SPEAKER_00" in turns and messages == ""
        assert len(list((tmp_path / "hf/hub").glob("models--*"))) == 3
        hub.requests.clear()
        assert hub.run(*RUN, HF_HUB_OFFLINE=1).stdout == hub.run(*RUN).stdout == turns
        assert hub.requests == []


def test_what_another_client_fetched_is_not_fetched_again(hub):
    file = catalogue.SILERO_VAD
    before = (
        "from huggingface_hub import hf_hub_download\n"
        f"print(hf_hub_download({file.repo.name!r}, {file.path!r}, revision={file.repo.revision!r}))"
    )
    theirs, ours = hub.run(*VAD, before=before, HF_HUB_DISABLE_TELEMETRY=1).stdout.splitlines()
    assert Path(theirs).samefile(ours) and len(hub.requests) == 2


def test_our_own_variable_takes_the_downloads(hub, tmp_path):
    assert "present" not in hub.run("models", DIARIZE_RS_CACHE=tmp_path / "own").stdout
    path = Path(hub.run(*VAD, DIARIZE_RS_CACHE=tmp_path / "own").stdout.strip())
    assert path.is_relative_to(tmp_path / "own") and not (tmp_path / "hf/hub").exists()
    assert hub.run("models", DIARIZE_RS_CACHE=tmp_path / "own").stdout.count("present") == 1


@pytest.mark.parametrize(("token", "sent"), [("", None), ("hf_mirror", "Bearer hf_mirror")])
def test_only_the_download_and_a_given_token_are_sent(hub, tmp_path, token, sent):
    (tmp_path / "hf").mkdir()
    (tmp_path / "hf/token").write_text("hf_from_a_login")
    hub.run(*VAD, before="from huggingface_hub import constants", HF_TOKEN=token)
    assert {headers["Authorization"] for _, headers in hub.requests} == {sent}
    for path, headers in hub.requests:
        assert path.endswith(catalogue.SILERO_VAD.path)
        assert headers["User-Agent"].split("; ")[-1].startswith("python/")


def test_a_failure_names_the_endpoint_and_every_missing_file(hub):
    hub.refused = (catalogue.EMBEDDING.path, ".npz")
    endpoint = hub.endpoint.replace("//", "//ada:password@")
    done = hub.run(*RUN, "--vad-filter", HF_ENDPOINT=endpoint)
    message = error_of(done)
    assert done.stderr == f"{message}\n" and f"from {hub.endpoint}:" in message
    for file in (catalogue.EMBEDDING, catalogue.PLDA, catalogue.XVEC_TRANSFORM):
        assert f"{file.repo.name}/{file.path}" in message and file.name in message
    assert "HTTP 403" in message and "--models" in message
    assert not any(word in message for word in ("segmentation", "silero", "password", "face.co"))


def test_no_connection_lists_every_file(hub):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        no_waiting = "import time; time.sleep = lambda _: None"
        message = error_of(hub.run(*RUN, before=no_waiting, HF_ENDPOINT=endpoint))
    assert endpoint in message and all(file.name in message for file in SETS["community1"])


def test_offline_with_an_empty_cache_asks_nobody(hub):
    message = error_of(hub.run(*RUN, "--engine", "nemotron3", "--vad-filter", HF_HUB_OFFLINE=1))
    assert "HF_HUB_OFFLINE" in message and hub.requests == []
    assert all(file.name in message for file in (*SETS["nemotron3-float32"], *SETS["vad"]))


@pytest.mark.parametrize("file", [*SETS["community1"], *SETS["vad"]], ids=lambda file: file.name)
def test_a_wrong_file_is_refused_and_not_kept(hub, file):
    download = (*VAD, "--set", "community1")
    hub.garbled = (f"{file.repo.revision}/{file.path}",)
    assert f"{file.path} (its SHA-256 is not" in error_of(hub.run(*download))
    hub.garbled = ()
    assert hub.run(*download).returncode == 0


def test_a_file_damaged_in_the_cache_is_fetched_again(hub):
    path = Path(hub.run(*VAD).stdout.strip())
    whole = path.read_bytes()
    path.write_bytes(whole[:-1])
    assert hub.run(*VAD).returncode == 0 and path.read_bytes() == whole


def test_half_a_bundle_is_not_taken_for_the_whole(hub, tmp_path):
    download = ("models", "download", "--set", "nemotron3-coreml")
    hub.refused = (BUNDLE_MEMBERS[-1],)
    assert "Nemotron3Head.mlmodelc" in error_of(hub.run(*download))
    assert "Nemotron3Head.mlmodelc" in error_of(hub.run(*download, HF_HUB_OFFLINE=1))
    hub.refused = ()
    assert hub.run(*download).returncode == 0
    assert hub.run(*download, tmp_path / "models", HF_HUB_OFFLINE=1).returncode == 0
    for member in BUNDLE_MEMBERS:
        path = tmp_path / "models/Nemotron3Head.mlmodelc" / member
        assert path.is_file() and not path.is_symlink()


def test_a_download_fills_a_folder_and_keeps_the_users_files(hub, tmp_path):
    folder = tmp_path / "new/models"
    assert hub.run("models", "download", folder).returncode == 0
    assert {path.name for path in folder.iterdir()} == {file.name for file in SETS["community1"]}
    (folder / "embedding.onnx").write_text("fine-tuned")
    assert hub.run(*VAD, folder, "--set", "community1-coreml").returncode == 0
    assert (folder / "embedding.onnx").read_text() == "fine-tuned"
    assert len(list(folder.iterdir())) == 9


def test_a_terminal_shows_the_progress_of_a_first_download(hub):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    process = hub.start(*RUN, stderr=terminal, TERM="xterm")
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    process.communicate()
    os.close(screen)
    assert b"plda.npz: 100%" in shown


def test_the_published_hashes_are_the_ones_required(hub):
    assert "SHA-256" in error_of(cli(*VAD, env=hub.env))
