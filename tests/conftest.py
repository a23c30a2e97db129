"""Fixtures for all tests.

Models and labelled audio come from `../shared`, beside the checkout. Without it, the models come
from `DIARIZE_RS_MODELS` or the hub, and the example recording stands in where it can.
"""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import diarize_rs
from diarize_rs.models.sets import files_of, install
from helpers import EXAMPLE, ROOT

SHARED = ROOT.parent / "shared"
HAS_SHARED = (SHARED / "models").is_dir()
GIVEN_MODELS = SHARED / "models" if HAS_SHARED else os.environ.get("DIARIZE_RS_MODELS")


def pytest_addoption(parser):
    parser.addoption("--heavy", action="store_true", help="also run the tests marked heavy")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--heavy"):
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("heavy")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("heavy")]


def pytest_unconfigure(config):
    """Ends the run with one line on what was skipped, and why."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or config.option.collectonly:
        return
    reasons = Counter(
        report.longrepr[2].removeprefix("Skipped: ") for report in reporter.stats.get("skipped", [])
    )
    if not config.getoption("--heavy"):
        deselected = reporter.stats.get("deselected", [])
        reasons["need --heavy"] = sum(bool(item.get_closest_marker("heavy")) for item in deselected)
    skipped = [f"{count} that {reason}" for reason, count in reasons.most_common() if count]
    reporter.write_line(f"Skipped: {'; '.join(skipped) or 'nothing'}.")


@pytest.fixture(scope="session")
def unavailable():
    """Skips the test for what it needs, except where `.ci/run` requires every test to run."""
    return pytest.fail if os.environ.get("DIARIZE_RS_NO_SKIPS") else pytest.skip


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    return Path(GIVEN_MODELS).absolute() if GIVEN_MODELS else tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory, model_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIARIZE_RS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DIARIZE_RS_VOICES", str(tmp_path_factory.mktemp("voices") / "voices.json"))
        patch.setenv("DIARIZE_RS_MODELS", str(model_folder))
        yield


@pytest.fixture(scope="session")
def shared(unavailable):
    if not HAS_SHARED:
        unavailable("need the test data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def models(model_folder, unavailable):
    if not GIVEN_MODELS:
        with pytest.MonkeyPatch.context() as patch:
            # The hub's own cache outlasts the run.
            patch.delenv("DIARIZE_RS_CACHE")
            try:
                install(files_of(["community1", "vad"]), model_folder)
            except diarize_rs.ModelError:
                unavailable(
                    "need models that the hub did not serve (try `diarize-rs models download`)"
                )
    return model_folder


@pytest.fixture(scope="session")
def all_models(models, tmp_path_factory):
    """A folder for all four engines, with small random weights for NVIDIA's."""
    from nvidia_models import make_model_folder

    folder = make_model_folder(tmp_path_factory.mktemp("all_models"))
    # As links, which a model folder may hold.
    return shutil.copytree(models, folder, copy_function=os.symlink, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def sample():
    """Half a minute of two or three speakers, with an RTTM file beside it."""
    return SHARED / "data/real/pyannote_sample.flac" if HAS_SHARED else EXAMPLE


@pytest.fixture(scope="session")
def sample_reference(sample):
    return diarize_rs.Diarization.load(sample.with_suffix(".rttm"))


@pytest.fixture(scope="session")
def pipeline(models):
    return diarize_rs.Pipeline.from_pretrained(models=models)


@pytest.fixture(scope="session")
def sample_result(pipeline, sample):
    return pipeline(sample)
