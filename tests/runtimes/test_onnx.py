"""What we ask of ONNX Runtime's CUDA provider, which no test machine has."""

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
