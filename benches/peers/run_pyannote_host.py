"""Time pyannote.audio's count, clustering and reconstruction on saved arrays. Prints JSON."""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

# Its native library does not load beside a CPU build of PyTorch, and nothing here needs it.
from unittest.mock import MagicMock  # isort: skip

for name in (
    "",
    ".compliance",
    ".compliance.kaldi",
    ".functional",
    ".transforms",
    ".models",
    ".pipelines",
):
    sys.modules[f"torchaudio{name}"] = MagicMock(__spec__=MagicMock(), __version__="2.8.0")

from pyannote.audio.core.plda import PLDA  # noqa: E402
from pyannote.audio.pipelines import SpeakerDiarization  # noqa: E402
from pyannote.audio.pipelines.clustering import VBxClustering  # noqa: E402
from pyannote.core import SlidingWindow, SlidingWindowFeature  # noqa: E402

arrays, models = dict(np.load(sys.argv[1])), Path(sys.argv[2])
activity = SlidingWindowFeature(
    arrays["segmentations"], SlidingWindow(start=0, duration=10, step=1)
)
frames = SlidingWindow(start=0, duration=0.0619375, step=0.016875)
clustering = VBxClustering(PLDA(models / "xvec_transform.npz", models / "plda.npz"))
clustering.instantiate({"threshold": 0.6, "Fa": 0.07, "Fb": 0.8})
host = SpeakerDiarization.__new__(SpeakerDiarization)

# NumPy breaks ties differently on each CPU; pyannote's published outputs favour the lower index.
np.argsort = partial(np.argsort, kind="stable")

began = time.perf_counter()
count = host.speaker_count(activity, frames, warm_up=(0, 0))
labels, _, _ = clustering(arrays["embeddings"], activity, min_clusters=1, max_clusters=np.inf)
count.data = count.data.astype(np.int8)
labels[activity.data.sum(axis=1) == 0] = -2
annotation = host.to_annotation(host.reconstruct(activity, labels, count))
seconds = time.perf_counter() - began
turns = [
    (turn.start, turn.end, str(who)) for turn, _, who in annotation.itertracks(yield_label=True)
]
print(json.dumps({"seconds": seconds, "turns": turns}))
