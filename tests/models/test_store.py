"""Downloads, and the cache on bad days."""

import hashlib
import http.server
import os
import shutil
import subprocess
import threading

import pytest

from diarize_rs.models import catalogue
from diarize_rs.models.store import ModelStore
from helpers import COMMAND, EXAMPLE, cli


def test_the_segmenter_downloads_from_the_real_hub(monkeypatch, tmp_path, unavailable):
    if os.environ.get("HF_HUB_OFFLINE"):
        unavailable("needs the Hugging Face hub")
    monkeypatch.delenv("DIARIZE_RS_MODELS")
    monkeypatch.setenv("DIARIZE_RS_CACHE", str(tmp_path))
    content = ModelStore().path(catalogue.SEGMENTATION).read_bytes()
    assert hashlib.sha256(content).hexdigest() == catalogue.SEGMENTATION.sha256


@pytest.fixture
def hub(models, tmp_path):
    """A hub on loopback that serves the test models, and the environment that points at it."""
    files = {model.path: models / model.name for model in catalogue.SETS["community1"]}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.tokens.append(self.headers["Authorization"])
            revision, _, path = self.path.partition("/resolve/")[2].partition("/")
            if path not in files or path in server.refused:
                return self.send_error(403)
            content = files[path].read_bytes()
            content = content[::-1] if path in server.garbled else content
            self.send_response(200)
            etag = hashlib.sha256(content).hexdigest()
            for name, value in {
                "X-Repo-Commit": revision,
                "ETag": etag,
                "Content-Length": len(content),
            }.items():
                self.send_header(name, value)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD() or b"")

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.tokens, server.refused, server.garbled = [], set(), set()
        server.env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_TOKEN": "secret",
            "HF_HOME": str(tmp_path / "hf"),
            "DIARIZE_RS_MODELS": "",
            "DIARIZE_RS_CACHE": str(tmp_path / "cache"),
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_failed_downloads_are_one_line_and_then_recover(hub, tmp_path):
    run = ("run", EXAMPLE, "--end", 8)
    hub.garbled = {catalogue.PLDA.path}
    assert "SHA-256" in cli(*run, env=hub.env).stderr
    shutil.rmtree(tmp_path / "cache")

    hub.garbled, hub.refused = set(), {catalogue.EMBEDDING.path}
    refused = cli(*run, env=hub.env)
    assert refused.returncode == 1 and len(refused.stderr.splitlines()) == 1
    assert all(word in refused.stderr for word in ("voxceleb_resnet34_LM.onnx", "403", "--models"))

    hub.refused = set()
    together = [
        subprocess.Popen([*COMMAND, *map(str, run)], env=hub.env, stdout=subprocess.PIPE)
        for _ in "ab"
    ]
    outputs = {process.communicate()[0].decode() for process in together}
    assert len(outputs) == 1 and "SPEAKER_00" in min(outputs) and set(hub.tokens) == {None}

    hub.tokens.clear()
    for derived in (tmp_path / "cache/derived").iterdir():
        content = bytearray(derived.read_bytes())
        content[len(content) // 2] ^= 0xFF
        derived.write_bytes(content)
    assert {cli(*run, env=hub.env).stdout} == outputs and hub.tokens == []


def test_a_cache_that_cannot_be_written_only_costs_time(models, tmp_path):
    (tmp_path / "file").touch()
    done = cli(
        "run",
        EXAMPLE,
        "--end",
        8,
        env=os.environ | {"DIARIZE_RS_CACHE": str(tmp_path / "file/cache")},
    )
    assert (done.returncode, done.stderr) == (0, "") and "SPEAKER_00" in done.stdout
