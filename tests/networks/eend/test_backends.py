"""Every backend of Sortformer and Nemotron 3 against the float32 graph on ONNX Runtime."""

import numpy as np
import pytest

import nvidia_models
from coreml_stand_in import coreml  # noqa: F401
from diarize_rs import DiarizeWarning, ModelError
from diarize_rs.models.store import ModelStore
from diarize_rs.networks import verify
from diarize_rs.networks.eend import integer_products, on_onnx, sortformer
from diarize_rs.networks.eend.loader import MODELS, EendNetworks
from diarize_rs.networks.eend.network import matrix
from diarize_rs.networks.reference import reference_windows
from diarize_rs.options import LoadOptions
from diarize_rs.runtimes.mlx import require_mlx
from diarize_rs.runtimes.pool import Pool
from nvidia_coreml import register_nemotron3, register_sortformer

WIDE = nvidia_models.Size(width=512, layers=1)


def run(engine, folder, preset=None, seconds=3, presets=None, **settings):
    family = MODELS[engine]
    preset = preset or family.for_files
    network = EendNetworks(engine, LoadOptions(**settings), ModelStore(folder), Pool(1))
    samples = np.resize(reference_windows(), seconds * 16_000 + 531)
    return network.network(preset).probabilities((presets or family.presets)[preset], samples)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    weights = nvidia_models.sortformer_weights(WIDE), nvidia_models.nemotron3_weights(WIDE)
    nvidia_models.write_sortformer(folder, weights[0])
    nvidia_models.write_nemotron3(folder, weights[1])
    return folder, *weights


@pytest.fixture
def bundles(wide, coreml):  # noqa: F811
    folder, sortformer_weights, nemotron3_weights = wide
    register_sortformer(coreml, folder, sortformer_weights)
    register_nemotron3(coreml, folder, nemotron3_weights)
    return folder, coreml


@pytest.fixture
def tiny(tmp_path):
    return nvidia_models.make_model_folder(tmp_path)


@pytest.fixture
def mlx(unavailable):
    try:
        require_mlx()
    except ModelError:
        unavailable("need MLX")


@pytest.mark.parametrize(
    ("engine", "preset", "seconds"),
    [
        ("sortformer", "default", 58),
        ("sortformer", "balanced", 30),
        ("sortformer", "streaming", 6),
        ("nemotron3", "offline", 58),
        ("nemotron3", "low_latency", 3),
    ],
)
def test_coreml_gives_what_onnx_does(bundles, engine, preset, seconds):
    folder, stand_in = bundles
    found = run(engine, folder, preset, seconds, backend="coreml", compute_units="gpu")
    presets = sortformer.BUNDLE_PRESETS if engine == "sortformer" else None
    expected = run(engine, folder, preset, seconds, presets, backend="onnx", precision="float32")
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert stand_in.predictions[-1].units == "CPU_AND_GPU"


@pytest.mark.parametrize("engine", MODELS)
def test_auto_takes_coreml_unless_float32_is_asked_for(bundles, engine):
    folder, stand_in = bundles
    run(engine, folder, precision="float32")
    assert not stand_in.loads
    run(engine, folder)
    assert stand_in.predictions[-1].units == "CPU_AND_NE"


@pytest.mark.parametrize("fault", [lambda values: values * np.nan, lambda values: values / 2])
@pytest.mark.parametrize("engine", MODELS)
def test_a_failed_self_check_is_an_error_or_else_onnx(bundles, engine, fault):
    folder, stand_in = bundles
    stand_in.faults["CPU_AND_NE"] = lambda values: fault(values) if values.ndim > 1 else values
    with pytest.raises(ModelError, match=r"self-check|NaN"):
        run(engine, folder, backend="coreml")
    with pytest.raises(ModelError, match=r"self-check|NaN"):
        run(engine, folder, compute_units="ane")
    with pytest.warns(DiarizeWarning, match="runs on the CPU"):
        np.testing.assert_array_equal(run(engine, folder), run(engine, folder, backend="onnx"))


@pytest.mark.filterwarnings("error")
def test_auto_is_quiet_about_a_folder_without_bundles(tiny, coreml, caplog):  # noqa: F811
    assert run("nemotron3", tiny).shape == (303, 8)
    assert not caplog.text


def test_a_cut_silence_file_is_refused(bundles):
    folder, _ = bundles
    (folder / "learnable_silence.f32").write_bytes(bytes(100))
    with pytest.raises(ModelError, match="does not hold 512 floats"):
        run("nemotron3", folder, backend="coreml")


@pytest.mark.parametrize(
    ("int8", "floats"), [(False, "float32"), (True, "float16"), (True, "bfloat16")]
)
@pytest.mark.parametrize(("preset", "seconds"), [("offline", 31), ("low_latency", 3)])
def test_mlx_gives_what_onnx_does(mlx, tmp_path, int8, floats, preset, seconds):
    rounded = nvidia_models.write_mlx(tmp_path, nvidia_models.nemotron3_weights(), int8, floats)
    nvidia_models.write_nemotron3(tmp_path, rounded)
    found = run("nemotron3", tmp_path, preset, seconds, backend="mlx")
    expected = run("nemotron3", tmp_path, preset, seconds, precision="float32")
    np.testing.assert_allclose(found, expected, atol=5e-4)


def test_mlx_follows_a_link(mlx, tmp_path):
    nvidia_models.write_mlx(tmp_path, nvidia_models.nemotron3_weights(), int8=True)
    expected = run("nemotron3", tmp_path, backend="mlx")
    (tmp_path / "model.safetensors").symlink_to(
        (tmp_path / "model.safetensors").rename(tmp_path / "blob")
    )
    np.testing.assert_array_equal(run("nemotron3", tmp_path, backend="mlx"), expected)


def test_mlx_refuses_other_files(mlx, tmp_path):
    nvidia_models.write_mlx(tmp_path, nvidia_models.sortformer_weights(), int8=False)
    with pytest.raises(ModelError, match="is not Nemotron 3"):
        run("nemotron3", tmp_path, backend="mlx")
    (tmp_path / "model.safetensors").write_bytes(b"not weights")
    with pytest.raises(ModelError, match=r"cannot load model\.safetensors"):
        run("nemotron3", tmp_path, backend="mlx")


@pytest.mark.parametrize(("limit", "is_faithful"), [(0.1, True), (0.001, False)])
def test_integer_products_run_only_if_faithful(tiny, monkeypatch, limit, is_faithful):
    monkeypatch.setenv("DIARIZE_RS_CACHE", str(tiny / "cache"))
    monkeypatch.setattr(on_onnx, "MAX_DRIFT", limit)
    found, stored = run("nemotron3", tiny), run("nemotron3", tiny, precision="int8")
    assert np.array_equal(found, stored) != is_faithful
    assert verify.drift(found, stored) < limit
    monkeypatch.delattr(integer_products, "convert")
    np.testing.assert_array_equal(run("nemotron3", tiny), found)


def test_an_output_of_another_name_or_shape_is_refused():
    with pytest.raises(ModelError, match="no output logits; it gives scores"):
        matrix({"scores": np.zeros((1, 6, 8))}, "logits", 8)
    with pytest.raises(ModelError, match="not rows of 4"):
        matrix({"preds": np.zeros((1, 6, 8))}, "preds", 4)
