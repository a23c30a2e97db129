"""Our arithmetic against the libraries that define it."""

import kaldi_native_fbank
import numpy as np
import pytest
from pyannote.core import Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate, JaccardErrorRate
from scipy.cluster.hierarchy import fcluster, linkage

import diarize_rs
from diarize_rs import stages
from helpers import EXAMPLE


def test_filterbank_equals_kaldi():
    samples = diarize_rs.Audio(EXAMPLE, end=5).read()
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = (
        0,
        "hamming",
        80,
    )
    kaldi = kaldi_native_fbank.OnlineFbank(options)
    kaldi.accept_waveform(16_000, (samples * 32_768).tolist())
    expected = [kaldi.get_frame(frame) for frame in range(kaldi.num_frames_ready)]
    np.testing.assert_allclose(stages.fbank(samples), expected, atol=5e-3)


@pytest.mark.parametrize(
    ("count", "dimensions", "spread"), [(2, 8, 0.1), (60, 3, 1), (400, 16, 0.5), (2500, 256, 0.55)]
)
def test_ahc_equals_scipy(count, dimensions, spread):
    rng = np.random.default_rng(count)
    points = rng.normal(size=(7, dimensions))[rng.integers(7, size=count)]
    points += spread * rng.uniform(0.5, 1.5, (count, 1)) * rng.normal(size=points.shape)
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    expected = fcluster(linkage(points, "centroid"), 0.6, "distance") - 1
    assert np.array_equal(stages.ahc(points, 0.6), expected)


def random_conversation(rng):
    edges = np.sort(rng.uniform(0, 60, (rng.integers(1, 6), 2 * rng.integers(1, 8))))
    turns = [
        (start, end, f"s{who}")
        for who, own in enumerate(edges)
        for start, end in own.reshape(-1, 2)
    ]
    return diarize_rs.Diarization(turns)


@pytest.mark.parametrize("collar", [0, 0.25])
@pytest.mark.parametrize("regions", [[(0, 70)], [(5, 20), (31.5, 55)]])
def test_der_and_jer_equal_pyannote_metrics(collar, regions):
    rng, uem = np.random.default_rng(0), Timeline([Segment(*region) for region in regions])
    compared = 0
    for _ in range(25):
        reference, hypothesis = random_conversation(rng), random_conversation(rng)
        ours = diarize_rs.score(reference, hypothesis, collar=collar, uem=regions)
        pair = reference.to_annotation(), hypothesis.to_annotation()
        theirs = DiarizationErrorRate(collar=2 * collar)(*pair, uem=uem, detailed=True)
        parts = ["total", "missed detection", "false alarm", "confusion", "diarization error rate"]
        expected = [theirs[part] for part in parts]
        assert [
            ours.speech,
            ours.missed,
            ours.false_alarm,
            ours.confusion,
            ours.der,
        ] == pytest.approx(expected, abs=1e-5)
        # Mappings that tie in DER can differ in JER.
        if DiarizationErrorRate().optimal_mapping(
            *JaccardErrorRate().uemify(*pair, uem=uem, collar=2 * collar)
        ) == {found: expected for expected, found in ours.mapping.items()}:
            compared += 1
            assert ours.jer == pytest.approx(
                JaccardErrorRate(collar=2 * collar)(*pair, uem=uem), abs=1e-5
            )
    assert compared >= 20
