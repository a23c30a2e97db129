"""Known voices."""

import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from diarize_rs import Audio, Diarization, FormatError, OptionError, Voice, Voices


def axis(index, embedder="test"):
    return Voice(np.eye(256, dtype=np.float32)[index], 10.0, embedder)


def test_another_sitting_names_a_reader_and_nobody_else(pipeline, data, tmp_path):
    readers = sorted(path.parent for path in (data / "voices").glob("*/other.opus"))[:3]
    voices = Voices(tmp_path / "voices.json")
    for reader in readers[:2]:
        voices.add(reader.name, pipeline.voice(reader / "other.opus"))
    talk = np.concatenate([Audio(reader / "main.opus", end=12).read() for reader in readers[:0:-1]])
    result = pipeline(talk, sample_rate=16_000)
    embedded_later = pipeline.embed(talk, replace(result, embeddings=None), sample_rate=16_000)
    for naming in map(Voices(tmp_path / "voices.json").identify, (result, embedded_later)):
        assert naming.result.speakers == ("SPEAKER_00", readers[1].name)
        assert naming.absent == (readers[0].name,)


def test_writers_at_once_lose_nothing_and_only_the_owner_reads(tmp_path):
    path = tmp_path / "new/voices.json"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: Voices(path).add(f"voice {index}", axis(index)), range(12)))
    assert len(Voices(path)) == 12 and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_crash_while_writing_leaves_the_library_whole(tmp_path, monkeypatch):
    voices = Voices(tmp_path / "voices.json")
    voices.add("Ada", axis(0))
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        voices.remove("Ada")
    assert list(Voices(tmp_path / "voices.json")) == ["Ada"]


def test_samples_add_up_and_embedders_do_not_mix(tmp_path):
    voices = Voices(tmp_path / "voices.json")
    voices.add("Ada", axis(0))
    voices.add(
        "Ada", Diarization([(0, 30, "X")], embeddings=axis(1).embedding, embedder="test"), "X"
    )
    assert voices["Ada"].embedding[:2].tolist() == [0.25, 0.75]
    with pytest.raises(OptionError, match="finite"):
        Voice(np.full(256, np.nan), 10, "test")
    with pytest.raises(OptionError, match="embedder"):
        voices.add("Bo", axis(2, "other"))
    with pytest.raises(OptionError, match="embedder"):
        voices.identify(Diarization([(0, 1, "X")], embeddings=np.ones(256), embedder="other"))


@pytest.mark.parametrize(
    "text", ["", "[]", '{"version": 2, "voices": {}}', '{"version": 1, "voices": {"a": {}}}']
)
def test_a_damaged_or_later_library_is_never_replaced(tmp_path, text):
    (tmp_path / "voices.json").write_text(text)
    with pytest.raises(FormatError):
        Voices(tmp_path / "voices.json").add("Ada", axis(0))
    assert (tmp_path / "voices.json").read_text() == text
