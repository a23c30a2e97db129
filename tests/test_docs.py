"""The examples in the docs, run in order in a folder that has the files that they name."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
import soundfile

import diarize_rs
from diarize_rs import Audio, Transcript
from helpers import EXAMPLE, RATE, ROOT
from loopback_hub import serving

WORDS = [("Good morning.", 0.6, 2.0), ("Thank you.", 7.0, 8.0)]
# This machine has no CoreML. `tests/macos` and the stand-in's tests cover the same calls.
NEEDS_A_MAC = re.compile(r"--backend coreml|Bundles\.")
# What sets up these very tests.
SETUP = re.compile(r"pip install \. && |^scripts/test$", re.MULTILINE)


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def pages(language):
    every = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [pytest.param(page, id=page.name) for page in every if runnable(page, language)]


def runnable(page, language):
    """Each block of Python, or each line of the shell."""
    parts = examples(page, language)
    if language == "sh":
        parts = SETUP.sub("", "".join(parts)).splitlines()
    return [part for part in parts if part and not NEEDS_A_MAC.search(part)]


@pytest.fixture(scope="module")
def files(pipeline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "calls").mkdir()
    for name in ("meeting.m4a", "meeting.wav", "calls/monday.opus"):
        shutil.copy(EXAMPLE, folder / name)
    soundfile.write(folder / "ada.wav", Audio(EXAMPLE, end=6).read(), RATE)
    result = pipeline(folder / "meeting.m4a").to_json()
    segments = [{"text": text, "start": start, "end": end} for text, start, end in WORDS]
    texts = {
        "meeting.rttm": diarize_rs.Diarization.load(EXAMPLE.with_suffix(".rttm")).to_rttm(
            "meeting"
        ),
        "meeting.json": result,
        "result.json": result,
        "meeting.srt": Transcript(WORDS).to_srt(),
        "meeting.whisper.json": json.dumps({"segments": segments}),
        "set.tsv": "meeting.m4a\tmeeting.rttm\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore:.*speaker slots")
@pytest.mark.parametrize("page", pages("python"))
def test_the_python_examples_run(page, files, all_models, tmp_path, monkeypatch, caplog):
    caplog.set_level(
        "WARNING", "diarize_rs"
    )  # It is put back afterwards, whatever an example sets.
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setenv("DIARIZE_RS_MODELS", str(shutil.copytree(all_models, "models")))
    names = {}
    for example in runnable(page, "python"):
        exec(example, names)
    assert "diarize_rs" in names


@pytest.mark.heavy
@pytest.mark.parametrize("page", pages("sh"))
def test_the_shell_examples_run(page, files, models, tmp_path, unavailable):
    if not shutil.which("ffmpeg"):
        unavailable("need ffmpeg")
    folder = shutil.copytree(files, tmp_path / "work")
    with serving(models, tmp_path) as hub:
        command = f'diarize-rs() {{ {shlex.join(hub.command())} "$@"; }}'
        env = hub.pinned_env(tmp_path) | {"DIARIZE_RS_VOICES": str(tmp_path / "voices.json")}
        for line in runnable(page, "sh"):
            script = ["bash", "-euo", "pipefail", "-c", f"{command}\n{line}"]
            done = subprocess.run(script, cwd=folder, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stderr}"
