"""Runs every command once on the example, with any deprecation of our own calls as an error.

It needs nothing but the installed package. `scripts/test-install` runs it in new environments.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STRICT_MAIN = """
import warnings
for category in DeprecationWarning, FutureWarning, PendingDeprecationWarning:
    warnings.filterwarnings("error", category=category, module="diarize_rs")
from diarize_rs.cli import main
main()
"""
# Each command, in order, and something that it must print.
COMMANDS = [
    ("--version", "diarize-rs 0."),
    ("models", "segmentation.onnx"),
    ("models download", "segmentation.onnx"),
    ("models check", "cpu int8"),
    ("run conversation.opus --vad-filter -o conversation.json --speech-audio speech.wav", ""),
    ("run conversation.opus --engine pyannote --out-dir results", "1 written"),
    ("stream", "SPEAKER_02"),
    ("extract conversation.opus -o conversation.npz", ""),
    ("cluster conversation.npz", "SPEAKER_02"),
    ("convert conversation.json --audio conversation.opus --format html", "SPEAKER_02"),
    ("score conversation.rttm conversation.json", "confusion 0.00%"),
    ("bench set.tsv", "peak MB"),
    ("voices add Linda conversation.opus --end 6", "Linda"),
    ("voices list", "Linda"),
    ("convert conversation.json --audio conversation.opus --voices --json", "Linda"),
    ("voices remove Linda", ""),
]


def run(command):
    speech = Path("speech.wav").read_bytes() if command == "stream" else b""
    done = subprocess.run(
        [sys.executable, "-c", STRICT_MAIN, *shlex.split(command)],
        input=speech,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    printed = done.stdout.decode()
    assert done.returncode == 0, f"diarize-rs {command}:\n{printed}"
    return printed


def listed_commands(group=""):
    """The commands that the help of `diarize-rs`, or of one of its groups, lists."""
    listing = run(f"{group} --help").partition("Commands:")[2]
    return [f"{group} {name}".strip() for name in re.findall(r"^  (\w+)", listing, re.MULTILINE)]


def main():
    shared = ROOT.parent / "shared/models"
    if shared.is_dir():
        os.environ["DIARIZE_RS_MODELS"] = str(shared)
    os.environ |= {"DIARIZE_RS_CACHE": "cache", "DIARIZE_RS_VOICES": "voices.json"}
    for suffix in (".opus", ".rttm"):
        shutil.copy(ROOT / f"examples/conversation{suffix}", ".")
    Path("set.tsv").write_text("conversation.opus\tconversation.rttm\n")

    for name in [*listed_commands(), *listed_commands("voices"), *listed_commands("models")]:
        assert any(command.startswith(name) for command, _ in COMMANDS), f"{name} is not run"
    for command, expected in COMMANDS:
        printed = run(command)
        assert expected in printed, f"diarize-rs {command} did not print {expected}:\n{printed}"
    assert json.loads(Path("conversation.json").read_bytes())["num_speakers"] == 3
    print(f"All {len(COMMANDS)} commands work.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
