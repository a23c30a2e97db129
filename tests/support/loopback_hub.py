"""A model hub on loopback, and a command line whose catalogue pins what that hub serves."""

import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from diarize_rs.models.sets import SETS

# Puts the hashes of this hub in place of the published ones.
_PIN = """
from diarize_rs.models.sets import SETS
for file in {file for files in SETS.values() for file in files if file.sha256}:
    vars(file)["sha256"] = %r[file.name]
"""
_MAIN = """
import warnings
for category in DeprecationWarning, FutureWarning:
    warnings.filterwarnings("error", category=category, module="diarize_rs")
from diarize_rs.cli import main
%s
main()
"""
BUNDLE_MEMBERS = ("coremldata.bin", "weights/weight.bin")


class Hub(http.server.ThreadingHTTPServer):
    """Serves the files of `folder` by their roles, and a few bytes for any other catalogue name.

    Attributes:
        requests: The path and the headers of each request.
        refused: Ends of paths to answer with 403.
        garbled: Ends of paths whose content is to be wrong.
    """

    def __init__(self, folder, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.refused, self.garbled = [], (), ()
        self.contents, self._hashes = {}, {}
        for file in {file for files in SETS.values() for file in files}:
            own = folder / file.name
            content = own.read_bytes() if own.is_file() else file.name.encode()
            self._hashes[file.name] = hashlib.sha256(content).hexdigest()
            members = [f"{file.path}/{name}" for name in BUNDLE_MEMBERS] if file.is_bundle else []
            served = {path: path.encode() for path in members} or {file.path: content}
            self.contents.setdefault(file.repo.name, {}).update(served)
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HF_", "DIARIZE_RS_MODELS", "DIARIZE_RS_CACHE"))
        } | {
            "HF_ENDPOINT": self.endpoint,
            "HF_HOME": str(home / "hf"),
            "HOME": str(home),
            "XDG_CACHE_HOME": str(home / "cache"),
        }

    def command(self, before=""):
        """What runs `diarize-rs` with this hub's hashes, after the code `before`."""
        return [sys.executable, "-c", before + _MAIN % (_PIN % self._hashes)]

    def pinned_env(self, folder):
        """`env`, with this hub's hashes in any Python that the command starts too."""
        (folder / "sitecustomize.py").write_text(_PIN % self._hashes)
        return self.env | {"PYTHONPATH": str(folder)}

    def start(self, *arguments, stderr=subprocess.PIPE, before="", **env):
        """Start `diarize-rs`, after the code `before` and with more environment variables."""
        return subprocess.Popen(
            [*self.command(before), *map(str, arguments)],
            env=self.env | {name: str(value) for name, value in env.items()},
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )

    def run(self, *arguments, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=300)
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append((path, self.headers))
        owner, name, verb, revision, *parts = path.removeprefix("/api/models")[1:].split("/")
        files = self.server.contents[f"{owner}/{name}"]
        if path.endswith(self.server.refused):
            return self.send_error(403)
        if verb == "tree":
            entries = [{"type": "file", "path": path, "size": 1, "oid": "0"} for path in files]
            content = json.dumps(entries).encode()
        else:
            content = files["/".join(parts)]
            content = content[::-1] if path.endswith(self.server.garbled) else content
        self.send_response(200)
        self.send_header("X-Repo-Commit", revision)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, home):
    with Hub(folder, home) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        yield hub
        hub.shutdown()
