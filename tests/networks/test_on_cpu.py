"""Our shortcuts through the two networks, against the graphs as they are published."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from scipy.signal import butter, sosfilt

from diarize_rs import Audio, ModelError, Pipeline, _core, score
from diarize_rs.networks.embedding import on_cpu
from diarize_rs.networks.reference import reference_windows
from diarize_rs.networks.segmentation import on_cpu as cpu_segmenter
from diarize_rs.networks.segmentation import on_onnx
from diarize_rs.networks.segmentation.network import probe_segmenter
from diarize_rs.networks.verify import cosine_distance, drift
from diarize_rs.runtimes.pool import Pool


def embedder(path, backend="cpu", precision="float32"):
    return on_cpu.load(*on_cpu.read_resnet(path), backend, precision, Pool(1))


def published(path, tensor):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: tensor})[0]


@pytest.mark.parametrize("backend", ["cpu", "onnx"])
def test_trunk_pooling_and_head_give_the_whole_graphs_embedding(models, backend):
    samples = reference_windows()[0, :50_000]
    expected = published(models / "embedding.onnx", _core.fbank(samples, 998)[None])
    ours = embedder(models / "embedding.onnx", backend).embed(samples, np.ones((1, 1), np.float32))
    # WeSpeaker adds 1e-7 to each variance, and pyannote, which we follow, does not.
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_shared_sinc_filters_give_the_whole_graphs_scores(models):
    samples, starts = 5 * reference_windows()[:2].ravel(), [0, 16_000, 16_003]
    expected = published(
        models / "segmentation.onnx", np.stack([samples[None, at : at + 160_000] for at in starts])
    )
    ours = on_onnx.load(models / "segmentation.onnx", exact=False)(samples)(starts)
    np.testing.assert_allclose(np.exp(ours), np.exp(expected), atol=2e-3)


def loud_and_quiet(samples):
    return samples * np.where(np.arange(len(samples)) // 40_000 % 2, 0.003, 1).astype(np.float32)


def on_the_phone(samples):
    return sosfilt(butter(8, [300, 3400], "band", fs=16_000, output="sos"), samples).astype("f4")


@pytest.mark.parametrize("change", [np.copy, loud_and_quiet, on_the_phone])
@pytest.mark.parametrize("windows", [1, 2, 3, 4, 5, 7])
def test_the_int16_segmenter_gives_the_whole_graphs_probabilities(models, sample, windows, change):
    samples = change(Audio(sample).read())
    samples, starts = (
        samples * (0.3 / samples.std()),
        range(100_000, 100_000 + 30_000 * windows, 30_000),
    )
    stacked = np.stack([samples[None, at : at + 160_000] for at in starts])
    expected = np.exp(published(models / "segmentation.onnx", stacked))
    ours = np.exp(cpu_segmenter.load(models / "segmentation.onnx", "int16")(samples)(starts))
    assert drift(ours, expected) < 0.005
    assert np.mean(ours.argmax(axis=-1) != expected.argmax(axis=-1)) < 0.005


def test_the_int16_segmenter_hears_nobody_in_digital_silence(models):
    segmenter = cpu_segmenter.load(models / "segmentation.onnx", "int16")
    assert not segmenter(np.zeros(160_000, np.float32))([0]).argmax(axis=-1).any()


def test_a_segmenter_that_fails_its_check_or_is_not_asked_for_is_never_used(models, monkeypatch):
    path = models / "segmentation.onnx"
    expected = probe_segmenter(on_onnx.load(path, exact=False))
    assert np.array_equal(probe_segmenter(cpu_segmenter.load(path, "float32")), expected)
    monkeypatch.setattr(cpu_segmenter, "MAX_INT16_DRIFT", 0.0)
    assert np.array_equal(probe_segmenter(cpu_segmenter.load(path, "auto")), expected)
    with pytest.raises(ModelError, match="self-check"):
        cpu_segmenter.load(path, "int16")


@pytest.mark.parametrize("change", [np.copy, loud_and_quiet, on_the_phone])
def test_the_int16_trunk_gives_the_whole_graphs_embedding(models, sample, change):
    samples = change(Audio(sample, start=10, end=16).read())
    expected = published(models / "embedding.onnx", _core.fbank(samples, 998)[None])
    ours = embedder(models / "embedding.onnx", precision="int16")
    assert cosine_distance(ours.embed(samples, np.ones((1, 1), np.float32)), expected) < 5e-4


def test_an_export_with_other_names_and_unfolded_norms_is_the_same_embedder(models, tmp_path):
    model = onnx.load(models / "embedding.onnx")
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        if node.op_type == "Conv":
            size = next(
                weight.dims[0] for weight in model.graph.initializer if weight.name == node.input[1]
            )
            names = [
                f"{node.output[0]}/{part}" for part in ("in", "gain", "shift", "mean", "variance")
            ]
            for name, value in zip(names[1:], (2, 1, 1, 4), strict=True):
                model.graph.initializer.append(
                    numpy_helper.from_array(np.full(size, value, np.float32), name)
                )
            nodes.append(
                helper.make_node("BatchNormalization", names, [node.output[0]], epsilon=0.0)
            )
            node.output[0] = names[0]
        elif node.op_type == "Add":
            node.input.reverse()
    graph = helper.make_graph(
        nodes, "other", model.graph.input, model.graph.output, model.graph.initializer
    )
    onnx.save(helper.make_model(graph), tmp_path / "other.onnx")
    ours, other = (
        embedder(path).reference_embeddings()
        for path in (models / "embedding.onnx", tmp_path / "other.onnx")
    )
    np.testing.assert_allclose(other, ours, atol=1e-3)


def test_a_file_that_is_no_embedder_is_named(models, tmp_path):
    (tmp_path / "broken.onnx").write_text("version https://git-lfs")
    for path in (models / "segmentation.onnx", tmp_path / "broken.onnx"):
        with pytest.raises(ModelError, match=path.name):
            embedder(path)


def test_int8_stays_close_on_audio_that_it_was_not_calibrated_on(models, sample):
    rounded, exact = (
        Pipeline.from_pretrained(models=models, precision=name)(sample)
        for name in ("int8", "float32")
    )
    assert rounded.embedder == exact.embedder and not np.array_equal(
        rounded.embeddings, exact.embeddings
    )
    assert (
        cosine_distance(rounded.embeddings, exact.embeddings) < 0.02
        and score(exact, rounded).der < 0.05
    )


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_a_trunk_that_fails_its_check_is_never_used(models, monkeypatch, precision):
    monkeypatch.setattr(on_cpu, "MAX_COSINE_DISTANCE", 0.0)
    path = models / "embedding.onnx"
    assert np.array_equal(
        embedder(path, precision="auto").reference_embeddings(),
        embedder(path).reference_embeddings(),
    )
    with pytest.raises(ModelError, match="cosine"):
        embedder(path, precision=precision)


def test_cuda_without_its_provider_is_one_clear_error(models, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(ModelError, match="onnxruntime-gpu"):
        Pipeline.from_pretrained(models=models, backend="cuda")
