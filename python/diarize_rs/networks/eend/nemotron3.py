"""Nemotron 3 Diarization: eight speakers, one decision every 10 ms."""

import numpy as np

from ..._core import ROW_FRAMES
from ...arrays import Floats, Tensors
from ...runtimes import Model
from .network import WIDTH, Architecture, EendNetwork, Preset, Step, StepOutput, matrix, padded

ARCHITECTURE = Architecture(speakers=8, cache_rows=264, silence_rows=1, outputs_per_row=8)
PRESETS = {
    "offline": Preset(core=340, left=0, right=40, fifo=40, update_period=300),
    "low_latency": Preset(core=9, left=0, right=4, fifo=264, update_period=222),
    "very_low_latency": Preset(core=6, left=0, right=2, fifo=264, update_period=222),
    "ultra_low_latency": Preset(core=3, left=0, right=1, fifo=264, update_period=222),
}

# CoreML's fixed sizes are the offline preset's, and every other preset fits in them.
_CHUNK_ROWS = 380
_PACKED_ROWS = 684


def at_true_length(model: Model, width: int) -> EendNetwork:
    """A model with the contract of the ONNX export, whose time axes are free."""

    def run(step: Step) -> StepOutput:
        rows = _rows(step.features)
        outputs = model(
            {
                "input_features": padded(step.features, rows * ROW_FRAMES),
                "cached_embeds": step.memory[None],
                "attention_mask": np.ones((1, len(step.memory) + rows), np.int64),
            }
        )
        return StepOutput(
            matrix(outputs, "logits", ARCHITECTURE.speakers),
            matrix(outputs, "chunk_embeds", width),
            matrix(outputs, "silence_embeds", width).ravel(),
            logits=True,
        )

    return EendNetwork(ARCHITECTURE, width, run)


def on_coreml(pre_encoder: Model, head: Model, silence: Floats) -> EendNetwork:
    """Two bundles, between which the host packs the memory and the chunk without gaps."""

    def run(step: Step) -> StepOutput:
        embeddings = embed(pre_encoder, step.features)
        rows = np.concatenate([step.memory, embeddings])
        inputs: Tensors = {
            "packed_embeddings": padded(rows, _PACKED_ROWS),
            "packed_length": np.array([len(rows)]),
        }
        activity = matrix(head(inputs), "speaker_probabilities_10ms", ARCHITECTURE.speakers)
        return StepOutput(activity, embeddings, silence)

    return EendNetwork(ARCHITECTURE, WIDTH, run)


def embed(pre_encoder: Model, features: Floats) -> Floats:
    """The rows that CoreML's first bundle makes of some mel frames."""
    outputs = pre_encoder({"chunk": padded(features, _CHUNK_ROWS * ROW_FRAMES)})
    return matrix(outputs, "chunk_embeddings", WIDTH)[: _rows(features)]


def _rows(features: Floats) -> int:
    return -(-len(features) // ROW_FRAMES)
