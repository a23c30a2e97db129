"""One pipeline with many callers: its options, its threads, its pickles and its log."""

import json
import logging
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import diarize_rs
from diarize_rs import (
    Audio,
    ClusterOptions,
    MatcherOptions,
    OptionError,
    Pipeline,
    TurnOptions,
    WindowOptions,
)
from helpers import EXAMPLE, RATE, ROOT, assert_identical, cli

CLIP = Audio(EXAMPLE, end=14)


@pytest.mark.filterwarnings("ignore:.*speaker slots")
@pytest.mark.parametrize(
    ("engine", "options"),
    [
        ("community1", {"vad_filter": True}),
        ("community1", {"max_speakers": 1}),
        ("community1", {"window_options": WindowOptions(max_gap=1)}),
        ("community1", {"clustering": "community1", "cluster_options": ClusterOptions(2)}),
        ("community1", {"clustering": "online", "matcher_options": MatcherOptions(2)}),
        ("pyannote", {"turn_options": TurnOptions(min_speech=9)}),
        ("sortformer", {"turn_options": TurnOptions(min_speech=3)}),
        ("sortformer", {"embeddings": True}),
    ],
)
def test_a_call_takes_an_option_as_its_pipeline_does_and_loads_nothing_again(
    all_models, caplog, engine, options
):
    expected = Pipeline.from_pretrained(engine, models=all_models, **options)(CLIP)
    pipeline = Pipeline.from_pretrained(engine, models=all_models)
    with caplog.at_level(logging.INFO, "diarize_rs"):
        plain = pipeline(CLIP)
        assert_identical(pipeline(CLIP, **options), expected)
        assert_identical(pipeline(CLIP), plain)
    assert plain.to_dict(embeddings=True) != expected.to_dict(embeddings=True)
    loads = [message for message in caplog.messages if message.startswith("loading")]
    assert loads and len(loads) == len(set(loads))


@pytest.mark.filterwarnings("error")
def test_a_call_overrides_the_defaults_and_a_voice_ignores_their_count(pipeline, models):
    told = Pipeline.from_pretrained(models=models, min_speakers=9, vad_filter=True).prewarm()
    assert_identical(told(CLIP, max_speakers=5, vad_filter=False), pipeline(CLIP))
    assert told.voice(Audio(EXAMPLE, end=6)).seconds > 4


def test_a_stream_takes_its_own_options(pipeline):
    def speakers(**options):
        live = pipeline.stream(**options)
        live.push(CLIP.read())
        return len(live.finish().speakers)

    assert (speakers(), speakers(matcher_options=MatcherOptions(2))) == (2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda own: own(CLIP, turn_options=TurnOptions()), "to the community1 engine"),
        (lambda own: own(CLIP, matcher_options=MatcherOptions()), "to files, only to online"),
        (lambda own: own(CLIP, clustering="online", num_speakers=2), "a number of speakers"),
        (lambda own: own.stream(vad_filter=True), "vad_filter does not apply to streams"),
        (lambda own: own.extract(CLIP, cluster_options=ClusterOptions()), "to extraction"),
        (lambda own: own(CLIP, cluster_options={"fb": 2}), "must be a ClusterOptions"),
        (lambda _: Pipeline.from_pretrained(exact=True, clustering="online"), "exact does not"),
        (lambda own: own.by_channel(CLIP, num_speakers=2), "by channel cannot"),
    ],
)
def test_an_option_is_refused_by_a_step_that_cannot_honour_it(pipeline, call, message):
    with pytest.raises(OptionError, match=message):
        call(pipeline)


def test_a_misspelt_or_misplaced_option_is_an_error(pipeline):
    for call in (Pipeline.from_pretrained, lambda **given: diarize_rs.diarize(CLIP, **given)):
        with pytest.raises(TypeError, match="num_speaker"):
            call(num_speaker=2)
    with pytest.raises(TypeError, match="threads"):
        pipeline(CLIP, threads=1)


@pytest.mark.usefixtures("shared")
def test_eight_callers_start_no_more_threads_than_one():
    def threads(callers):
        command = [sys.executable, ROOT / "benches/callers.py", "--seconds=20"]
        return json.loads(subprocess.check_output([*command, f"--callers={callers}"]))["threads"]

    assert threads(8) == threads(1) == 2


def test_a_short_call_and_a_stream_do_not_wait_for_a_long_call(models):
    pipeline = Pipeline.from_pretrained(models=models, threads=1)
    hour = np.resize(Audio(EXAMPLE).read(), 3600 * RATE)
    begun, stop = threading.Event(), threading.Event()

    def progress(_):
        begun.set()
        if stop.is_set():
            raise InterruptedError

    with ThreadPoolExecutor(1) as callers:
        long = callers.submit(pipeline, hour, sample_rate=RATE, progress=progress)
        assert begun.wait(120)
        try:
            assert pipeline(Audio(EXAMPLE, end=5)).speakers
            assert pipeline(Audio(EXAMPLE, end=5), clustering="online").speakers
        finally:
            stop.set()
        assert isinstance(long.exception(), InterruptedError)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_pipeline_that_has_run_serves_other_processes(models, method):
    pipeline = Pipeline.from_pretrained(models=models, max_speakers=2, threads=1)
    expected = pipeline(EXAMPLE)
    with multiprocessing.get_context(method).Pool(1) as workers:
        assert_identical(workers.apply_async(pipeline, [EXAMPLE]).get(300), expected)


def test_pickles_are_small_and_share_their_models_whatever_their_defaults(models, caplog):
    with caplog.at_level(logging.INFO, "diarize_rs"):
        for count in (1, 2, 3):
            pickled = pickle.dumps(
                Pipeline.from_pretrained(models=models, threads=5, max_speakers=count)
            )
            assert len(pickled) < 2000 and len(pickle.loads(pickled)(EXAMPLE).speakers) == count
    assert caplog.text.count("loading the segmenter") == 1


@pytest.mark.usefixtures("models")
def test_a_stream_can_be_finished_as_python_exits():
    code = """
import atexit, sys, diarize_rs
atexit.register(lambda: print(len(live.finish().speakers)))
live = diarize_rs.Pipeline.from_pretrained(clustering="online").stream()
live.push(diarize_rs.Audio(sys.argv[1], end=4.5).read())
"""
    assert subprocess.check_output([sys.executable, "-c", code, EXAMPLE]).strip() == b"1"


@pytest.mark.usefixtures("models")
def test_stages_and_choices_are_told_only_when_asked():
    run = "run", EXAMPLE, "--end=5", "--backend=onnx"
    quiet = cli(*run)
    assert quiet.stderr == ""
    for told in (cli("-v", *run), cli(*run, "--verbose")):
        assert told.stdout == quiet.stdout
        for part in ("segmenter on the onnx backend", "computes in", "embedded 5.0 s", "refined"):
            assert told.stderr.count(part) == 1
