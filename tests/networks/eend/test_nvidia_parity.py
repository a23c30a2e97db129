"""Our probabilities against transformers' and NeMo's, on real speech with random weights."""

from importlib import import_module
from unittest import mock

import numpy as np
import pytest

import nvidia_models
from coreml_stand_in import coreml  # noqa: F401
from diarize_rs import Audio, _core
from diarize_rs.models.store import ModelStore
from diarize_rs.networks import verify
from diarize_rs.networks.eend import nemotron3, on_onnx
from diarize_rs.networks.eend.loader import MODELS, EendNetworks
from diarize_rs.options import LoadOptions
from diarize_rs.runtimes.onnx import OnnxModel
from diarize_rs.runtimes.pool import Pool
from nvidia_coreml import register_nemotron3, register_sortformer
from nvidia_models import Size

pytestmark = pytest.mark.heavy

SMALL = Size(width=128)
WIDE = Size(width=512, layers=1)
TOLERANCE = 5e-4


@pytest.fixture(scope="module")
def oracles(unavailable):
    def load(name):
        try:
            return import_module(name)
        except ImportError as error:
            unavailable(f"need PyTorch, transformers and NeMo: {error}")

    return load


@pytest.fixture(autouse=True)
def ties_go_to_the_lower_index(oracles, monkeypatch):
    """A row cached for two speakers ties with itself, and `topk` leaves ties unspecified."""
    torch = oracles("torch")

    def topk(scores, k, dim, **_):
        ranked = torch.sort(scores, dim=dim, descending=True, stable=True)
        return tuple(part.narrow(dim, 0, k) for part in ranked)

    monkeypatch.setattr(torch, "topk", topk)


@pytest.fixture(scope="module")
def speech(data):
    """The first `seconds` of the real recordings, ending in the middle of a row."""
    samples = np.concatenate([Audio(path).read() for path in sorted(data.glob("real/*.flac"))])

    def first(seconds):
        assert len(samples) > (seconds + 1) * 16_000
        return samples[: seconds * 16_000 + 531]

    return first


def ours(engine, folder, preset, samples, **settings):
    networks = EendNetworks(engine, LoadOptions(**settings), ModelStore(folder), Pool(1))
    return networks.network(preset).probabilities(MODELS[engine].presets[preset], samples)


def by_transformers(oracles, weights, size, preset, samples):
    """The probabilities, and how many times the cache was compressed."""
    oracle = oracles("nemotron3_oracle").Oracle(weights, size)
    cache = import_module(type(oracle.model).__module__).Nemotron3DiarizationSpeakerCache
    with mock.patch.object(cache, "_compress", autospec=True, side_effect=cache._compress) as spy:
        return oracle.probabilities(preset, samples), spy.call_count


def assert_matches(found, expected, compressions, least_compressions):
    assert compressions >= least_compressions
    assert ((expected > 0.5).mean(axis=0) > 0.03).sum() >= 4, "too few speakers are active"
    assert found.shape == expected.shape
    print(f"{compressions} compressions, largest difference {np.abs(found - expected).max():.1e}")
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE)


def test_the_features_are_those_of_both_front_ends(oracles, speech):
    samples = speech(25)
    loop = _core.ChunkLoop(nemotron3.ARCHITECTURE, nemotron3.PRESETS["offline"], 1)
    loop.push(samples)
    loop.finish()
    found = loop.step()[0]
    oracle = oracles("nemotron3_oracle").Oracle(nvidia_models.nemotron3_weights(), Size())
    for expected in oracle.features(samples)[0], oracles("nemo_oracle").features(samples)[0].T:
        np.testing.assert_allclose(found, expected.numpy(), rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    ("preset", "seconds", "least_compressions"),
    [
        ("offline", 300, 10),
        ("low_latency", 180, 8),
        ("very_low_latency", 80, 2),
        ("ultra_low_latency", 60, 2),
    ],
)
def test_nemotron3_on_onnx(oracles, speech, tmp_path, preset, seconds, least_compressions):
    samples = speech(seconds)
    weights = nvidia_models.nemotron3_weights(SMALL, samples)
    nvidia_models.write_nemotron3(tmp_path, weights)
    found = ours("nemotron3", tmp_path, preset, samples, backend="onnx", precision="float32")
    expected = by_transformers(oracles, weights, SMALL, preset, samples)
    assert_matches(found, *expected, least_compressions)


@pytest.mark.parametrize("precision", ["int8", "auto"])
def test_nemotron3_in_int8_stays_close(oracles, speech, tmp_path, precision):
    samples = speech(120)
    weights = nvidia_models.nemotron3_weights(SMALL, samples)
    nvidia_models.write_nemotron3(tmp_path, weights)
    found = ours("nemotron3", tmp_path, "offline", samples, backend="onnx", precision=precision)
    expected, _ = by_transformers(oracles, weights, SMALL, "offline", samples)
    print(f"drift {verify.drift(found, expected):.4f}")
    assert ((found > 0.5) == (expected > 0.5)).mean() > 0.98


@pytest.mark.parametrize("int8", [False, True])
def test_nemotron3_on_mlx(oracles, speech, tmp_path, int8):
    oracles("mlx.core")
    samples = speech(120)
    weights = nvidia_models.write_mlx(
        tmp_path, nvidia_models.nemotron3_weights(SMALL, samples), int8
    )
    found = ours("nemotron3", tmp_path, "offline", samples, backend="mlx")
    assert_matches(found, *by_transformers(oracles, weights, SMALL, "offline", samples), 4)


@pytest.mark.parametrize(("preset", "seconds"), [("offline", 120), ("low_latency", 60)])
def test_nemotron3_on_coreml(oracles, speech, tmp_path, coreml, preset, seconds):  # noqa: F811
    samples = speech(seconds)
    weights = nvidia_models.nemotron3_weights(WIDE, samples)
    register_nemotron3(coreml, tmp_path, weights)
    found = ours("nemotron3", tmp_path, preset, samples, backend="coreml")
    assert_matches(found, *by_transformers(oracles, weights, WIDE, preset, samples), 2)


@pytest.mark.parametrize(
    ("backend", "size", "preset", "seconds", "least_compressions"),
    [
        ("onnx", SMALL, "default", 300, 10),
        ("onnx", SMALL, "balanced", 300, 15),
        ("onnx", SMALL, "streaming", 180, 12),
        ("coreml", WIDE, "default", 120, 4),
        ("coreml", WIDE, "balanced", 60, 5),
        ("coreml", WIDE, "streaming", 40, 8),
    ],
)
def test_sortformer(
    request, oracles, speech, tmp_path, backend, size, preset, seconds, least_compressions
):
    samples = speech(seconds)
    weights = nvidia_models.sortformer_weights(size, samples)
    nvidia_models.write_sortformer(tmp_path, weights)
    if backend == "coreml":
        register_sortformer(request.getfixturevalue("coreml"), tmp_path, weights)
    found = ours("sortformer", tmp_path, preset, samples, backend=backend)
    model = OnnxModel(tmp_path / "sortformer.onnx", "Sortformer")
    expected = oracles("nemo_oracle").probabilities(model, size.width, backend, preset, samples)
    assert_matches(found, *expected, least_compressions)


def test_a_cache_of_another_size_would_fail_these_tests(speech, tmp_path):
    nvidia_models.write_nemotron3(tmp_path, nvidia_models.nemotron3_weights(SMALL))
    network = on_onnx.load(tmp_path / "model.onnx", Pool(1))
    wrong = network._replace(architecture=network.architecture._replace(silence_rows=2))
    preset, samples = nemotron3.PRESETS["offline"], speech(60)
    difference = network.probabilities(preset, samples) - wrong.probabilities(preset, samples)
    assert np.abs(difference).max() > 5 * TOLERANCE
