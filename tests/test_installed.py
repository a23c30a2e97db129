"""The installed command, outside the checkout. `scripts/test-install` runs this on a built wheel."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import diarize_rs

COMMAND = Path(sys.executable).with_name("diarize-rs")


def test_the_command_diarizes_the_sample_and_ships_its_files(
    models, sample, sample_reference, tmp_path
):
    subprocess.run([COMMAND, "run", sample, "-o", "out.rttm"], cwd=tmp_path, check=True)
    result = diarize_rs.Diarization.load(tmp_path / "out.rttm")
    assert len(result.speakers) == len(sample_reference.speakers)
    assert diarize_rs.score(sample_reference, result).der < 0.06
    assert "SPEAKER_01" in diarize_rs.html_report(result)


def test_the_command_tells_its_version():
    printed = subprocess.check_output([COMMAND, "--version"], text=True)
    assert printed == f"diarize-rs {version('diarize-rs')}\n"
