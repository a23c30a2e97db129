"""The Python examples in the docs, run in order in a folder that has the files they name."""

import re
import shutil

import pytest
import soundfile

from diarize_rs import Audio
from helpers import EXAMPLE, RATE, ROOT

PAGES = [
    "README.md",
    "docs/python.md",
    "docs/voices.md",
    "docs/live.md",
    "docs/batches.md",
    "docs/migrating.md",
]


@pytest.mark.heavy
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls").mkdir()
    for name in ("meeting.m4a", "calls/monday.opus"):
        shutil.copy(EXAMPLE, name)
    soundfile.write("ada.wav", Audio(EXAMPLE, end=6).read(), RATE)
    (tmp_path / "meeting.rttm").write_text(
        EXAMPLE.with_suffix(".rttm").read_text().replace("conversation", "meeting")
    )
    (tmp_path / "set.tsv").write_text("meeting.m4a\tmeeting.rttm\n")
    shutil.copytree(models, "models")
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL), {}
    for example in examples:
        exec(example, names)
    assert "diarize_rs" in names
