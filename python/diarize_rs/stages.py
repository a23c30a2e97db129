"""community-1's stages on NumPy arrays. Together they give the result of `exact=True`.

segmentations = stages.segment(audio)
parts = [stages.embed(w, s) for w, s in zip(stages.windows(audio), segmentations)]
result = Extraction.from_parts(*zip(*parts), plda=plda).diarize()
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import SAMPLE_RATE, WINDOW_FRAMES, WINDOW_SAMPLES
from .arrays import Doubles, Floats, SlotSets, floats
from .audio import AudioInput, SampleBuffer, as_audio
from .engines.pooling import embed_window
from .engines.tasks import TaskQueue, workers
from .engines.windows import Window, WindowPlan, WindowRunner
from .errors import AudioError, OptionError
from .files import StrPath
from .models.store import ModelStore
from .networks.loader import Networks
from .options import ClusterOptions, WindowOptions, require_number
from .plda import Plda
from .settings import Settings, default_threads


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
    audio: AudioInput, sample_rate: int | None = None, *, step_samples: int = SAMPLE_RATE
) -> Iterator[Floats]:
    """Each window's 160000 samples, the last padded with zeros."""
    samples = as_audio(audio, sample_rate).read()
    for index in range(_core.window_count(len(samples), WindowOptions(step_samples).step_samples)):
        window = samples[index * step_samples :][:WINDOW_SAMPLES]
        yield np.pad(window, (0, WINDOW_SAMPLES - len(window)))


def segment(
    audio: AudioInput,
    sample_rate: int | None = None,
    *,
    step_samples: int = SAMPLE_RATE,
    models: StrPath | None = None,
) -> Floats:
    """`[windows, 589, 3]` zeros and ones: who talks in each frame of each window."""
    plan = WindowPlan(WindowOptions(step_samples).step_samples, pad_with_zeros=True)
    buffer, sets, threads = SampleBuffer(), [], default_threads()
    with workers(threads) as pool:
        tasks: TaskQueue[list[Window]] = TaskQueue(pool, threads)
        runner = WindowRunner(_networks(models).segmenter(), plan, buffer, tasks)
        for block in as_audio(audio, sample_rate).blocks():
            _core.check_geometry(buffer.end + len(block), step_samples, buffer.end)
            buffer.append(block)
            sets += [window.sets for window in runner.ready()]
            buffer.forget(runner.needed_from)
        sets += [window.sets for window in runner.ready(final=True)]
    return _core.unpack_activity(np.concatenate(sets)).reshape(-1, WINDOW_FRAMES, 3)


def embed(
    window: ArrayLike, activity: ArrayLike, *, onset: float = 0.5, models: StrPath | None = None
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
    return Embedded(
        *embed_window(networks.window_embedder()[0], 0, samples, sets).admitted(
            networks.plda()._core
        )
    )


def masks(activity: ArrayLike, *, onset: float = 0.5) -> Floats:
    """The `[3, frames]` pooling masks of one window's `[frames, 3]` activity, with overlap left out."""
    return _core.pooling_masks(_active(np.asarray(activity)[None], onset)[0])


def count(
    segmentations: ArrayLike, *, onset: float = 0.5, step_samples: int = SAMPLE_RATE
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


def ahc(points: ArrayLike, threshold: float = 0.6) -> NDArray[np.int64]:
    """Centroid-linkage labels of `[n, d]` points, numbered as SciPy's are but from 0."""
    require_number("threshold", threshold)
    return np.array(_core.ahc(floats(points), threshold, default_threads()), np.int64)


def vbx(
    features: ArrayLike, labels: ArrayLike, plda: Plda, options: ClusterOptions | None = None
) -> Mixture:
    """Refine the `labels` of PLDA `features`."""
    rows, initial = np.asarray(features, np.float64), np.asarray(labels).tolist()
    return Mixture(
        *_core.vbx(rows, plda._core, initial, options or ClusterOptions(), default_threads())
    )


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
    return Networks(Settings(exact=True, models=folder))
