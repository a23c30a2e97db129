"""The fourteen checks, each tripped alone; online clustering; saving."""

import pickle
import stat

import numpy as np
import pytest

import diarize_rs
from diarize_rs import Audio, Extraction, ExtractionError, FormatError, Plda, stages
from diarize_rs.formats import extraction_npz
from helpers import assert_identical

PLDA = Plda.from_arrays(
    {
        "mean1": np.full(256, 0.05),
        "lda": np.eye(256, 128),
        "mean2": np.zeros(128),
        "mu": np.zeros(128),
        "tr": np.eye(128),
        "psi": np.full(128, 5.0),
    }
)
VOICES = np.random.default_rng(0).normal(size=(3, 256)).astype(np.float32)


def parts(windows=3, frames=589):
    activity = np.zeros((windows, frames, 3), np.float32)
    activity[:, :300, 0] = activity[:, 300:, 1] = 1
    embeddings = np.zeros((windows, 3, 256), np.float32)
    embeddings[:, :2] = VOICES[:2]
    return {"segmentations": activity, "embeddings": embeddings, "plda": PLDA}


def changed(part, index, value):
    given = parts() | {"count": stages.count(parts()["segmentations"])}
    given[part][index] = value
    return given


FAULTS = [
    (1, parts(windows=0), "segmentations is empty"),
    (1, parts() | {"count": []}, "count is empty"),
    (2, parts() | {"window_grid": (np.nan, 10, 1)}, "window grid"),
    (2, parts() | {"frame_grid": (0, 0.06, 0)}, "frame grid"),
    (3, parts() | {"embeddings": np.zeros((2, 3, 256))}, "embeddings has 1536 values"),
    (4, parts() | {"window_grid": (0, 1e300, 1)}, "represented"),
    (5, parts(windows=1) | {"count": np.zeros(593)}, "593 frames, but the grids give 594"),
    (6, parts() | {"window_grid": (0, 80_000, 1)}, "4194304"),
    (7, parts(1) | {"window_grid": (0, 1e-47, 1), "frame_grid": (0, 1e-50, 1e-50)}, "float32"),
    (8, parts() | {"window_grid": (0, 10, 0.04218750000000001)}, "window 1 is counted on frame 3"),
    (9, changed("segmentations", (1, 7, 2), 0.1), r"\[1, 7, 2\] is 0.1"),
    (9, changed("segmentations", (2, 0, 0), np.nan), "NaN"),
    (10, changed("embeddings", (1, 0), 0.005 / 16), r"\[1, 0\].*norm"),
    (10, changed("embeddings", (1, 1, slice(2)), np.finfo(np.float32).max), "norm"),
    (10, changed("embeddings", (0, 1), 0.05), "mean"),
    (
        10,
        changed("embeddings", (0, 1), 0.05)
        | {
            "embeddings": np.tile(np.r_[np.zeros(128), np.ones(128)], (3, 3, 1)),
            "plda": Plda.from_arrays(PLDA.arrays | {"mean1": np.zeros(256)}),
        },
        "LDA",
    ),
    (11, changed("count", 100, 2), r"count\[100\] is 2"),
    (11, changed("count", 100, 0), r"count\[100\] is 0"),
    (12, changed("embeddings", (2, 2, 9), np.inf), r"\[2, 2, 9\]"),
    (
        13,
        parts(1) | {"window_grid": (1e9, 1e-5, 1), "frame_grid": (1e9, 1e-8, 1e-8)},
        "centre of frame 1",
    ),
    (14, parts(3, 594), "713, past the 712"),
    (15, parts() | {"window_index": [0, 2, 2]}, "ascending"),
    (16, parts() | {"duration": -1.0}, "duration"),
]


@pytest.mark.parametrize(
    ("check", "given", "message"), FAULTS, ids=[str(fault[0]) for fault in FAULTS]
)
def test_each_check_names_its_fault(check, given, message):
    with pytest.raises(ExtractionError, match=message) as caught:
        Extraction.from_parts(**given)
    assert caught.value.check == check == pickle.loads(pickle.dumps(caught.value)).check


def test_594_frames_fit_one_window():
    assert len(Extraction.from_parts(**parts(1, 594)).count) == 594


@pytest.mark.parametrize("clustering", ["community1", "refined", "online"])
def test_a_usable_row_in_an_inactive_slot_changes_nothing(clustering):
    plain, carrying = (
        Extraction.from_parts(**given)
        for given in (parts(), changed("embeddings", (..., 2, slice(None)), VOICES[2]))
    )
    assert len(plain.diarize(clustering=clustering).speakers) == 2
    assert plain.diarize(clustering=clustering) == carrying.diarize(clustering=clustering)


def test_online_clustering_counts_distinct_assigned_speakers():
    given = parts(windows=1)
    given["segmentations"][0, 100:200, 2] = 1
    given["embeddings"][0, 2] = VOICES[0]
    assert not Extraction.from_parts(**given).diarize(clustering="online").has_overlap
    with pytest.raises(diarize_rs.OptionError, match="online"):
        Extraction.from_parts(**given).diarize(clustering="online", num_speakers=2)


def test_a_saved_extraction_clusters_the_same(pipeline, sample, sample_result, tmp_path):
    extraction = pipeline.extract(sample)
    extraction.save(tmp_path / "saved")
    assert stat.S_IMODE((tmp_path / "saved").stat().st_mode) == 0o600
    for copy in (Extraction.load(tmp_path / "saved"), pickle.loads(pickle.dumps(extraction))):
        assert_identical(copy.diarize(), sample_result)
        assert copy.origin == extraction.origin


def test_the_arrays_that_are_saved_cannot_change_an_extraction_and_outlive_it(pipeline, sample):
    extraction = pipeline.extract(sample)
    embeddings = extraction_npz.to_arrays(extraction)["probe_embeddings"]
    expected = embeddings.copy()
    with pytest.raises(ValueError, match="read-only"):
        embeddings[0] = 0
    del extraction
    pipeline.extract(Audio(sample, start=5))
    assert expected.any() and np.array_equal(embeddings, expected)


def test_a_damaged_or_later_file_is_refused(tmp_path):
    path = tmp_path / "saved.npz"
    Extraction.from_parts(**parts()).save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for damaged in (
        b"",
        whole[: len(whole) // 2],
        whole[:3000] + b"x" + whole[3001:],
        whole.replace(b"(3, 3, 256)", b"(1, 3, 256)"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(FormatError, match="damaged"):
            Extraction.load(path)
    np.savez(path, **arrays | {"header": np.array('{"version": 2}')})
    with pytest.raises(FormatError, match="version 2"):
        Extraction.load(path)
    np.savez(path, **arrays | {"embeddings": arrays["embeddings"] * np.float32("nan")})
    with pytest.raises(ExtractionError):
        Extraction.load(path)
