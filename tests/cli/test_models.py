import shutil

import huggingface_hub
import pytest
from typer.testing import CliRunner

from diarize_rs import ModelError, OptionError
from diarize_rs.cli.models import app
from diarize_rs.models.sets import SETS


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def hub(models, monkeypatch, tmp_path):
    """Serves the test models, and small files for the rest. It lists what it was asked for."""
    roles = {(file.repo.name, file.path): file.name for files in SETS.values() for file in files}
    asked = []

    def fetch(repo, path, *, local_dir, **_):
        asked.append(path)
        (local_dir / path).parent.mkdir(parents=True, exist_ok=True)
        source = models / roles.get((repo, path), "absent")
        (local_dir / path).write_bytes(source.read_bytes() if source.exists() else path.encode())

    def fetch_bundle(repo, *, allow_patterns, **options):
        fetch(repo, allow_patterns.replace("*", "weights/weight.bin"), **options)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fetch)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", fetch_bundle)
    monkeypatch.setenv("DIARIZE_RS_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("DIARIZE_RS_MODELS")
    return asked


def test_the_listing_says_what_is_present(tmp_path):
    (tmp_path / "plda.npz").touch()
    rows = [line.split(maxsplit=2) for line in run("--models", tmp_path).stdout.splitlines()]
    assert [row[0] for row in rows if len(row) == 1] == list(SETS)
    assert {row[0] for row in rows if "present" in row} == {"plda.npz"}
    assert [
        "segmentation.onnx",
        "missing",
        "onnx-community/pyannote-segmentation-3.0 (MIT)",
    ] in rows


def test_a_download_fills_a_folder_and_keeps_the_users_files(hub, models, tmp_path):
    folder = tmp_path / "new/models"
    assert run("download", folder).exit_code == 0
    assert {path.name for path in folder.iterdir()} == {file.name for file in SETS["community1"]}
    assert (folder / "plda.npz").read_bytes() == (models / "plda.npz").read_bytes()
    (folder / "embedding.onnx").write_text("fine-tuned")
    assert run("download", folder, "--set", "community1-coreml", "--set", "vad").exit_code == 0
    assert (folder / "embedding.onnx").read_text() == "fine-tuned"
    assert (folder / "embedding.mlmodelc/weights/weight.bin").is_file()
    assert len(hub) == len(list(folder.iterdir())) == 9


def test_a_download_with_no_folder_fills_the_cache(hub):
    assert "present" not in run().stdout
    assert run("download", "--set", "vad").exit_code == 0
    assert run().stdout.count("present") == 1


def test_a_failed_copy_leaves_nothing(hub, tmp_path, monkeypatch):
    def run_out(_, target):
        target.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", run_out)
    error = run("download", tmp_path / "models").exception
    assert isinstance(error, ModelError) and "No space left" in str(error)
    assert not list((tmp_path / "models").iterdir())


def test_unknown_names_are_refused(hub):
    for arguments in (("download", "--set", "vad", "--set", "x"), ("check", "--backend", "x")):
        error = run(*arguments).exception
        assert isinstance(error, OptionError) and "must be one of" in str(error)
    assert not hub


def test_a_check_reports_every_backend_and_fails_if_one_does(models):
    result = run("check", "--backend", "onnx", "--backend", "cuda")
    rows = {" ".join(line[:30].split()): line[30:] for line in result.stdout.splitlines()}
    for name in ("segmenter onnx", "embedder onnx float32"):
        error, milliseconds, verdict = rows[name].split()
        assert float(error) < 1e-5 and float(milliseconds) > 0 and verdict == "ok"
    assert "onnxruntime-gpu" in rows["segmenter cuda"]
    assert str(result.exception) == "2 of the checks failed"
