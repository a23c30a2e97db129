import time
from pathlib import Path

import numpy as np
import pytest

from diarize_rs import Pipeline, score
from diarize_rs.networks.loader import Networks
from diarize_rs.networks.verify import relative_error
from diarize_rs.options import LoadOptions

CONVERSATION = Path(__file__).parents[2] / "examples/conversation.opus"


@pytest.fixture(autouse=True)
def models_from_the_hub(monkeypatch):
    monkeypatch.delenv("DIARIZE_RS_MODELS", raising=False)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("units", [None, "cpu"])
def test_coreml_finds_the_turns_that_onnx_does(exact, units):
    onnx = Pipeline.from_pretrained(backend="onnx", precision="float32", exact=exact)
    coreml = Pipeline.from_pretrained(backend="coreml", compute_units=units, exact=exact)
    expected, found = onnx(CONVERSATION), coreml(CONVERSATION)
    assert len(found.speakers) == len(expected.speakers) > 1
    assert score(expected, found).der < 0.02


@pytest.mark.parametrize(("precision", "tolerance"), [("auto", 0.05), ("float32", 1e-3)])
def test_the_compiled_trunk_takes_any_length(precision, tolerance):
    expected = Networks(LoadOptions(backend="onnx", precision="float32")).embedder().trunk
    found = Networks(LoadOptions(backend="coreml", precision=precision)).embedder().trunk
    features = np.random.default_rng(0).normal(size=(1897, 80)).astype(np.float32)
    for frames in (9, 203, 512, 998, 1897):
        assert relative_error(found(features[:frames]), expected(features[:frames])) < tolerance


def test_a_pipeline_outlives_coremls_late_release_of_its_inputs():
    pipeline = Pipeline.from_pretrained(backend="coreml", threads=4)
    first = pipeline(CONVERSATION)
    time.sleep(3)
    assert pipeline(CONVERSATION).to_rttm() == first.to_rttm()
