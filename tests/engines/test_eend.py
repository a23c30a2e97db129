"""Sortformer and Nemotron 3 through the pipeline, on small networks with their contracts."""

import shutil
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import nvidia_models
from diarize_rs import (
    Audio,
    ClusterOptions,
    ComputeUnits,
    DiarizeWarning,
    MatcherOptions,
    ModelError,
    OptionError,
    Pipeline,
    TurnOptions,
    WindowOptions,
)
from diarize_rs.engines.eend import EendStream
from diarize_rs.networks.eend import sortformer
from diarize_rs.networks.eend.loader import MODELS
from diarize_rs.networks.eend.network import EendNetwork, StepOutput
from diarize_rs.runtimes.onnx import OnnxModel

pytestmark = pytest.mark.filterwarnings("ignore:all . of this engine's speaker slots")

RATE = 16_000
PRESETS = [(engine, preset) for engine, family in MODELS.items() for preset in family.presets]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return nvidia_models.make_model_folder(tmp_path_factory.mktemp("nvidia"))


@pytest.fixture(scope="module")
def speech():
    samples = Audio(Path(__file__).parents[2] / "examples/conversation.opus").read()
    return np.resize(samples, 62 * RATE + 777)


@pytest.fixture(scope="module")
def load(folder):
    return lambda engine, **settings: Pipeline.from_pretrained(
        engine, **{"models": folder, "threads": 1, **settings}
    )


def streamed(pipeline, pushes):
    live = pipeline.stream()
    for push in pushes:
        live.push(push)
    return live.finish()


@pytest.mark.parametrize(("engine", "preset"), PRESETS)
def test_a_stream_equals_the_whole_buffer(load, speech, engine, preset):
    pipeline, random = load(engine, preset=preset), np.random.default_rng(len(preset))
    whole = pipeline(speech, sample_rate=RATE)
    ends = np.cumsum(random.choice([0, 1, 159, 2000, 7680, 50_001], 200))
    assert len(whole.speakers) >= 3
    assert streamed(pipeline, np.split(speech, ends)) == whole


@pytest.mark.parametrize(
    ("engine", "for_files", "for_streams"),
    [("sortformer", "default", "streaming"), ("nemotron3", "offline", "low_latency")],
)
def test_files_and_streams_have_their_own_default(load, speech, engine, for_files, for_streams):
    clip, pipeline = speech[: 15 * RATE], load(engine)
    whole, live = pipeline(clip, sample_rate=RATE), streamed(pipeline, [clip])
    assert whole != live
    assert whole == load(engine, preset=for_files)(clip, sample_rate=RATE)
    assert live == load(engine, preset=for_streams)(clip, sample_rate=RATE)


@pytest.mark.parametrize("engine", MODELS)
@pytest.mark.parametrize("samples", [1, 159, 160, 1279, 1281])
def test_the_shortest_audio_gives_turns_within_it(load, speech, engine, samples):
    eager = TurnOptions(onset=0.001, offset=0, min_speech=0)
    result = load(engine, turn_options=eager)(speech[RATE : RATE + samples], sample_rate=RATE)
    assert result.duration == samples / RATE
    assert bool(result.turns) == (samples >= 160)


@pytest.mark.parametrize("engine", MODELS)
def test_a_part_keeps_the_times_of_the_whole(load, speech, engine):
    pipeline = load(engine)
    part = pipeline(Audio(speech, RATE, start=40))
    alone = pipeline(speech[40 * RATE :], sample_rate=RATE)
    assert alone.turns
    assert [turn.start for turn in part] == pytest.approx([turn.start + 40 for turn in alone])


def test_progress_is_told_of_every_step(load, speech):
    shares = []
    load("sortformer", preset="balanced")(speech, sample_rate=RATE, progress=shares.append)
    assert shares == sorted(shares)
    assert len(set(shares)) >= 8


@pytest.mark.parametrize("engine", MODELS)
def test_threads_share_one_network(load, speech, engine, monkeypatch):
    expected = load(engine)(speech, sample_rate=RATE)
    loads, create = [], OnnxModel.__init__
    monkeypatch.setattr(
        OnnxModel, "__init__", lambda *args, **options: loads.append(create(*args, **options))
    )
    pipeline = load(engine)
    assert not loads
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: pipeline(speech, sample_rate=RATE), range(4)))
    pipeline.stream()
    assert results == [expected] * 4
    assert len(loads) == 1


@pytest.mark.parametrize(
    ("engine", "settings", "message"),
    [
        ("sortformer", {"exact": True}, "exact does not apply"),
        ("sortformer", {"window_options": WindowOptions()}, "window_options does not apply"),
        ("nemotron3", {"cluster_options": ClusterOptions()}, "cluster_options does not apply"),
        ("nemotron3", {"matcher_options": MatcherOptions()}, "matcher_options does not apply"),
        ("sortformer", {"preset": "offline"}, "one of default, balanced, streaming"),
        ("nemotron3", {"preset": ""}, "one of offline, low_latency"),
        ("nemotron3", {"backend": "onnx", "compute_units": "gpu"}, "only to the coreml backend"),
        ("nemotron3", {"backend": "coreml", "compute_units": ComputeUnits("gpu")}, "streaming"),
        ("sortformer", {"backend": "mlx"}, "no mlx backend"),
        ("sortformer", {"precision": "int8"}, "no int8 model"),
        ("sortformer", {"backend": "coreml", "precision": "float32"}, "no float32 model"),
        ("nemotron3", {"backend": "cuda", "precision": "int8"}, "no int8 model"),
        ("nemotron3", {"backend": "mlx", "precision": "float32"}, "no float32 model"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(load, engine, settings, message):
    with pytest.raises(OptionError, match=message):
        load(engine, **settings)


def test_a_missing_runtime_is_an_error_before_anything_loads(load, monkeypatch):
    monkeypatch.setattr("diarize_rs.runtimes.coreml.is_apple_silicon", lambda: False)
    with pytest.raises(ModelError, match="needs a Mac"):
        load("nemotron3", backend="coreml")


@pytest.mark.parametrize(
    "options",
    [{"num_speakers": 4}, {"min_speakers": 2}, {"max_speakers": 3}, {"clustering": "online"}],
)
def test_a_count_or_a_clustering_is_refused(load, speech, options):
    with pytest.raises(OptionError, match="sortformer engine"):
        load("sortformer")(speech, sample_rate=RATE, **options)


def test_a_maximum_that_the_slots_keep_is_accepted(load, speech):
    pipeline = load("sortformer")
    assert pipeline(speech, sample_rate=RATE, max_speakers=4) == pipeline(speech, sample_rate=RATE)


@pytest.mark.parametrize(
    ("engine", "source", "target", "message"),
    [
        ("sortformer", "sortformer.onnx", "other", "has no sortformer.onnx"),
        ("sortformer", "model.onnx_data", "sortformer.onnx", "cannot load sortformer.onnx"),
        ("sortformer", "model.onnx", "sortformer.onnx", "has no input spkcache"),
        ("nemotron3", "model_quantized.onnx_data", "other", "has no model_quantized.onnx_data"),
        ("nemotron3", "sortformer.onnx", "model_quantized.onnx", "has no input cached_embeds"),
        ("nemotron3", "model.onnx", "model_quantized.onnx_data", "cannot load model_quantized"),
    ],
)
def test_a_wrong_file_is_one_clear_error(load, folder, tmp_path, engine, source, target, message):
    wrong = shutil.copytree(folder, tmp_path / "models")
    (wrong / source).replace(wrong / target)
    with pytest.raises(ModelError, match=message):
        load(engine, models=wrong).stream()


def test_a_network_that_gives_nan_is_an_error(load, speech, tmp_path):
    weights = nvidia_models.sortformer_weights()
    weights["encoder.pre_encode.conv.bias"][0] = np.nan
    nvidia_models.write_sortformer(tmp_path, weights)
    with pytest.raises(ModelError, match="NaN"):
        load("sortformer", models=tmp_path)(speech, sample_rate=RATE)


def scripted(slots):
    """A streaming Sortformer in which `slots[i]` talks throughout step `i`, or is raised."""
    script = iter(slots)

    def run(step):
        if (slot := next(script)) is KeyboardInterrupt:
            raise slot
        activity = np.zeros((len(step.memory) + 14, 4), np.float32)
        activity[:, slot] = 0.75
        return StepOutput(activity, np.ones((14, 512), np.float32))

    network = EendNetwork(sortformer.ARCHITECTURE, 512, run)
    return EendStream(network, sortformer.PRESETS["streaming"], TurnOptions())


def silence(samples):
    return np.zeros(samples, np.float32)


def test_a_step_is_480_ms_behind_560_ms_of_look_ahead_and_slots_keep_their_numbers():
    tracker = scripted([2, 2, 0])
    assert (tracker.push(silence(16_679)), tracker.open_turns()) == ([], [])
    assert (tracker.push(silence(1)), tracker.open_turns()) == ([], [(0, 0.48, 2, 0.75)])
    assert (tracker.push(silence(15_359)), tracker.open_turns()) == ([], [(0, 0.96, 2, 0.75)])
    assert tracker.push(silence(1)) == [(0, 0.96, 2, 0.75)]


@pytest.mark.parametrize(("slots", "expected"), [([0, 1, 2] * 4, 0), ([0, 1, 2, 3] * 3, 1)])
def test_one_warning_comes_when_every_slot_has_filled(slots, expected):
    tracker = scripted(slots)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tracker.push(silence(12 * 7680))
        tracker.finish()
    assert [warning.category for warning in caught] == [DiarizeWarning] * expected


def test_an_interrupted_push_loses_nothing():
    tracker = scripted([0, 1, KeyboardInterrupt, 1, 2])
    with pytest.raises(KeyboardInterrupt):
        tracker.push(silence(16_680 + 3 * 7680))
    assert tracker.push(silence(0)) == [(0, 0.48, 0, 0.75), (0.48, 1.44, 1, 0.75)]


def test_a_long_stream_holds_no_more_than_a_short_one():
    tracker, peaks = scripted([0, 1, 2] * 400), []
    tracemalloc.start()
    try:
        for _ in range(4):
            tracemalloc.reset_peak()
            turns = sum(len(tracker.push(silence(7680))) for _ in range(300))
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
    assert turns == 300
    assert peaks[-1] < peaks[0] + 20_000
