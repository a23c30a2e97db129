# ruff: noqa: F811 - the fixture is imported
import platform

import numpy as np
import pytest

from coreml_stand_in import coreml  # noqa: F401
from diarize_rs import ModelError
from diarize_rs.networks.verify import Reference, verified_bundle

SIGNAL = np.arange(4, dtype=np.float32)


@pytest.fixture
def bundle(coreml, tmp_path):
    inputs = {"x": ((4,), np.float32)}
    return coreml.register(tmp_path / "Twice.mlmodelc", inputs, lambda x: {"y": 2 * x["x"]})


def probe(model):
    return model({"x": SIGNAL})["y"]


def test_a_verdict_holds_for_one_model_units_and_system(coreml, bundle, monkeypatch, caplog):
    def checks(units):
        caplog.clear()
        coreml.predictions.clear()
        verified_bundle(bundle, units, probe, 0.01)
        assert bool(coreml.predictions) == ("can take minutes" in caplog.text)
        return [prediction.units for prediction in coreml.predictions]

    assert checks("ane") == ["CPU_AND_NE", "CPU_ONLY"]
    assert checks("ane") == []
    assert checks("gpu") == ["CPU_AND_GPU", "CPU_ONLY"]
    monkeypatch.setattr(platform, "mac_ver", lambda: ("99.1", (), "arm64"))
    assert checks("ane")
    (bundle / "weight.bin").write_bytes(b"retrained")
    assert checks("ane")
    assert checks("ane") == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda y: y * np.nan, "not finite"), (lambda y: y * 1.5, "50% off"), (np.diff, "misshapen")],
)
def test_a_bad_output_fails_now_and_later(coreml, bundle, fault, message):
    coreml.faults["CPU_AND_NE"] = fault
    for _ in range(2):
        with pytest.raises(ModelError, match=f"Twice.mlmodelc fails .* 'ane'.*{message}"):
            verified_bundle(bundle, "ane", probe, 0.01)
    assert len(coreml.predictions) == 2
    assert probe(verified_bundle(bundle, "gpu", probe, 0.01)()).tolist() == [0, 2, 4, 6]


def test_an_outside_reference_catches_what_all_units_get_wrong(bundle):
    verified_bundle(bundle, "cpu", probe, 0.01, Reference("twice", lambda: 2 * SIGNAL))
    with pytest.raises(ModelError, match="33% off"):
        verified_bundle(bundle, "cpu", probe, 0.01, Reference("thrice", lambda: 3 * SIGNAL))


def test_a_bundle_of_links_loads_from_a_copy(bundle, tmp_path):
    linked = tmp_path / "snapshot" / bundle.name
    linked.mkdir(parents=True)
    for file in bundle.iterdir():
        (linked / file.name).symlink_to(file)
    assert probe(verified_bundle(linked, "ane", probe, 0.01)()).tolist() == [0, 2, 4, 6]
