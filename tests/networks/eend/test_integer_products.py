"""The converted graph against ONNX Runtime's own `MatMulNBits`."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from diarize_rs.networks.eend import integer_products
from diarize_rs.runtimes.onnx import OnnxModel

INPUTS, OUTPUTS = 96, 40


def write_products(path, levels, optional=(), copies=2):
    """Products of `x` with one matrix, with the `optional` inputs "zeros" and "bias"."""
    random = np.random.default_rng(0)
    arrays = {
        "levels": levels.astype(np.uint8).reshape(OUTPUTS, 3, 32),
        "scales": random.uniform(0.009, 0.011, OUTPUTS * 3).astype(np.float32),
        "zeros": random.integers(100, 156, OUTPUTS * 3, np.uint8),
        "bias": random.normal(0, 5, OUTPUTS).astype(np.float32),
    }
    zeros, bias = (name if name in optional else "" for name in ("zeros", "bias"))
    inputs, outputs = ["x", "levels", "scales", zeros, "", bias], [f"y{i}" for i in range(copies)]
    sizes = {"K": INPUTS, "N": OUTPUTS, "bits": 8, "block_size": 32}
    graph = helper.make_graph(
        [
            helper.make_node("MatMulNBits", inputs, [y], domain="com.microsoft", **sizes)
            for y in outputs
        ],
        "products",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", INPUTS])],
        [helper.make_tensor_value_info(y, TensorProto.FLOAT, None) for y in outputs],
        [numpy_helper.from_array(arrays[name], name) for name in arrays if name in inputs],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}_data")
    return path


def convert(path):
    return integer_products.convert(path, path.with_suffix(".onnx_data"))


def error(path, rows):
    graphs = path, convert(path)
    expected, found = (OnnxModel(graph, "products")({"x": rows})["y1"] for graph in graphs)
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("optional", [(), ("zeros",), ("bias",), ("zeros", "bias")])
def test_the_products_stay_close(tmp_path, optional):
    random = np.random.default_rng(1)
    path = write_products(tmp_path / "a.onnx", random.integers(0, 256, OUTPUTS * INPUTS), optional)
    assert 0 < error(path, random.standard_normal((50, INPUTS), np.float32)) < 0.02


@pytest.mark.parametrize("level", [0, 255])
def test_the_largest_weights_and_inputs_do_not_saturate(tmp_path, level):
    path = write_products(tmp_path / "a.onnx", np.full(OUTPUTS * INPUTS, level))
    assert error(path, np.ones((50, INPUTS), np.float32)) < 0.01


def test_the_old_weights_are_dropped_and_a_lone_product_is_left(tmp_path):
    levels = np.full(OUTPUTS * INPUTS, 128)
    converted = convert(write_products(tmp_path / "a.onnx", levels))
    assert "levels" not in {one.name for one in onnx.load_from_string(converted).graph.initializer}
    assert convert(write_products(tmp_path / "b.onnx", levels, copies=1)) is None


def test_the_weights_may_be_a_link(tmp_path):
    path = write_products(tmp_path / "a.onnx", np.arange(OUTPUTS * INPUTS))
    expected = convert(path)
    (tmp_path / "second_name").hardlink_to(tmp_path / "a.onnx_data")
    assert convert(path) == expected
