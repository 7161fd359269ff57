import itertools

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
import torch

from cee_model.cnn import integer


@pytest.fixture
def write_onnx(tmp_path):
    """Saves a graph from x to y, given in ONNX's text form. A constant is an array, or the shape of a random one."""
    numbers, rng = itertools.count(), np.random.default_rng(0)

    def write(body, shape=(4, 9, 8), opset=19, signature=None, **constants):
        signature = signature or f"(float[n,{','.join(map(str, shape))}] x) => (float[] y)"
        header = f'<ir_version: 9, opset_import: ["": {opset}, "custom": 1]>'
        model = onnx.parser.parse_model(f"{header} network {signature} {{ {body} }}")
        for node in model.graph.node:
            node.name = node.output[0]
        for name, value in constants.items():
            array = rng.normal(0, 0.3, value).astype(np.float32) if isinstance(value, tuple) else np.asarray(value)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        for output in model.graph.output:
            output.type.tensor_type.shape.SetInParent()
        path = tmp_path / f"{next(numbers)}.onnx"
        onnx.save(model, path)
        return path

    return write


@pytest.fixture
def session():
    """Opens a file in ONNX Runtime, which is to run each node as it is written."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return lambda path: onnxruntime.InferenceSession(path, options)


@pytest.fixture
def runtime(session):
    """ONNX Runtime's first output."""

    def run(path, images):
        opened = session(path)
        (entry,) = opened.get_inputs()
        return torch.from_numpy(opened.run(None, {entry.name: images.reshape(-1, *entry.shape[1:]).numpy()})[0])

    return run


@pytest.fixture
def run_integer():
    """Every int16 tensor of a quantized network, for float inputs in the engine's layout."""

    def run(network, inputs):
        given = zip(network.inputs, inputs, strict=True)
        return integer.run(network, [network.encode(port.tensor, x).value.short() for port, x in given])

    return run


@pytest.fixture
def run_quantized(run_integer):
    """A quantized network's first output as floats, in the shape of the ONNX file."""

    def run(network, inputs):
        port = network.outputs[0]
        return port.from_engine(network.decode(port.tensor, run_integer(network, inputs)[port.tensor]))

    return run


@pytest.fixture
def run_float():
    """A float network's outputs. They and its inputs have the shapes of the ONNX file."""

    def run(network, inputs):
        tensors = network.run([port.to_engine(x) for port, x in zip(network.inputs, inputs, strict=True)])
        return [port.from_engine(tensors[port.tensor]) for port in network.outputs]

    return run
