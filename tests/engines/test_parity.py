"""Each host stage against captures of pyannote.audio 4 with the real community-1 weights."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import diarize_rs
from diarize_rs import stages

# The people in each: as pyannote counts them, or as the captures' authors do in their own names
# for the three short clips.
RECORDINGS = {
    "dialogue": 2,
    "long": 3,
    "pyannote_sample": 2,
    "seven_speakers": 7,
    "short_a": 2,
    "short_b": 3,
    "short_c": 4,
}


@pytest.fixture(scope="module")
def plda(models):
    return diarize_rs.Plda.load(models)


@pytest.fixture(scope="module", params=RECORDINGS)
def capture(request, data, plda):
    folder = data / "parity" / request.param
    arrays = {name: array for path in folder.glob("*.npz") for name, array in np.load(path).items()}
    found = SimpleNamespace(**arrays, labels=np.load(folder / "ahc_init_labels.npy"))
    found.people = RECORDINGS[request.param]
    found.output = diarize_rs.Diarization.load(folder / "pyannote.rttm")
    found.train = found.embeddings[found.train_chunk_idx, found.train_speaker_idx]
    found.extraction = diarize_rs.Extraction.from_parts(
        found.segmentations, found.embeddings, plda=plda
    )
    return found


def test_count(capture):
    assert np.array_equal(stages.count(capture.segmentations), capture.count[:, 0])
    assert np.array_equal(capture.extraction.count, capture.count[:, 0])


def test_plda_up_to_sign(capture, plda):
    ours = stages.project(capture.train, plda)
    signs = np.sign((ours * capture.post_plda).sum(axis=0))
    np.testing.assert_allclose(ours * signs, capture.post_plda, atol=1e-8)


def test_ahc(capture):
    directions = capture.train / np.linalg.norm(capture.train, axis=1, keepdims=True)
    assert np.array_equal(stages.ahc(directions), capture.labels)


def test_vbx(capture, plda):
    mixture = stages.vbx(capture.post_plda, capture.labels, plda)
    np.testing.assert_allclose(mixture.priors, capture.sp_final, atol=1e-7)
    np.testing.assert_allclose(
        mixture.responsibilities, capture.q_final[:, capture.sp_final > 1e-7], atol=1e-6
    )
    np.testing.assert_allclose(mixture.elbo, capture.elbo_trajectory.ravel(), rtol=1e-8)


def test_centroids_assignment_and_reconstruction(capture):
    result = capture.extraction.diarize(clustering="community1")
    assert diarize_rs.score(capture.output, result).der < 0.001
    for centroid in result.embeddings[result.embeddings.any(axis=1)]:
        assert np.abs(capture.centroids - centroid).max(axis=1).min() < 1e-4
    assert not result.exclusive().has_overlap
    assert diarize_rs.score(result, result.exclusive()).confusion == 0


def test_refining_neither_loses_nor_invents_a_speaker_of_real_recordings(capture):
    found = len(capture.extraction.diarize(clustering="refined").speakers)
    assert len(capture.centroids) <= found <= capture.people


@pytest.mark.filterwarnings("ignore:.*speakers were asked for")
@pytest.mark.parametrize("clustering", ["community1", "refined"])
def test_a_count_changes_only_what_it_must(capture, clustering):
    diarize = partial(capture.extraction.diarize, clustering=clustering)
    free = diarize()
    found = len(capture.centroids) if clustering == "community1" else len(free.speakers)
    assert diarize(min_speakers=found, max_speakers=max(found, len(free.speakers))) == free
    fewer = max(found - 1, 1)
    assert len(diarize(num_speakers=fewer).speakers) == fewer
    assert min(diarize(num_speakers=found + 1).talk_time().values()) > 0.5
