"""Evaluates a saved ML program where CoreML cannot, by translating each operation to ONNX."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from diarize_rs.runtimes.coreml import coremltools

_SIMPLE = {"relu": "Relu", "add": "Add", "mul": "Mul", "cast": "Identity", "identity": "Identity"}


def read_program(package):
    """The main function of an `.mlpackage`."""
    library = coremltools()
    from coremltools.converters.mil.frontend.milproto.load import load

    model = library.models.MLModel(str(package), skip_model_load=True)
    spec = model.get_spec()
    return load(spec, spec.specificationVersion, model.weights_dir).functions["main"]


def to_onnx(package):
    """A float32 graph that rounds each value that the program holds as float16."""
    function, nodes, weights = read_program(package), [], []
    for op in function.operations:
        (result,) = op.outputs
        if op.op_type == "const":
            if np.ndim(result.val) and result.val.dtype.kind == "f":
                weights.append(numpy_helper.from_array(result.val.astype(np.float32), result.name))
            continue
        kind, inputs, attributes = _translated(op)
        steps = [(kind, attributes)]
        if result.dtype is coremltools().converters.mil.mil.types.fp16:
            steps += [("Cast", {"to": TensorProto.FLOAT16}), ("Cast", {"to": TensorProto.FLOAT})]
        names = [value.name for value in inputs]
        for left, (kind, attributes) in reversed(list(enumerate(reversed(steps)))):
            nodes.append(helper.make_node(kind, names, [result.name + "'" * left], **attributes))
            names = nodes[-1].output
    ends = (
        [helper.make_tensor_value_info(end.name, TensorProto.FLOAT, end.shape) for end in values]
        for values in (function.inputs.values(), function.outputs)
    )
    graph = helper.make_graph(nodes, "program", *ends, weights)
    opsets = [helper.make_opsetid("", 14)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def run_onnx(graph):
    """A graph's inputs as `{name: (shape, dtype)}`, and a function from them to its outputs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    inputs = {given.name: (given.shape, np.float32) for given in session.get_inputs()}
    names = [output.name for output in session.get_outputs()]
    return inputs, lambda given: dict(zip(names, session.run(None, given), strict=True))


def _translated(op):
    if op.op_type in _SIMPLE:
        return _SIMPLE[op.op_type], [op.inputs[x] for x in "xy" if x in op.inputs], {}
    assert op.pad_type.val in ("custom", "valid")
    # MIL pads axis by axis; ONNX gives all the starts, then all the ends.
    top, bottom, left, right = op.pad.val.tolist()
    geometry = {"strides": op.strides.val.tolist(), "pads": [top, left, bottom, right]}
    if op.op_type == "max_pool":
        return "MaxPool", [op.x], geometry | {"kernel_shape": op.kernel_sizes.val.tolist()}
    assert op.op_type == "conv"
    geometry |= {"dilations": op.dilations.val.tolist(), "group": int(op.groups.val)}
    return "Conv", [op.x, op.weight, op.bias], geometry
