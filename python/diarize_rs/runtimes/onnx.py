"""ONNX Runtime, on the CPU or through its CUDA provider."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats, Tensors
from ..errors import ModelError, one_line
from .pool import Pool

# Read once, as the library loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
_CUDA_OPTIONS = {
    # TF32 is enough to move the segmenter's speaker changes.
    "use_tf32": "0",
    # The default times every algorithm for each new input shape, and ours vary.
    "cudnn_conv_algo_search": "HEURISTIC",
}
_FATAL_ONLY = 4

onnxruntime.disable_telemetry_events()
# An arena of its own would grow to each graph's peak, though a thread runs one graph at a time.
# Only the sessions that ask for this one get it.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    None,
)


def require_cuda() -> None:
    """Fail unless ONNX Runtime was built with CUDA."""
    if _CUDA not in onnxruntime.get_available_providers():
        raise ModelError(
            "the cuda backend needs an NVIDIA GPU, and onnxruntime-gpu in place of onnxruntime"
        )


@cache
def _preload_cuda_libraries() -> None:
    """Load CUDA and cuDNN from where pip puts them. The call prints, and results go to stdout."""
    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()


def _pointing_at(graph: Path | bytes, weights: Path, options: Any) -> bytes:
    """The graph with its external data in `weights`, whose folder is noted in `options`.

    ONNX Runtime refuses a link that leads out of the graph's folder, as those in the hub's cache do.
    """
    import onnx

    model = onnx.load_from_string(graph.read_bytes() if isinstance(graph, Path) else graph)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = weights.name
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(weights.parent)
    )
    content: bytes = model.SerializeToString()
    return content


class OnnxModel:
    """A graph from a file or from its bytes, with its external `weights` if it has any.

    A call runs in its own thread alone, unless the graph is a large one that is given a `pool`.
    Then calls run there one at a time, each on as many cores as the pool has, and Ctrl-C can stop
    one midway.
    """

    def __init__(
        self,
        graph: Path | bytes,
        name: str,
        *,
        weights: Path | None = None,
        pool: Pool | None = None,
        cuda: bool = False,
    ) -> None:
        self._name, self._pool, self._one_at_a_time = name, pool, threading.Lock()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = pool.threads if pool else 1
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A pattern is one more buffer for every input shape, and ours vary.
        options.enable_mem_pattern = False
        if not pool:
            options.add_session_config_entry("session.use_env_allocators", "1")
        providers = [(_CUDA, _CUDA_OPTIONS), _CPU] if cuda else [_CPU]
        try:
            if cuda:
                _preload_cuda_libraries()
            if weights and weights.is_symlink():
                graph = _pointing_at(graph, weights.resolve(), options)
            self._session = onnxruntime.InferenceSession(
                graph, options, providers, enable_fallback=False
            )
        except Exception as error:
            raise ModelError(f"cannot load {name}: {one_line(error)}") from error
        if cuda and _CUDA not in self._session.get_providers():
            raise ModelError(
                "ONNX Runtime's CUDA provider did not start; check the driver, CUDA and cuDNN"
            )
        self.inputs = {tensor.name: tensor.shape for tensor in self._session.get_inputs()}
        self.outputs = [tensor.name for tensor in self._session.get_outputs()]

    def __call__(self, inputs: Tensors, /) -> Tensors:
        """The outputs by name."""
        try:
            values = (
                self._run_on(self._pool, inputs) if self._pool else self._session.run(None, inputs)
            )
            return dict(zip(self.outputs, values, strict=True))
        except Exception as error:
            raise ModelError(f"cannot run {self._name}: {one_line(error)}") from error

    def _run_on(self, pool: Pool, inputs: Tensors) -> Any:
        options = onnxruntime.RunOptions()
        with self._one_at_a_time:
            try:
                return pool.run(lambda: self._session.run(None, inputs, options))
            finally:
                options.terminate = True


def release_idle_memory() -> None:
    """Free the part of the shared arena that no call is using. Later calls grow it again."""
    # `onnx` is slow to import, and most runs never come here.
    from .onnx_graph import GraphBuilder

    # An arena shrinks only at the end of a run, of any graph.
    graph, options = GraphBuilder(), onnxruntime.RunOptions()
    graph.add("Identity", "input")
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    session = OnnxModel(graph.finish([1]), "the identity graph")._session
    session.run(None, {"input": np.zeros(1, np.float32)}, options)


def load_function(graph: Path | bytes, name: str, cuda: bool = False) -> Callable[[Floats], Floats]:
    """A graph of one input and one output. If its batch is fixed at 1, items go one by one."""
    model = OnnxModel(graph, name, cuda=cuda)
    (source, shape), output = next(iter(model.inputs.items())), model.outputs[0]

    def run(batch: Floats) -> Floats:
        batches = np.split(batch, len(batch)) if shape[:1] == [1] else [batch]
        results = [model({source: part})[output] for part in batches]
        return results[0] if len(results) == 1 else np.concatenate(results)

    return run
