"""Streaming Sortformer: four speakers, one decision every 80 ms."""

import numpy as np

from ..._core import ROW_FRAMES
from ...arrays import Floats, Tensors
from ...runtimes import Model
from ...runtimes.onnx import OnnxModel
from .network import (
    WIDTH,
    Architecture,
    EendNetwork,
    Preset,
    Step,
    StepOutput,
    declared_width,
    matrix,
    padded,
)

ARCHITECTURE = Architecture(speakers=4, cache_rows=188, silence_rows=3, outputs_per_row=1)
# The FIFO and the update period are NVIDIA's own for about the same latency.
PRESETS = {
    "default": Preset(core=340, left=1, right=40, fifo=40, update_period=300),
    "balanced": Preset(core=100, left=1, right=20, fifo=124, update_period=124),
    "streaming": Preset(core=6, left=1, right=7, fifo=188, update_period=144),
}
# The CoreML bundles have room for a FIFO of only 40 rows.
BUNDLE_PRESETS = {
    "default": PRESETS["default"],
    "balanced": PRESETS["balanced"]._replace(fifo=40, update_period=100),
    "streaming": PRESETS["streaming"]._replace(fifo=40, update_period=32),
}


def on_onnx(model: OnnxModel) -> EendNetwork:
    """The graph joins its inputs as they are, so none may be padded."""
    width = declared_width(model, "spkcache")

    def run(step: Step) -> StepOutput:
        parts = _parts(step)
        outputs = model({name: rows[None] for name, rows in parts.items()} | _lengths(parts))
        return StepOutput(
            matrix(outputs, "spkcache_fifo_chunk_preds", ARCHITECTURE.speakers),
            matrix(outputs, "chunk_pre_encode_embs", width),
        )

    return EendNetwork(ARCHITECTURE, width, run)


def on_coreml(model: Model, preset: Preset) -> EendNetwork:
    """The bundle takes inputs padded to fixed sizes, and packs its output by their lengths."""
    sizes = {
        "chunk": (preset.left + preset.core + preset.right) * ROW_FRAMES,
        "spkcache": ARCHITECTURE.cache_rows,
        "fifo": preset.fifo,
    }

    def run(step: Step) -> StepOutput:
        parts = _parts(step)
        batches = {name: padded(rows, sizes[name]) for name, rows in parts.items()}
        outputs = model(batches | _lengths(parts))
        return StepOutput(
            matrix(outputs, "speaker_preds_out", ARCHITECTURE.speakers),
            matrix(outputs, "chunk_pre_encoder_embs_out", WIDTH),
        )

    return EendNetwork(ARCHITECTURE, WIDTH, run, preset)


def _parts(step: Step) -> dict[str, Floats]:
    cache, fifo = step.memory[: step.cached], step.memory[step.cached :]
    return {"chunk": step.features, "spkcache": cache, "fifo": fifo}


def _lengths(parts: dict[str, Floats]) -> Tensors:
    return {f"{name}_lengths": np.array([len(rows)], np.int64) for name, rows in parts.items()}
