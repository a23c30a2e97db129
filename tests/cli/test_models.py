from typer.testing import CliRunner

from diarize_rs import OptionError
from diarize_rs.cli.models import app
from diarize_rs.models.sets import SETS


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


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


def test_unknown_names_are_refused():
    for arguments in (("download", "--set", "vad", "--set", "x"), ("check", "--backend", "x")):
        error = run(*arguments).exception
        assert isinstance(error, OptionError) and "must be one of" in str(error)


def test_a_check_reports_every_backend_and_fails_if_one_does(models):
    result = run("check", "--backend", "onnx", "--backend", "cuda")
    rows = {" ".join(line[:30].split()): line[30:] for line in result.stdout.splitlines()}
    for name in ("segmenter onnx", "embedder onnx float32"):
        error, milliseconds, verdict = rows[name].split()
        assert float(error) < 1e-5 and float(milliseconds) > 0 and verdict == "ok"
    assert "onnxruntime-gpu" in rows["segmenter cuda"]
    assert str(result.exception) == "2 of the checks failed"
