"""Model folders, and the cache of what is derived from them."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from diarize_rs import Audio, ModelError, Pipeline
from diarize_rs.models.cache import copy_whole, derived
from helpers import EXAMPLE, cli
from nvidia_models import make_model_folder


def as_links(folder, target):
    """Each file as a link to a nameless one in a folder of its own."""
    (target / "snapshot").mkdir(parents=True)
    for number, file in enumerate(folder.iterdir()):
        (target / str(number)).mkdir()
        blob = shutil.copy(file, target / str(number) / "blob")
        (target / "snapshot" / file.name).symlink_to(blob)
    return target / "snapshot"


@pytest.mark.filterwarnings("ignore::diarize_rs.DiarizeWarning")
@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        ("community1", {"vad_filter": True, "precision": "float32"}),
        ("pyannote", {"precision": "float32"}),
        ("sortformer", {}),
        ("nemotron3", {"precision": "auto"}),
        ("nemotron3", {"precision": "int8"}),
        ("nemotron3", {"precision": "float32"}),
    ],
)
def test_a_folder_of_links_loads(request, monkeypatch, tmp_path, engine, settings):
    if engine in ("community1", "pyannote"):
        folder = request.getfixturevalue("models")
    else:
        (tmp_path / "real").mkdir()
        folder = make_model_folder(tmp_path / "real")
    monkeypatch.setenv("DIARIZE_RS_CACHE", str(tmp_path / "cache"))
    linked, real = (
        Pipeline.from_pretrained(engine, models=models, **settings)(Audio(EXAMPLE, end=8))
        for models in (as_links(folder, tmp_path / "hub"), folder)
    )
    assert linked == real and len(real)


def test_a_folder_is_told_all_that_it_lacks(tmp_path):
    (tmp_path / "plda.npz").touch()
    lacking = r"has no segmentation\.onnx, embedding\.onnx, xvec_transform\.npz, silero_vad\.onnx;"
    with pytest.raises(ModelError, match=lacking):
        Pipeline.from_pretrained(models=tmp_path, backend="cpu", vad_filter=True).load()


def test_a_failed_copy_leaves_nothing(tmp_path, monkeypatch):
    def run_out(_, target):
        target.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "copy", run_out)
    with pytest.raises(ModelError, match="No space left"):
        copy_whole(EXAMPLE, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_derived_arrays_come_back_as_they_were_unless_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("DIARIZE_RS_CACHE", str(tmp_path))
    derived("source", "nothing-1", dict)
    assert derived("source", "nothing-1", pytest.fail) == {}

    derived("source", "ones-1", lambda: {"graph": np.ones(1000)})
    [path] = tmp_path.glob("derived/*ones*")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)
    assert derived("source", "ones-1", lambda: {"graph": np.zeros(1)})["graph"].tolist() == [0]


def test_a_cache_that_cannot_be_written_only_costs_time(models, tmp_path):
    (tmp_path / "file").touch()
    env = os.environ | {"DIARIZE_RS_CACHE": str(tmp_path / "file/cache")}
    done = cli("run", EXAMPLE, "--end", 8, env=env)
    assert (done.returncode, done.stderr) == (0, "") and "SPEAKER_00" in done.stdout
