"""What we ask of ONNX Runtime: of its arena, and of its CUDA provider, which no test machine has."""

import subprocess
import sys
from unittest import mock

from diarize_rs.runtimes import onnx as runtime


def test_cuda_loads_pips_libraries_first_and_searches_by_heuristic(monkeypatch, capsys):
    library = mock.create_autospec(runtime.onnxruntime)
    library.SessionOptions = runtime.onnxruntime.SessionOptions
    library.preload_dlls.side_effect = lambda: print("Failed to load a library")
    library.InferenceSession.return_value.get_providers.return_value = ["CUDAExecutionProvider"]
    monkeypatch.setattr(runtime, "onnxruntime", library)
    runtime._preload_cuda_libraries.cache_clear()

    runtime.OnnxModel(b"", "a graph")
    library.preload_dlls.assert_not_called()
    library.reset_mock()
    runtime.OnnxModel(b"", "a graph", cuda=True)
    assert [call[0] for call in library.mock_calls[:2]] == ["preload_dlls", "InferenceSession"]
    _, options = library.InferenceSession.call_args.args[2][0]
    assert options["cudnn_conv_algo_search"] == "HEURISTIC"
    assert capsys.readouterr().out == ""


def test_a_graph_takes_no_memory_of_its_own_and_what_is_idle_can_be_freed():
    code = """
import numpy as np, psutil
from diarize_rs.runtimes.onnx import load_function, release_idle_memory
from diarize_rs.runtimes.onnx_graph import GraphBuilder

graph = GraphBuilder()
graph.add("ReduceMax", graph.add("Tile", "input", np.array([1000])))
first, second = (load_function(graph.finish(["n"]), "a graph") for _ in range(2))
# The arena never frees its first region.
first(np.ones(1, np.float32))
many, before = np.ones(50_000, np.float32), psutil.Process().memory_info().rss
for step in (lambda: first(many), lambda: second(many), release_idle_memory, lambda: first(many)):
    step()
    print(round((psutil.Process().memory_info().rss - before) / 200e6))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"1", b"1", b"0", b"1"]
