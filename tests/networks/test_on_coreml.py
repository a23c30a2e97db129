# ruff: noqa: F811 - the fixture is imported
import json
import platform
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from coreml_stand_in import coreml  # noqa: F401
from diarize_rs import (
    Audio,
    ComputeUnits,
    DiarizeWarning,
    ModelError,
    OptionError,
    Pipeline,
    Plda,
    _core,
)
from diarize_rs.networks.embedding import on_coreml, on_cpu
from diarize_rs.networks.embedding.ml_program import save_trunk
from diarize_rs.networks.loader import Networks
from diarize_rs.networks.verify import relative_error
from diarize_rs.options import LoadOptions
from diarize_rs.runtimes import coreml as runtime
from ml_program import read_program
from onnx_oracle import Oracle

WINDOW = ((1, 1, 160000), np.float32)
CONFIG = {
    "segmentation": {"input_name": "a", "output_name": "b"},
    "embedding": {"waveform_input_name": "c", "weights_input_name": "d", "output_name": "e"},
}
PLDA_KEYS = {
    "xvector.mean1": "mean1",
    "xvector.lda": "lda",
    "xvector.mean2": "mean2",
    "plda.mean": "mu",
    "plda.transform": "tr",
    "plda.phi": "psi",
}


@pytest.fixture(scope="module")
def oracle(models):
    return Oracle(models)


@pytest.fixture(scope="module")
def clip(sample):
    return Audio(sample, start=6, end=18.5)


@pytest.fixture
def folder(coreml, oracle, models, tmp_path):
    """A model folder with the ONNX files, and bundles of the published contract."""

    def embed(given):
        return {"e": oracle.embed(oracle.features(given["c"][0, 0]), given["d"][0])[None]}

    for file in models.iterdir():
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "community1_coreml.json").write_text(json.dumps(CONFIG))
    arrays = Plda.load(models).arrays
    plda = {key: np.ascontiguousarray(arrays[name], np.float32) for key, name in PLDA_KEYS.items()}
    save_file(plda, tmp_path / "plda.safetensors")
    coreml.register(
        tmp_path / "segmentation.mlmodelc", {"a": WINDOW}, lambda x: {"b": oracle.scores(x["a"])}
    )
    masks = ((1, 3, 589), np.float32)
    coreml.register(tmp_path / "embedding.mlmodelc", {"c": WINDOW, "d": masks}, embed)
    return tmp_path


@pytest.fixture
def one_block(models, monkeypatch):
    """Saves the time of the larger programs where only the choice of backend is tested."""
    monkeypatch.setattr(on_coreml, "BLOCKS", (256,))


def assert_same(found, expected):
    assert np.array_equal(found.segmentations, expected.segmentations)
    active = expected.segmentations.any(axis=1)
    assert active.any() and not active.all()
    assert relative_error(found.embeddings[active], expected.embeddings[active]) < 1e-4
    assert found.origin.embedder == expected.origin.embedder
    assert found.diarize().to_rttm() == expected.diarize().to_rttm()


def test_exact_mode_on_the_bundles_equals_onnx(coreml, folder, clip):
    pipeline = Pipeline.from_pretrained(backend="coreml", exact=True, models=folder)
    onnx = Pipeline.from_pretrained(backend="onnx", exact=True, models=folder)
    found = pipeline.extract(clip)
    assert_same(found, onnx.extract(clip))
    used = {("segmentation.mlmodelc", "CPU_ONLY"), ("embedding.mlmodelc", "CPU_AND_NE")}
    assert set(coreml.predictions) == used
    psi = Plda.from_files(folder / "plda.safetensors").arrays["psi"]
    assert np.array_equal(found.plda.arrays["psi"], psi)


def test_the_default_mode_equals_onnx(coreml, folder, clip):
    settings = {"precision": "float32", "models": folder}
    found = Pipeline.from_pretrained(backend="coreml", compute_units="gpu", **settings).extract(
        clip
    )
    assert_same(found, Pipeline.from_pretrained(backend="onnx", **settings).extract(clip))
    assert {units for _, units in coreml.predictions} == {"CPU_AND_GPU"}
    assert sum("trunk" in bundle for bundle, _ in coreml.predictions) > len(on_coreml.BLOCKS)


def test_the_saved_programs_give_the_onnx_trunk_at_any_length(coreml, oracle, sample):
    trunk = Networks(LoadOptions(backend="coreml", precision="float32")).embedder().trunk
    features = _core.fbank(Audio(sample, start=6).read(), 998)
    for frames in (9, 203, 256, 257, 1025, 1897):
        expected = oracle.trunk(features[:frames])
        assert np.allclose(trunk(features[:frames]), expected, atol=1e-4), frames


def test_the_float16_program_is_float16_throughout_and_close(
    coreml, oracle, sample, one_block, tmp_path, models
):
    package = tmp_path / "trunk.mlpackage"
    save_trunk(on_cpu.read_resnet(models / "embedding.onnx")[0], 256, "float16", package)
    convolutions = read_program(package).find_ops(op_type="conv")
    assert [op.weight.val.dtype for op in convolutions] == [np.float16] * 36
    features = _core.fbank(Audio(sample, start=8, end=12).read(), 998)
    found = Networks(LoadOptions(backend="coreml")).embedder().trunk(features)
    assert 1e-4 < relative_error(found, oracle.trunk(features)) < 0.01


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("fault", [lambda y: y * np.nan, np.flip], ids=["nan", "wrong"])
def test_a_faulty_chip_fails_by_name_and_is_avoided_by_auto(
    coreml, folder, one_block, exact, fault
):
    coreml.faults["CPU_AND_NE"] = fault
    settings = {"exact": exact, "models": folder, "precision": "float32"}
    with pytest.raises(ModelError, match="fails CoreML's self-check on compute units 'ane'"):
        Networks(LoadOptions(backend="coreml", **settings)).window_embedder()
    with pytest.warns(
        DiarizeWarning, match="the embedder runs on the CPU: .* self-check"
    ) as warned:
        embed = Networks(LoadOptions(**settings)).window_embedder().embed
    assert len(warned) == 1
    assert np.isfinite(embed(np.zeros(16000, np.float32), np.ones((3, 589), np.float32))).all()
    assert len(coreml.predictions) == 1


def test_a_faulty_segmenter_fails(coreml, folder):
    coreml.faults["CPU_ONLY"] = lambda scores: scores[..., ::-1]
    with pytest.raises(ModelError, match=r"segmentation\.mlmodelc fails"):
        Networks(LoadOptions(backend="coreml", models=folder)).segmenter()


def test_auto_embeds_on_coreml(coreml, one_block, clip):
    assert Pipeline.from_pretrained(precision="float32")(clip).speakers
    assert len(coreml.predictions) > 1
    assert all("trunk-256" in bundle for bundle, _ in coreml.predictions)


def test_a_failed_check_is_remembered_without_coremltools(coreml, one_block, monkeypatch):
    coreml.faults["CPU_AND_NE"] = np.flip
    for _ in range(2):
        with pytest.warns(DiarizeWarning, match="self-check"):
            trunk = Networks(LoadOptions(precision="float32")).embedder().trunk
        assert trunk(np.zeros((16, 80), np.float32)).shape == (2, 2560)
        monkeypatch.setattr(runtime, "coremltools", lambda: pytest.fail("it is imported"))
    assert len(coreml.predictions) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("exact", [False, True])
def test_auto_is_quiet_on_a_mac_without_coremltools(models, monkeypatch, caplog, clip, exact):
    monkeypatch.setattr(runtime, "is_apple_silicon", lambda: True)
    monkeypatch.setattr(runtime, "find_spec", lambda _: None)
    assert Pipeline.from_pretrained(exact=exact)(clip).speakers
    assert not caplog.text


def test_auto_survives_a_cache_that_cannot_be_written(coreml, models, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DIARIZE_RS_CACHE", str(tmp_path / "file"))
    with pytest.warns(DiarizeWarning, match="cannot build the CoreML trunk: .*file"):
        Networks(LoadOptions(precision="float32")).embedder()


def test_an_interrupt_between_predictions_ends_the_run(coreml, folder, sample):
    def interrupt(_):
        raise KeyboardInterrupt

    pipeline = Pipeline.from_pretrained(backend="coreml", exact=True, models=folder, threads=1)
    with pytest.raises(KeyboardInterrupt):
        pipeline(sample, progress=interrupt)
    assert 0 < sum(bundle == "embedding.mlmodelc" for bundle, _ in coreml.predictions) < 10


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{", "does not name"),
        ('{"segmentation": {}}', "does not name .* 'input_name'"),
        ('{"segmentation": {"input_name": "a", "output_name": "z"}}', r"gives b \(1, 589, 7\)"),
    ],
)
def test_a_config_that_does_not_fit_is_explained(folder, config, message):
    (folder / "community1_coreml.json").write_text(config)
    with pytest.raises(ModelError, match=message):
        Networks(LoadOptions(backend="coreml", models=folder)).segmenter()


@pytest.mark.parametrize(
    "settings",
    [
        {"backend": "cpu", "compute_units": "ane"},
        {"backend": "coreml", "precision": "int8"},
        {"compute_units": "gpu", "precision": "int8"},
        {"backend": "cpu", "embedding_backend": "coreml", "compute_units": ComputeUnits("gpu")},
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(coreml, models, settings):
    with pytest.raises(OptionError):
        Networks(LoadOptions(**settings)).embedder()


def test_another_machine_is_told_at_once(models, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with pytest.raises(ModelError, match=r"^the coreml backend needs a Mac with Apple Silicon.*$"):
        Pipeline.from_pretrained(backend="coreml")
    with pytest.raises(OptionError, match="only to the coreml backend"):
        Pipeline.from_pretrained(compute_units="ane")


def test_the_loader_imports_no_optional_runtime():
    code = "import sys, diarize_rs.networks.loader; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"coremltools", "mlx", "onnx"} & set(loaded)


def test_a_run_on_a_macs_cpu_does_not_import_coremltools(sample, models):
    code = (
        "import sys, diarize_rs, diarize_rs.runtimes.coreml as runtime\n"
        "runtime.is_apple_silicon = lambda: True\n"
        "diarize_rs.diarize(diarize_rs.Audio(sys.argv[1], end=9), backend='cpu')\n"
        "print('coremltools' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, sample], text=True) == "False\n"
