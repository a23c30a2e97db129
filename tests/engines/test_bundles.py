# ruff: noqa: F811 - the fixture is imported
import numpy as np
import pytest

from coreml_stand_in import coreml  # noqa: F401
from diarize_rs import Audio, ExtractionError, ModelError, Pipeline
from diarize_rs.engines.clustering.bundles import Bundles
from diarize_rs.networks.verify import relative_error
from onnx_oracle import Oracle

VOICES = np.random.default_rng(0).normal(size=(64, 256)).astype(np.float32)


def test_fluidaudio_equals_exact_mode(coreml, models, sample, tmp_path):
    oracle = Oracle(models)

    def embed(given):
        assert (given["waveform"] == given["waveform"][0]).all()
        rows = oracle.embed(oracle.features(given["waveform"][0]), given["mask"])
        return {"embedding": rows, "constant": np.zeros(1)}

    coreml.register(
        tmp_path / "pyannote_segmentation.mlmodelc",
        {"audio": ((1, 1, 160000), np.float32)},
        lambda given: {"segments": oracle.scores(given["audio"])},
    )
    inputs = {"waveform": ((3, 160000), np.float32), "mask": ((3, 589), np.float32)}
    coreml.register(tmp_path / "wespeaker_v2.mlmodelc", inputs, embed)
    clip = Audio(sample, start=6, end=16.5)
    found = Bundles.fluidaudio(tmp_path, compute_units="cpu").extract(clip)
    expected = Pipeline.from_pretrained(exact=True, backend="onnx").extract(clip)
    assert np.array_equal(found.segmentations, expected.segmentations)
    assert relative_error(found.embeddings, expected.embeddings) < 1e-4
    assert found.diarize().to_rttm() == expected.diarize().to_rttm()


@pytest.fixture
def argmax(coreml, models, tmp_path):
    """A window's first sample, in hundredths, is how many frames its second slot talks for."""

    def segment(given):
        frames = np.rint(given["waveform"][:336000:16000] * 100)
        activity = np.zeros((21, 589, 3))
        activity[:, :, 1] = np.arange(589) < frames[:, None]
        return {"speaker_ids": activity}

    def embed(given):
        """Each embedding begins with where its mask starts, and how long it is."""
        masks, rows = given["speaker_masks"][0], VOICES.copy()
        rows[:, 0], rows[:, 1] = masks.argmax(axis=1), masks.sum(axis=1)
        return {"speaker_embeddings": rows[None]}

    half, embedders = np.float16, tmp_path / "speaker_embedder/pyannote-v3/W16A16"
    coreml.register(
        tmp_path / "speaker_segmenter/pyannote-v3/W32A32/SpeakerSegmenter.mlmodelc",
        {"waveform": ((480000,), half)},
        segment,
    )
    coreml.register(
        embedders / "SpeakerEmbedderPreprocessor.mlmodelc",
        {"waveforms": ((1, 480000), half)},
        lambda _: {"preprocessor_output_1": np.ones((1, 2998, 80))},
    )
    inputs = {
        "preprocessor_output_1": ((1, 2998, 80), half),
        "speaker_masks": ((1, 64, 1767), half),
    }
    coreml.register(embedders / "SpeakerEmbedder.mlmodelc", inputs, embed)
    return tmp_path


@pytest.mark.parametrize(("seconds", "windows"), [(2, 1), (30, 21), (30.5, 22), (55, 46)])
def test_argmax_chunks_cover_the_grid_with_masks_in_place(argmax, seconds, windows):
    samples = (10 + np.arange(int(seconds * 16000)) // 16000) / 100
    found = Bundles.argmax(argmax).extract(samples, sample_rate=16000)
    frames, within = 10 + np.arange(windows), np.arange(windows) % 21
    assert found.duration == seconds
    assert np.array_equal(found.segmentations.sum(axis=1)[:, 1], frames)
    assert np.array_equal(found.embeddings[:, 1, 0], np.trunc(np.float32(58.9) * within))
    assert np.array_equal(found.embeddings[:, 1, 1], frames)
    assert np.array_equal(found.embeddings[:, 1, 2:], VOICES[3 * within + 1, 2:])
    assert not found.embeddings[:, [0, 2]].any()


def test_silence_costs_no_embedding(coreml, argmax):
    bundles = Bundles.argmax(argmax)
    coreml.predictions.clear()
    assert not bundles.extract(np.zeros(16000), sample_rate=16000).diarize().speakers
    assert coreml.predictions == [("SpeakerSegmenter.mlmodelc", "CPU_ONLY")]


def test_soft_activity_fails_its_check(coreml, argmax):
    bundles = Bundles.argmax(argmax)
    coreml.faults["CPU_ONLY"] = lambda activity: activity * 0.9
    with pytest.raises(ExtractionError) as raised:
        bundles.extract(np.full(16000, 0.5), sample_rate=16000)
    assert raised.value.check == 9


def test_faulty_or_missing_bundles_are_refused(coreml, argmax):
    with pytest.raises(ModelError, match=r"W8A16.* is not a compiled CoreML model"):
        Bundles.argmax(argmax, quantised=True)
    coreml.faults["CPU_AND_NE"] = np.negative
    with pytest.raises(ModelError, match=r"SpeakerEmbedder\.mlmodelc fails"):
        Bundles.argmax(argmax)
