"""Fixtures for all tests. Models and labelled audio come from `../shared`, beside the checkout."""

import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import diarize_rs

ROOT = Path(__file__).resolve().parents[1]


def pytest_addoption(parser):
    parser.addoption("--heavy", action="store_true", help="also run the tests marked heavy")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--heavy"):
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("heavy")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("heavy")]


@pytest.fixture(scope="session")
def unavailable():
    """Skips the test for a reason, except where `.ci/run` requires every test to run."""
    return pytest.fail if os.environ.get("DIARIZE_RS_NO_SKIPS") else pytest.skip


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIARIZE_RS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DIARIZE_RS_VOICES", str(tmp_path_factory.mktemp("voices") / "voices.json"))
        patch.setenv("DIARIZE_RS_MODELS", str(ROOT.parent / "shared/models"))
        yield


@pytest.fixture(scope="session")
def shared(unavailable):
    if not (ROOT.parent / "shared/models").is_dir():
        unavailable("needs the test models and labelled audio in ../shared")
    return ROOT.parent / "shared"


@pytest.fixture(scope="session")
def models(shared):
    return shared / "models"


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def sample(data):
    """Thirty seconds of two speakers, with an RTTM file beside it."""
    return data / "real/pyannote_sample.flac"


@pytest.fixture(scope="session")
def pipeline(models):
    return diarize_rs.Pipeline.from_pretrained(models=models)


@pytest.fixture(scope="session")
def sample_result(pipeline, sample):
    return pipeline(sample)
