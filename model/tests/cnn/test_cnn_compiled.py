"""Networks that must import and compile unchanged for the default engine."""

from pathlib import Path

import onnx
import pytest

from cee_host.cnn import cycles
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine
from cee_model.cnn.importer import load_onnx
from cee_model.cnn.quantize import outline

LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))
STEM = "c = Conv<strides=[2,2], pads=[3,3,3,3]>(x, w) y = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(c)"
AWKWARD = {
    "global pooling of 40x40": ("y = GlobalAveragePool(x)", {"shape": (8, 40, 40)}),
    "global pooling of 300": ("y = GlobalAveragePool(x)", {"shape": (40, 300)}),
    "adaptive average": (
        "u = Unsqueeze(x, a) p = AveragePool<kernel_shape=[1,6], strides=[1,6]>(u) y = Squeeze(p, a)",
        {"shape": (2, 24), "a": [-2]},
    ),
    "adaptive maximum": (
        "u = Unsqueeze(x, a) p = ReduceMax(u, b) y = Squeeze(p, a)",
        {"shape": (2, 12), "a": [-2], "b": [-2, -1]},
    ),
    "padding of nothing": ("p = Pad(x, pads) y = AveragePool<kernel_shape=[2,2]>(p)", {"pads": [0] * 8}),
    "7x7 on 12x400x400": ("y = Conv<pads=[3,3,3,3]>(x, w)", {"shape": (12, 400, 400), "w": (16, 12, 7, 7)}),
    "ResNet's stem at 720p": (STEM, {"shape": (3, 720, 1280), "w": (64, 3, 7, 7)}),
    "ResNet's block at 720p": (
        "c = Conv<pads=[1,1,1,1]>(x, w) y = Add(c, x)",
        {"shape": (64, 180, 320), "w": (64, 64, 3, 3)},
    ),
}


def check_compiles(path):
    network, engine = outline(load_onnx(path)), Engine.sized()
    spent = cycles.predict(Program(network, engine, 1))
    assert len(spent) == len(network.layers)
    assert sum(spent) > network.macs / engine.macs_per_cycle
    return network


@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_a_network_of_the_onnx_package(path):
    network = check_compiles(path)
    assert max(network.outputs[0].dims) == 1000
    assert network.macs > 10**8


@pytest.mark.parametrize(("body", "constants"), AWKWARD.values(), ids=AWKWARD)
def test_an_awkward_shape(write_onnx, body, constants):
    check_compiles(write_onnx(body, **constants))


@pytest.mark.parametrize(
    ("body", "constants"),
    [
        AWKWARD["ResNet's block at 720p"],
        ("t = Transpose<perm=[0,1,3,2]>(x) k = MatMul(x, t) p = Softmax(k) y = MatMul(p, x)", {"shape": (12, 100, 32)}),
    ],
    ids=["many patches", "many heads"],
)
def test_a_sketch_has_the_cycles_of_the_whole_program(write_onnx, body, constants):
    network = outline(load_onnx(write_onnx(body, **constants)))
    whole, sketch = (Program(network, Engine.sized(8, 16), 2, sketch=sketch) for sketch in (False, True))
    assert len(sketch.passes) < len(whole.passes) / 3
    assert sum(cycles.predict(sketch)) == pytest.approx(sum(cycles.predict(whole)), rel=0.005)
