"""The pipeline as a program meets it."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import diarize_rs
from diarize_rs import Audio, DiarizeWarning, OptionError, Pipeline, stages
from diarize_rs.runtimes.pool import Pool
from helpers import EXAMPLE, RATE, difference


def assert_valid(result, seconds):
    assert all(0 <= turn.start < turn.end <= seconds for turn in result)
    assert list(result.speakers) == [f"SPEAKER_{index:02}" for index in range(len(result.speakers))]
    assert result.embeddings.shape == (len(result.speakers), 256)


def test_the_sample_has_its_speakers(sample, sample_reference, sample_result):
    assert_valid(sample_result, len(Audio(sample).read()) / RATE)
    assert len(sample_result.speakers) == len(sample_reference.speakers)
    assert diarize_rs.score(sample_reference, sample_result).der < 0.06


def test_every_kind_of_source_and_any_thread_count_give_one_result(pipeline, models):
    content, expected = EXAMPLE.read_bytes(), pipeline(EXAMPLE)
    assert len(expected.speakers) == 3
    with ThreadPoolExecutor(3) as pool:
        assert (
            list(pool.map(pipeline, [str(EXAMPLE), content, io.BytesIO(content)])) == [expected] * 3
        )
    assert (
        diarize_rs.diarize(Audio(EXAMPLE).read(), sample_rate=RATE, models=models, threads=1)
        == expected
    )


def test_exact_mode_is_community1_and_the_stages_called_apart(models, data):
    path = data / "short/ami_ES2002a_0674s.flac"
    samples = np.tile(Audio(path).read(), 2)[: 12 * RATE + 77]
    exact = Pipeline.from_pretrained(models=models, exact=True)
    assert diarize_rs.score(data / "short.community1.rttm", exact(path)).der < 0.005

    segmentations = stages.segment(samples, RATE, models=models)
    windows = stages.windows(samples, RATE)
    embedded = [
        stages.embed(*pair, models=models) for pair in zip(windows, segmentations, strict=True)
    ]
    plda, duration = diarize_rs.Plda.load(models), len(samples) / RATE
    apart = diarize_rs.Extraction.from_parts(
        *zip(*embedded, strict=True), plda=plda, duration=duration
    )
    assert apart.diarize() == exact(samples, sample_rate=RATE)
    with pytest.raises(diarize_rs.AudioError, match="160000"):
        stages.embed(samples[:159_999], segmentations[0], models=models)


TONES = (
    sum(np.sin(np.arange(12 * RATE) * pitch * 2 * np.pi / RATE) for pitch in (220, 277, 330)) / 4
)


@pytest.mark.parametrize("engine", ["community1", "pyannote"])
def test_silence_music_and_tiny_clips_give_valid_results(models, engine):
    pipeline, speech = (
        Pipeline.from_pretrained(engine, models=models),
        Audio(EXAMPLE, start=1, end=2).read(),
    )
    assert len(pipeline(np.zeros(3 * RATE), sample_rate=RATE)) == 0
    for samples in (TONES, speech[:1], speech[:80], speech[:500], speech[:3000], speech):
        assert_valid(pipeline(samples, sample_rate=RATE), len(samples) / RATE)
    assert len(pipeline(speech, sample_rate=RATE).speakers) == 1


@pytest.mark.parametrize("clustering", ["refined", "community1"])
def test_speaker_counts_are_met_by_real_speakers_or_not_at_all(pipeline, clustering):
    extraction = pipeline.extract(EXAMPLE)
    free = extraction.diarize(clustering=clustering)
    assert extraction.diarize(clustering=clustering, num_speakers=3) == free
    assert extraction.diarize(clustering=clustering, min_speakers=1, max_speakers=5) == free
    assert len(extraction.diarize(clustering=clustering, max_speakers=2).speakers) == 2
    alone = extraction.diarize(clustering=clustering, max_speakers=1)
    assert len(alone.speakers) == 1 and not alone.has_overlap
    with pytest.warns(DiarizeWarning, match="50 speakers were asked for"):
        more = extraction.diarize(clustering=clustering, num_speakers=50)
    assert len(more.speakers) == 3 and difference(free, more) < 0.02


@pytest.mark.parametrize(
    "call",
    [
        lambda: diarize_rs.diarize(EXAMPLE, min_speakers=3, max_speakers=2),
        lambda: diarize_rs.diarize(EXAMPLE, num_speakers=4, max_speakers=2),
        lambda: diarize_rs.diarize(EXAMPLE, num_speakers=0),
        lambda: diarize_rs.diarize(EXAMPLE, clustering="kmeans"),
        lambda: diarize_rs.diarize(EXAMPLE, engine="pyannote", clustering="refined"),
        lambda: diarize_rs.diarize(np.zeros(9)),
        lambda: Pipeline.from_pretrained("whisper"),
        lambda: Pipeline.from_pretrained("pyannote", exact=True),
        lambda: Pipeline.from_pretrained("pyannote").stream(),
        lambda: Pipeline.from_pretrained(preset="streaming"),
        lambda: Pipeline.from_pretrained(turn_options=diarize_rs.TurnOptions()),
        lambda: Pipeline.from_pretrained(threads=0),
        lambda: diarize_rs.ClusterOptions(fa=float("nan")),
        lambda: diarize_rs.WindowOptions(step_samples=160_001),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(models, call):
    with pytest.raises(OptionError):
        call()


def test_progress_rises_to_one_and_can_stop_the_work(pipeline):
    seen = []
    pipeline(EXAMPLE, progress=seen.append)
    assert seen == sorted(seen) and seen[0] < 0.5 and seen[-1] == 1

    endless = np.broadcast_to(np.float32(0), 3600 * RATE)
    with pytest.raises(ZeroDivisionError):
        pipeline(endless, sample_rate=RATE, progress=lambda done: seen.append(done) or 1 / 0)
    assert seen[-1] < 0.01


def test_a_call_that_is_stopped_leaves_no_work_queued(models, monkeypatch):
    pipeline, futures, submit = Pipeline.from_pretrained(models=models, threads=1), [], Pool.submit
    pipeline.load()
    monkeypatch.setattr(Pool, "submit", lambda *task: futures.append(submit(*task)) or futures[-1])
    with pytest.raises(ZeroDivisionError):
        pipeline(np.tile(Audio(EXAMPLE).read(), 10), sample_rate=RATE, progress=lambda _: 1 / 0)
    assert futures and all(future.running() or future.done() for future in futures)


def test_too_much_audio_is_refused_before_any_work(pipeline, models):
    with pytest.raises(diarize_rs.LimitError, match=r"19\.6"):
        pipeline(
            np.broadcast_to(np.float32(0), 20 * 3600 * RATE), sample_rate=RATE, progress=pytest.fail
        )
    dense = Pipeline.from_pretrained(models=models, window_options=diarize_rs.WindowOptions(1))
    with pytest.raises(diarize_rs.LimitError, match="windows"):
        dense(EXAMPLE, progress=pytest.fail)


def test_an_odd_window_step_gives_nearly_the_same(models, sample, sample_result):
    options = diarize_rs.WindowOptions(step_samples=20_003)
    assert (
        difference(
            sample_result, Pipeline.from_pretrained(models=models, window_options=options)(sample)
        )
        < 0.05
    )


def test_a_range_keeps_the_times_of_the_whole(pipeline):
    result = pipeline(Audio(EXAMPLE, start=6, end=21.8))
    assert result.turns[0].start >= 6 and result.duration == pytest.approx(21.8)
    assert diarize_rs.score(EXAMPLE.with_suffix(".rttm"), result, uem=[(6, 21.8)]).der < 0.05


def test_each_channel_of_a_call_is_one_speaker(pipeline):
    call = np.zeros((2, 12 * RATE), np.float32)
    speech = Audio(EXAMPLE).read()
    call[1, : 6 * RATE], call[0, 4 * RATE : 10 * RATE] = (
        speech[: 6 * RATE],
        speech[6 * RATE : 12 * RATE],
    )
    result = pipeline.by_channel(call, sample_rate=RATE)
    expected = diarize_rs.Diarization([(0.5, 5.7, "right"), (4.2, 10, "left")])
    score = diarize_rs.score(expected, result, collar=0.25)
    assert score.mapping == {"left": "SPEAKER_00", "right": "SPEAKER_01"} and score.der < 0.06


def test_the_vad_filter_trims_turns_to_speech(pipeline, models):
    reference = EXAMPLE.with_suffix(".rttm")
    plain = diarize_rs.score(reference, pipeline(EXAMPLE))
    filtered = diarize_rs.score(
        reference, Pipeline.from_pretrained(models=models, vad_filter=True)(EXAMPLE)
    )
    assert filtered.false_alarm < plain.false_alarm and filtered.der < 0.05


def test_the_vad_filter_hears_a_quiet_recording(models, sample):
    pipeline, samples = (
        Pipeline.from_pretrained(models=models, vad_filter=True),
        Audio(sample).read(),
    )
    loud, quiet = (pipeline(samples * gain, sample_rate=RATE) for gain in (1, 0.01))
    assert (
        difference(loud, quiet) < 0.01
        and diarize_rs.score(sample.with_suffix(".rttm"), quiet).der < 0.06
    )


def test_importing_the_package_loads_no_runtime():
    code = "import diarize_rs.cli, sys; print({'numpy', 'onnxruntime', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ).strip() == b"set()"
    assert all(getattr(diarize_rs, name) for name in diarize_rs.__all__)
