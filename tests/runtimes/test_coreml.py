# ruff: noqa: F811 - the fixture is imported
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from coreml_stand_in import coreml  # noqa: F401
from diarize_rs import ModelError
from diarize_rs.runtimes import coreml as runtime
from diarize_rs.runtimes.coreml import CoreMLModel

INPUTS = {"x": ((2, 3), np.float16), "n": ((1,), np.int32)}


@pytest.fixture
def bundle(coreml, tmp_path):
    def scale(given):
        time.sleep(0.001)
        return {"y": given["x"] * given["n"]}

    return coreml.register(tmp_path / "Scale.mlmodelc", INPUTS, scale)


def ones(factor):
    return {"x": np.broadcast_to(np.float64(1), (2, 3)), "n": np.array([factor], np.int64)}


@pytest.mark.parametrize(
    ("units", "name"),
    [("ane", "CPU_AND_NE"), ("cpu", "CPU_ONLY"), ("gpu", "CPU_AND_GPU"), ("all", "ALL")],
)
def test_views_and_wide_types_run_on_the_units_asked_for(coreml, bundle, units, name):
    assert CoreMLModel(bundle, units)(ones(4))["y"].tolist() == [[4] * 3] * 2
    assert coreml.predictions == [("Scale.mlmodelc", name)]


def test_the_stand_in_refuses_what_coreml_does(bundle):
    compiled = runtime.coremltools().models.CompiledMLModel
    with pytest.raises(TypeError, match="path"):
        compiled(bundle)
    with pytest.raises(RuntimeError, match="int64"):
        compiled(str(bundle)).predict({"n": np.array([1]), "x": np.ones((2, 3), np.float32)})


def test_threads_take_turns_and_reuse_the_buffers(coreml, bundle):
    model = CoreMLModel(bundle, "cpu")
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda factor: model(ones(factor))["y"][0, 0], range(40))
    assert list(results) == list(range(40))
    assert len({id(array()) for array in coreml.lent}) == len(INPUTS)


def test_a_failed_prediction_names_the_bundle(bundle):
    with pytest.raises(ModelError, match=r"cannot run Scale\.mlmodelc: x has the shape"):
        CoreMLModel(bundle, "cpu")(ones(1) | {"x": np.ones(3)})


def test_a_mac_without_coremltools_is_told_which_to_install(monkeypatch):
    monkeypatch.setattr(runtime, "is_apple_silicon", lambda: True)
    monkeypatch.setattr(runtime, "find_spec", lambda _: None)
    with pytest.raises(ModelError, match="pip install --pre coremltools"):
        runtime.require_coreml()


def test_a_missing_bundle_is_refused(bundle, tmp_path):
    with pytest.raises(ModelError, match="not a compiled CoreML model"):
        CoreMLModel(tmp_path / "None.mlmodelc", "cpu")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_an_error_and_no_crash(bundle):
    model = CoreMLModel(bundle, "cpu")

    def child():
        with pytest.raises(ModelError, match="spawn"):
            model(ones(1))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
