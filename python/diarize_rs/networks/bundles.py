"""The tensor contracts of FluidAudio's and Argmax's CoreML bundles."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import _core
from .._core import WINDOW_FRAMES
from ..arrays import Floats, SlotSets, floats
from ..models.cache import bundle_hash
from ..options import ComputeUnits, Units
from ..runtimes import Model
from ..runtimes.coreml import output, require_coreml
from .embedding.network import WindowEmbedder, probe_embedder
from .embedding.on_coreml import without_empty_masks
from .reference import reference_windows
from .segmentation.network import probe_segmenter
from .segmentation.on_coreml import as_segmenter
from .verify import EXPORT_TOLERANCE, verified_bundle

_ARGMAX_WINDOWS = 21
_ARGMAX_ROWS = 64
# Hard decisions differ by a whole unit: this allows a tenth of the active cells to flip.
_DECISION_TOLERANCE = 0.32


class ChunkNetworks(NamedTuple):
    """`run` gives the activity and embeddings of `windows` windows, 1 s apart, in some samples."""

    windows: int
    run: Callable[[Floats], Iterable[tuple[SlotSets, Floats]]]
    identity: str


def fluidaudio(folder: Path, units: ComputeUnits) -> ChunkNetworks:
    """One window at a time."""
    require_coreml()
    segmenter = _checked(
        folder / "pyannote_segmentation.mlmodelc",
        units.segmentation,
        lambda model: as_segmenter(model, "audio", "segments"),
        probe_segmenter,
    )
    path = folder / "wespeaker_v2.mlmodelc"
    embed = _checked(path, units.embedding, _fluidaudio_embedder, probe_embedder)

    def run(window: Floats) -> Iterable[tuple[SlotSets, Floats]]:
        sets = _core.decode_powerset(segmenter(window)([0])[0])
        silence = np.zeros((3, 256), np.float32)
        yield sets, embed(window, _core.pooling_masks(sets)) if sets.any() else silence

    return ChunkNetworks(1, run, f"fluidaudio-{bundle_hash(path)[:16]}")


def argmax(folder: Path, units: ComputeUnits, quantised: bool) -> ChunkNetworks:
    """Thirty seconds at a time."""
    require_coreml()
    segmenters = folder / "speaker_segmenter/pyannote-v3" / ("W8A16" if quantised else "W32A32")
    embedders = folder / "speaker_embedder/pyannote-v3" / ("W8A16" if quantised else "W16A16")
    clip = reference_windows().ravel()
    segment = _checked(
        segmenters / "SpeakerSegmenter.mlmodelc",
        units.segmentation,
        lambda model: partial(_argmax_activity, model),
        lambda segment: segment(clip),
        _DECISION_TOLERANCE,
    )
    # Powers of a spectrum have too wide a range for the Neural Engine's float16.
    featurise = _checked(
        embedders / "SpeakerEmbedderPreprocessor.mlmodelc",
        "cpu",
        lambda model: partial(_argmax_features, model),
        lambda featurise: featurise(clip),
    )
    path = embedders / "SpeakerEmbedder.mlmodelc"
    everything = np.ones((_ARGMAX_WINDOWS, 3, WINDOW_FRAMES), np.float32)
    embed = _checked(
        path,
        units.embedding,
        lambda model: partial(_argmax_embeddings, model),
        lambda embed: embed(featurise(clip), everything),
    )

    def run(samples: Floats) -> Iterable[tuple[SlotSets, Floats]]:
        sets = _core.pack_activity(segment(samples), None)
        masks = np.stack([_core.pooling_masks(window) for window in sets])
        found = embed(featurise(samples), masks) if sets.any() else np.float32(0)
        active = masks.any(axis=2, keepdims=True)
        return zip(sets, np.where(active, found, np.zeros(256, np.float32)), strict=True)

    return ChunkNetworks(_ARGMAX_WINDOWS, run, f"argmax-{bundle_hash(path)[:16]}")


def _checked[Network](
    path: Path,
    units: Units,
    adapt: Callable[[Model], Network],
    probe: Callable[[Network], Floats],
    tolerance: float = EXPORT_TOLERANCE,
) -> Network:
    return adapt(verified_bundle(path, units, lambda model: probe(adapt(model)), tolerance)())


def _fluidaudio_embedder(model: Model) -> WindowEmbedder:
    def embed(window: Floats, masks: Floats) -> Floats:
        outputs = model({"waveform": np.tile(window, (3, 1)), "mask": masks})
        return output(outputs, "embedding", 3, 256)

    return without_empty_masks(embed)


def _argmax_activity(model: Model, samples: Floats) -> Floats:
    outputs = model({"waveform": samples})
    return floats(output(outputs, "speaker_ids", _ARGMAX_WINDOWS, WINDOW_FRAMES, 3))


def _argmax_features(model: Model, samples: Floats) -> Floats:
    return output(model({"waveforms": samples[None]}), "preprocessor_output_1", 1, 2998, 80)


def _argmax_embeddings(model: Model, features: Floats, masks: Floats) -> Floats:
    """`[21, 3, 256]`. Each mask is placed on one timeline of three windows' length."""
    timeline = np.zeros((1, _ARGMAX_ROWS, 3 * WINDOW_FRAMES), np.float32)
    for window, slots in enumerate(masks):
        start = window * WINDOW_FRAMES // 10
        timeline[0, 3 * window : 3 * window + 3, start : start + WINDOW_FRAMES] = slots
    outputs = model({"preprocessor_output_1": features, "speaker_masks": timeline})
    rows = output(outputs, "speaker_embeddings", _ARGMAX_ROWS, 256)
    return rows[: 3 * _ARGMAX_WINDOWS].reshape(_ARGMAX_WINDOWS, 3, 256)
