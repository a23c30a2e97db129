"""NeMo's own front end, chunk loader and streaming state, around any network of Sortformer's.

Two of NeMo's files are run by themselves. Importing its package would take its whole training
stack, which reports usage.
"""

import logging
import math
import runpy
import sys
from importlib.metadata import distribution
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch

# Chunk, left and right context, FIFO and update period. On ONNX, the last two are NVIDIA's.
_PRESETS = {
    ("onnx", "default"): (340, 1, 40, 40, 300),
    ("onnx", "balanced"): (100, 1, 20, 124, 124),
    ("onnx", "streaming"): (6, 1, 7, 188, 144),
    ("coreml", "default"): (340, 1, 40, 40, 300),
    ("coreml", "balanced"): (100, 1, 20, 40, 100),
    ("coreml", "streaming"): (6, 1, 7, 40, 32),
}
_UNUSED_IMPORTS = {
    "nemo.core.classes.exportable": SimpleNamespace(Exportable=object),
    "nemo.core.classes.module": SimpleNamespace(NeuralModule=torch.nn.Module),
    "nemo.utils": SimpleNamespace(logging=logging),
    "nemo.collections.asr.parts.preprocessing.perturb": SimpleNamespace(AudioAugmentor=None),
    "nemo.collections.asr.parts.preprocessing.segment": SimpleNamespace(AudioSegment=None),
}


def _nemo_class(file, name):
    path = distribution("nemo-toolkit").locate_file(f"nemo/collections/asr/{file}")
    sys.modules.update(_UNUSED_IMPORTS)
    try:
        return runpy.run_path(str(path))[name]
    finally:
        for module in _UNUSED_IMPORTS:
            del sys.modules[module]


FilterbankFeatures = _nemo_class("parts/preprocessing/features.py", "FilterbankFeatures")
SortformerModules = _nemo_class("modules/sortformer_modules.py", "SortformerModules")


def features(samples):
    """`[1, 128, frames]`, with the settings of streaming Sortformer v2."""
    front = FilterbankFeatures(n_window_size=400, n_fft=512, nfilt=128, normalize=None).eval()
    frames, lengths = front(torch.from_numpy(samples)[None], torch.tensor([len(samples)]))
    return frames[:, :, : lengths[0]]


def probabilities(model, width, backend, preset, samples):
    """`[rows, 4]`, and how many times the cache was compressed."""
    chunk, left, right, fifo, period = _PRESETS[backend, preset]
    modules = SortformerModules(
        fc_d_model=width,
        chunk_len=chunk,
        chunk_left_context=left,
        chunk_right_context=right,
        fifo_len=fifo,
        spkcache_update_period=period,
    ).eval()
    compress = modules._compress_spkcache = mock.Mock(wraps=modules._compress_spkcache)
    frames, state, decided = features(samples), modules.init_streaming_state(), []
    chunks = modules.streaming_feat_loader(frames, torch.tensor([frames.shape[2]]), torch.zeros(1))
    for _, chunk, _, before, after in chunks:
        parts = {"chunk": chunk, "spkcache": state.spkcache, "fifo": state.fifo}
        inputs = {name: part.contiguous().numpy() for name, part in parts.items()}
        inputs |= {f"{name}_lengths": np.array([part.shape[1]]) for name, part in parts.items()}
        outputs = {name: torch.from_numpy(values) for name, values in model(inputs).items()}
        state, rows = modules.streaming_update(
            state,
            outputs["chunk_pre_encode_embs"],
            outputs["spkcache_fifo_chunk_preds"],
            lc=round(before / 8),
            rc=math.ceil(after / 8),
        )
        decided.append(rows[0])
    return torch.cat(decided).numpy(), compress.call_count
