"""Several engines in one evaluation."""

import numpy as np
import pytest

import diarize_rs
from helpers import EXAMPLE


@pytest.mark.usefixtures("models")
def test_each_of_several_engines_has_figures_of_its_own(tmp_path):
    reference = EXAMPLE.with_suffix(".rttm")
    (tmp_path / "conversation.wav").write_text("not audio")
    (tmp_path / "set").write_text(f"{EXAMPLE}\t{reference}\nconversation.wav\t{reference}\n")
    held, fractions = np.ones(1 << 30, np.uint8), []
    with pytest.warns(diarize_rs.DiarizeWarning, match="left out.*conversation.wav"):
        report = diarize_rs.evaluate(
            tmp_path / "set", ["community1", "pyannote"], progress=fractions.append
        )
    assert fractions == [0, 0.25, 0.5, 0.75]
    for result in report["results"]:
        assert (result["files"], result["failures"]) == (1, 1)
        assert 1e8 < result["peakRSSBytes"] < held.nbytes
