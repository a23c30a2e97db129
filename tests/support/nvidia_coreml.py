"""The published CoreML bundles of Sortformer and Nemotron 3, for the CoreML stand-in.

Each insists on zeros after the given lengths, and fills the padding of its outputs with junk.
"""

import numpy as np

from diarize_rs.runtimes.onnx import OnnxModel
from nvidia_graphs import HEAD, nemotron3_graph, sortformer_graph

_LENGTH = ((1,), np.int32)
_SORTFORMER_CHUNKS = {"Sortformer": 3048, "Sortformer_balanced": 968, "Sortformer_streaming": 112}


def register_sortformer(coreml, folder, weights):
    model = OnnxModel(sortformer_graph(weights).SerializeToString(), "Sortformer")

    def predict(inputs):
        exact, rows = {}, inputs["chunk"].shape[1] // 8
        for name in "chunk", "spkcache", "fifo":
            lengths = exact[f"{name}_lengths"] = inputs[f"{name}_lengths"].astype(np.int64)
            exact[name] = _unpadded(inputs[name], lengths)
        outputs = model(exact)
        return {
            "speaker_preds_out": _with_junk(outputs["spkcache_fifo_chunk_preds"], 228 + rows),
            "chunk_pre_encoder_embs_out": _with_junk(outputs["chunk_pre_encode_embs"], rows),
            "chunk_pre_encoder_lengths_out": outputs["chunk_pre_encode_lengths"],
        }

    for bundle, frames in _SORTFORMER_CHUNKS.items():
        shapes = {"chunk": (1, frames, 128), "spkcache": (1, 188, 512), "fifo": (1, 40, 512)}
        inputs = {name: (shape, np.float32) for name, shape in shapes.items()}
        inputs |= {f"{name}_lengths": _LENGTH for name in shapes}
        coreml.register(folder / f"{bundle}.mlmodelc", inputs, predict)


def register_nemotron3(coreml, folder, weights):
    model = OnnxModel(nemotron3_graph(weights).SerializeToString(), "Nemotron 3")

    def pre_encode(inputs):
        stacked = inputs["chunk"].reshape(1, 380, 1024)
        return {"chunk_embeddings": stacked @ weights["encoder.pre_encode.proj.weight"].T}

    def head(inputs):
        rows = _unpadded(inputs["packed_embeddings"], inputs["packed_length"])
        exact = {
            "input_features": np.zeros((1, 0, 128), np.float32),
            "cached_embeds": rows,
            "attention_mask": np.ones(rows.shape[:2], np.int64),
        }
        frames = _with_junk(1 / (1 + np.exp(-model(exact)["logits"])), 5472)
        return {
            "speaker_probabilities_10ms": frames,
            "speaker_probabilities_80ms": frames.reshape(1, 684, 8, 8).mean(axis=2),
        }

    chunk = {"chunk": ((1, 3040, 128), np.float32)}
    packed = {"packed_embeddings": ((1, 684, 512), np.float32), "packed_length": _LENGTH}
    coreml.register(folder / "Nemotron3PreEncoder.mlmodelc", chunk, pre_encode)
    coreml.register(folder / "Nemotron3Head.mlmodelc", packed, head)
    weights[f"{HEAD}.learnable_sil_emb"].astype("<f4").tofile(folder / "learnable_silence.f32")


def _unpadded(batch, lengths):
    assert not batch[:, lengths[0] :].any(), "the padding is not zero"
    return batch[:, : lengths[0]]


def _with_junk(batch, rows):
    return np.pad(batch, [(0, 0), (0, rows - batch.shape[1]), (0, 0)], constant_values=0.99)
