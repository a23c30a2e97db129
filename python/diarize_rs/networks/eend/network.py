"""What Sortformer and Nemotron 3 share: a network that takes one step over a chunk of audio.

Lengths are in rows. A row is eight mel frames, or 80 ms.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ... import _core
from ...arrays import Floats, Tensors, floats
from ...errors import ModelError
from ...runtimes.onnx import OnnxModel

# The length of a row's embedding in the published networks.
WIDTH = 512
ROW_SAMPLES = 1280


class Architecture(NamedTuple):
    """The speaker slots, the cache's size and its silent rows a speaker, and the output's rate."""

    speakers: int
    cache_rows: int
    silence_rows: int
    outputs_per_row: int


class Preset(NamedTuple):
    """What a step decides, its context, the FIFO's size, and the fewest rows to leave the FIFO."""

    core: int
    left: int
    right: int
    fifo: int
    update_period: int


class Step(NamedTuple):
    """`[frames, 128]` features behind `[rows, width]` memory: `cached` rows, and then the FIFO."""

    features: Floats
    memory: Floats
    cached: int


class StepOutput(NamedTuple):
    """Activity for the memory and the chunk, and embeddings of the chunk. Both may be padded."""

    activity: Floats
    embeddings: Floats
    silence: Floats | None = None
    logits: bool = False


class EendNetwork(NamedTuple):
    """A loaded network, on any runtime. Any thread may run it.

    One whose shapes are fixed has a `fixed_preset`, which it uses in place of any other.
    """

    architecture: Architecture
    width: int
    run: Callable[[Step], StepOutput]
    fixed_preset: Preset | None = None

    def start(self, preset: Preset) -> _core.ChunkLoop:
        """The state of a new recording."""
        return _core.ChunkLoop(self.architecture, self.fixed_preset or preset, self.width)

    def run_steps(self, loop: _core.ChunkLoop) -> Iterator[Floats]:
        """The `[frames, speakers]` probabilities of each step that is due."""
        while step := loop.step():
            yield loop.complete(self.run(Step(*step)))

    def probabilities(self, preset: Preset, samples: Floats) -> Floats:
        """Those of a whole recording, which must be at least 10 ms long."""
        loop = self.start(preset)
        loop.push(samples)
        loop.finish()
        return np.concatenate(list(self.run_steps(loop)))


def padded(rows: Floats, length: int) -> Floats:
    """A batch of one, filled with zeros up to `length` rows."""
    batch = np.zeros((1, length, rows.shape[1]), np.float32)
    batch[0, : len(rows)] = rows
    return batch


def matrix(outputs: Tensors, name: str, columns: int) -> Floats:
    """An output as rows, whatever axes of length 1 it has."""
    if name not in outputs:
        raise ModelError(f"the network has no output {name}; it gives {', '.join(outputs)}")
    values = outputs[name]
    if values.squeeze().shape[-1:] != (columns,):
        raise ModelError(f"the network gave {name} of shape {values.shape}, not rows of {columns}")
    return floats(values.reshape(-1, columns))


def declared_width(model: OnnxModel, memory: str) -> int:
    """The length of a row of the input `memory`."""
    if not model.inputs.get(memory):
        raise ModelError(f"the network has no input {memory}; it takes {', '.join(model.inputs)}")
    width = model.inputs[memory][-1]
    return width if isinstance(width, int) else WIDTH
