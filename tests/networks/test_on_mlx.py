import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from diarize_rs import Audio, ModelError, OptionError, Pipeline, _core
from diarize_rs.networks.loader import Networks
from diarize_rs.networks.segmentation import on_mlx
from diarize_rs.options import LoadOptions
from diarize_rs.runtimes.mlx import require_mlx
from onnx_oracle import Oracle


@pytest.fixture(scope="module")
def oracle(models, unavailable):
    try:
        require_mlx()
    except ModelError:
        unavailable("need MLX")
    return Oracle(models)


@pytest.fixture(scope="module")
def speech(sample):
    return Audio(sample, start=8, end=18).read()


def test_the_segmenter_equals_onnx_on_a_whole_window(oracle, speech):
    scores = Networks(LoadOptions(backend="mlx", exact=True)).segmenter()(speech)([0])
    assert np.allclose(scores, oracle.scores(speech[None, None]), atol=1e-3)


def test_the_segmenter_keeps_the_windows_of_a_batch_apart(oracle, speech, models):
    windows = speech[:24000].reshape(3, 1, -1)
    found = on_mlx.load_network(models / "segmentation.onnx")(windows)
    assert np.allclose(found, oracle.scores(windows), atol=1e-3)


def test_the_trunk_equals_onnx_from_other_threads(oracle, speech):
    embedder = Networks(LoadOptions(backend="onnx", embedding_backend="mlx")).embedder()
    pieces = [_core.fbank(speech, 998)[:frames] for frames in (9, 16)]
    with ThreadPoolExecutor(2) as pool:
        for features, found in zip(pieces, pool.map(embedder.trunk, pieces), strict=True):
            assert np.allclose(found, oracle.trunk(features), atol=1e-4)
    assert embedder.identity == Networks(LoadOptions(precision="float32")).embedder().identity


def test_another_network_and_int8_are_refused(oracle, models):
    with pytest.raises(ModelError, match="not a PyanNet"):
        on_mlx.load_network(models / "embedding.onnx")
    with pytest.raises(OptionError, match="no int8 model for the mlx backend"):
        Networks(LoadOptions(backend="mlx", precision="int8")).embedder()


def test_a_missing_mlx_is_one_line(models, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlx.core", None)
    with pytest.raises(ModelError, match=r"pip install 'diarize-rs\[mlx\]'"):
        Pipeline.from_pretrained(backend="mlx")
