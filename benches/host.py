"""The arithmetic around the networks, called from Python, beside pyannote, SciPy and NumPy.

python benches/host.py PEERS_PYTHON
"""

import json
import sys
import tempfile
from pathlib import Path

import kaldi_native_fbank
import numpy as np
from pyannote.core import Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import softmax

import diarize_rs
from common import DATA, SHARED, run_peer, timed
from diarize_rs import Diarization, Extraction, _core, stages

PLDA = diarize_rs.Plda.load(SHARED / "models")
RNG = np.random.default_rng(0)


def captured(seconds):
    """Real activity and embeddings, repeated to any length with noise so that no two rows are equal."""
    folders = [DATA / "parity" / name for name in ("long", "seven_speakers", "dialogue")]
    activity = np.concatenate(
        [np.load(folder / "segmentations.npz")["segmentations"] for folder in folders]
    )
    embeddings = np.concatenate(
        [np.load(folder / "raw_embeddings.npz")["embeddings"] for folder in folders]
    )
    index = np.arange(seconds - 9) % len(activity)
    noise = RNG.normal(0, 0.2 * embeddings.std(), embeddings[index].shape)
    return activity[index], (embeddings[index] + noise).astype(np.float32)


def against_pyannote(python):
    for seconds in (23 * 60, 3 * 3600):
        activity, embeddings = captured(seconds)
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder, "parts.npz"), segmentations=activity, embeddings=embeddings)
            peer = json.loads(
                run_peer(
                    python, "run_pyannote_host.py", Path(folder, "parts.npz"), SHARED / "models"
                )
            )
        ours, result = timed(
            lambda a=activity, e=embeddings: Extraction.from_parts(a, e, plda=PLDA).diarize(), 2
        )
        apart = diarize_rs.score(Diarization(peer["turns"]), result).der
        print(
            f"{seconds // 60} min: pyannote {peer['seconds']:.2f} s, ours {ours:.3f} s, "
            f"{peer['seconds'] / ours:.1f}x; DER between them {apart:.3%}"
        )


def against_pyannote_metrics():
    references = [
        one
        for path in (DATA / "patterns").glob("*.rttm")
        for one in Diarization.load_all(path).values()
    ]
    pairs = [
        (one, Diarization([(turn.start + 0.2, turn.end + 0.2, turn.speaker) for turn in one]))
        for one in references
    ]
    annotations, metric = (
        [[side.merge_gaps(0).to_annotation() for side in pair] for pair in pairs],
        DiarizationErrorRate(),
    )
    theirs, _ = timed(
        lambda: [metric(*pair, uem=Timeline([Segment(0, 1e5)])) for pair in annotations]
    )
    ours, total = timed(
        lambda: diarize_rs.Score.pooled(diarize_rs.score(*pair) for pair in pairs), 3
    )
    print(
        f"scoring {len(pairs)} recordings: {theirs:.2f} s against {ours:.3f} s, {theirs / ours:.0f}x; "
        f"DER {abs(metric):.4%} and {total.der:.4%}"
    )


def numpy_count(activity):
    sums, covering = np.zeros((2, round((len(activity) + 9) / 0.016875) + 1))
    for window, talkers in enumerate(activity.sum(axis=2)):
        frames = slice(round(window / 0.016875), round(window / 0.016875) + 589)
        sums[frames] += talkers
        covering[frames] += 1
    return np.rint(sums / np.maximum(covering, 1))


def numpy_masks(window):
    clean = window * (window.sum(axis=1, keepdims=True) < 2)
    return np.where(clean.sum(axis=0) > 2, clean, window).T


def numpy_project(rows, mean1, lda, mean2, mu, tr, psi):
    def sphere(x):
        return x * np.sqrt(x.shape[1]) / np.linalg.norm(x, axis=1, keepdims=True)

    return (sphere(sphere(rows - mean1) @ lda - mean2) - mu) @ tr.T


def numpy_checks(activity, embeddings):
    active = embeddings[activity.any(axis=1)]
    return (
        np.isin(activity, (0, 1)).all(),
        np.isfinite(embeddings).all(),
        numpy_project(active, **PLDA.arrays),
        numpy_count(activity),
    )


def numpy_vbx(features, labels, iterations):
    psi, gamma = PLDA.arrays["psi"], softmax(7 * np.eye(labels.max() + 1)[labels], axis=1)
    rho = features * np.sqrt(psi)
    for _ in range(iterations):
        variance = 1 / (1 + 0.0875 * gamma.sum(axis=0)[:, None] * psi)
        mean = 0.0875 * variance * (gamma.T @ rho)
        gamma = softmax(
            0.07 * (rho @ mean.T - 0.5 * (variance + mean**2) @ psi)
            + np.log(gamma.mean(axis=0) + 1e-8),
            axis=1,
        )
    return gamma


def kaldi_fbank(samples):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    kaldi_native_fbank.OnlineFbank(options).accept_waveform(16_000, samples)


def numpy_pool(trunk, masks, weight):
    weights = masks[:, np.arange(125) * 589 // 125] + 1e-8
    mean = weights @ trunk / weights.sum(axis=1, keepdims=True)
    return (
        np.c_[
            mean, np.sqrt(np.abs(weights @ trunk**2 / weights.sum(axis=1, keepdims=True) - mean**2))
        ]
        @ weight.T
    )


def against_numpy(seconds):
    activity, embeddings = captured(seconds)
    rows = embeddings[activity.sum(axis=1) >= 118]
    directions, features = rows / np.linalg.norm(rows, axis=1, keepdims=True), PLDA.project(rows)
    labels, samples = stages.ahc(directions), RNG.normal(size=1600 * seconds).astype(np.float32)
    iterations = len(stages.vbx(features, labels, PLDA).elbo)
    trunk, weight = RNG.random((125, 2560), np.float32), RNG.random((256, 5120), np.float32)
    head, masks = (
        _core.EmbeddingHead(weight, weight[:, 0].copy()),
        [stages.masks(window) for window in activity[::20]],
    )
    calls = {
        "fourteen checks": (
            lambda: Extraction.from_parts(activity, embeddings, plda=PLDA),
            lambda: numpy_checks(activity, embeddings),
        ),
        "masks": (
            lambda: list(map(stages.masks, activity)),
            lambda: list(map(numpy_masks, activity)),
        ),
        "count": (lambda: stages.count(activity), lambda: numpy_count(activity)),
        "PLDA": (lambda: PLDA.project(rows), lambda: numpy_project(rows, **PLDA.arrays)),
        "VBx": (
            lambda: stages.vbx(features, labels, PLDA),
            lambda: numpy_vbx(features, labels, iterations),
        ),
        "AHC (SciPy)": (
            lambda: stages.ahc(directions),
            lambda: fcluster(linkage(directions, "centroid"), 0.6, "distance"),
        ),
        "filterbank (Kaldi), a tenth": (
            lambda: stages.fbank(samples),
            lambda: kaldi_fbank(samples),
        ),
        "pooling, a twentieth": (
            lambda: [head.embed(trunk, one) for one in masks],
            lambda: [numpy_pool(trunk, one, weight) for one in masks],
        ),
    }
    for name, (ours, theirs) in calls.items():
        print(
            f"{seconds // 60} min, {name}: {1000 * timed(ours, 9)[0]:.2f} ms "
            f"against {1000 * timed(theirs, 2)[0]:.2f} ms"
        )


if __name__ == "__main__":
    against_numpy(600)
    against_numpy(3600)
    against_pyannote_metrics()
    against_pyannote(sys.argv[1])
