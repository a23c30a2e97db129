"""The installed command, outside the checkout. `scripts/test --heavy` runs this on a built wheel."""

import subprocess
import sys
from pathlib import Path

import diarize_rs


def test_the_command_diarizes_the_sample_and_ships_its_files(sample, tmp_path):
    command = [Path(sys.executable).with_name("diarize-rs"), "run", sample]
    subprocess.run([*command, "-o", "out.rttm", "--precision", "int8"], cwd=tmp_path, check=True)
    result = diarize_rs.Diarization.load(tmp_path / "out.rttm")
    assert len(result.speakers) == 2
    assert diarize_rs.score(sample.with_suffix(".rttm"), result).der < 0.06
    assert "SPEAKER_01" in diarize_rs.html_report(result)
