"""community-1's stages on NumPy arrays. Together they give the result of `exact=True`.

segmentations = stages.segment(audio)
parts = [stages.embed(w, s) for w, s in zip(stages.windows(audio), segmentations)]
result = Extraction.from_parts(*zip(*parts), plda=plda).diarize()
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import WINDOW_FRAMES, WINDOW_SAMPLES
from .arrays import Doubles, Floats, SlotSets, floats
from .audio import AudioInput, SampleBuffer, as_audio
from .engines.clustering.framing import WindowPlan, frame, within_limits
from .engines.clustering.pooling import embed_window
from .engines.clustering.windows import Window, WindowRunner
from .errors import AudioError, OptionError
from .files import StrPath
from .models.store import ModelStore
from .networks.loader import Networks
from .options import ClusterOptions, LoadOptions, WindowOptions, require_number
from .results.plda import Plda
from .runtimes.pool import Pool, TaskQueue

# The activity from which a local speaker counts as talking.
_ONSET = 0.5


class Embedded(NamedTuple):
    """One window's `[589, 3]` activity, less any dropped slot, and its `[3, 256]` embeddings."""

    activity: Floats
    embeddings: Floats


class Mixture(NamedTuple):
    """VBx's `[n, speakers]` responsibilities, each initial cluster's prior, and the objective."""

    responsibilities: Doubles
    priors: Doubles
    elbo: list[float]


def windows(
    audio: AudioInput,
    sample_rate: int | None = None,
    *,
    step_samples: int = WindowOptions.step_samples,
) -> Iterator[Floats]:
    """Each window's 160000 samples, the last padded with zeros."""
    plan = WindowPlan(WindowOptions(step_samples).step_samples, batch=1, pad_with_zeros=True)
    for batch in frame(as_audio(audio, sample_rate).blocks(), plan, SampleBuffer()):
        yield batch.samples


def segment(
    audio: AudioInput,
    sample_rate: int | None = None,
    *,
    step_samples: int = WindowOptions.step_samples,
    models: StrPath | None = None,
) -> Floats:
    """`[windows, 589, 3]` zeros and ones: who talks in each frame of each window."""
    plan = WindowPlan(WindowOptions(step_samples).step_samples, pad_with_zeros=True)
    source, networks = as_audio(audio, sample_rate), _networks(models)
    blocks = within_limits(source.blocks(), step_samples, source.expected_samples())
    tasks = TaskQueue[list[Window]](networks.pool, networks.pool.threads)
    runner = WindowRunner(networks.segmenter(), plan, tasks)
    try:
        sets = [
            window.sets for window in runner.run(frame(blocks, plan, SampleBuffer()), final=True)
        ]
    finally:
        tasks.cancel()
    return _core.unpack_activity(np.concatenate(sets)).reshape(-1, WINDOW_FRAMES, 3)


def embed(
    window: ArrayLike, activity: ArrayLike, *, onset: float = _ONSET, models: StrPath | None = None
) -> Embedded:
    """Embed the speakers of one window of exactly 160000 samples, given its `[589, 3]` activity."""
    samples, sets = floats(window), _active(np.asarray(activity)[None], onset)[0]
    if samples.shape != (WINDOW_SAMPLES,) or not np.isfinite(samples).all():
        raise AudioError(
            f"a window is {WINDOW_SAMPLES} finite samples; this has shape {samples.shape}"
        )
    if len(sets) != WINDOW_FRAMES:
        raise OptionError(
            f"the activity has {len(sets)} frames, and the embedder takes {WINDOW_FRAMES}"
        )
    networks = _networks(models)
    embedded = embed_window(networks.window_embedder().embed, 0, samples, sets)
    return Embedded(*embedded.validated(networks.plda()._core))


def masks(activity: ArrayLike, *, onset: float = _ONSET) -> Floats:
    """The `[3, frames]` pooling masks of one window's `[frames, 3]` activity, with overlap left out."""
    return _core.pooling_masks(_active(np.asarray(activity)[None], onset)[0])


def count(
    segmentations: ArrayLike,
    *,
    onset: float = _ONSET,
    step_samples: int = WindowOptions.step_samples,
) -> NDArray[np.uint8]:
    """The number of speakers in each output frame."""
    return _core.speaker_count(
        _active(segmentations, onset), WindowOptions(step_samples).step_samples
    )


def fbank(samples: ArrayLike) -> Floats:
    """Kaldi's `[frames, 80]` log filterbank of 16 kHz samples in [-1, 1], with no mean removed."""
    return _core.fbank(floats(samples), None)


def project(embeddings: ArrayLike, plda: Plda) -> Doubles:
    """The `[n, 128]` PLDA features of `[n, 256]` raw embeddings."""
    return plda.project(embeddings)


def ahc(points: ArrayLike, threshold: float = ClusterOptions.threshold) -> NDArray[np.int64]:
    """Centroid-linkage labels of `[n, d]` points, numbered as SciPy's are but from 0."""
    require_number("threshold", threshold)
    return np.array(
        Pool().run(partial(_core.ahc, floats(points), threshold), may_abandon=True), np.int64
    )


def vbx(
    features: ArrayLike, labels: ArrayLike, plda: Plda, options: ClusterOptions | None = None
) -> Mixture:
    """Refine the `labels` of PLDA `features`."""
    rows, initial = np.asarray(features, np.float64), np.asarray(labels).tolist()
    fit = partial(_core.vbx, rows, plda._core, initial, options or ClusterOptions())
    return Mixture(*Pool().run(fit, may_abandon=True))


def _active(segmentations: ArrayLike, onset: float) -> SlotSets:
    require_number("onset", onset, 1e-6, 1)
    values = floats(segmentations)
    if values.ndim != 3:
        raise OptionError(f"activity must be [frames, 3] for each window, not {values.shape[1:]}")
    return _core.pack_activity(values, onset)


def _networks(models: StrPath | None) -> Networks:
    return _loaded(ModelStore(models).folder)


@lru_cache(maxsize=1)
def _loaded(folder: StrPath | None) -> Networks:
    return Networks(LoadOptions(exact=True, models=folder))
