"""Each operator, and whole networks, against ONNX Runtime. docs/networks/cnn-import.md states these bounds."""

import numpy as np
import pytest
import torch
from torch import nn

from cee_model.cnn.floating import FloatLrn
from cee_model.cnn.onnx_import import load_onnx
from cee_model.cnn.quantize import quantize
from cee_tb.kit.cnn.random_networks import random_network

# Bounds on the largest error, as a share of the largest output.
FLOAT, DATA, LRN, WEIGHTS, GATE = 1e-5, 0.0005, 0.0045, 0.01, 0.02
LINE = {"shape": (5, 17)}
NORM = {"s": (4,), "b": (4,), "m": (4,), "v": np.float32([0.5, 1, 2, 1e-4])}
POOL = "kernel_shape=[3,2], strides=[2,3]"

OPERATORS = {
    "conv": (WEIGHTS, "y = Conv(x, w, b)", {"w": (7, 4, 3, 3), "b": (7,)}),
    "conv 11x11": (WEIGHTS, "y = Conv<strides=[4,4], pads=[5,4,3,2]>(x, w)", {"w": (3, 4, 11, 11)}),
    "conv in groups": (WEIGHTS, "y = Conv<group=2, dilations=[2,3], pads=[0,3,2,1]>(x, w)", {"w": (6, 2, 3, 2)}),
    "conv same upper": (WEIGHTS, 'y = Conv<auto_pad="SAME_UPPER", strides=[2,1]>(x, w)', {"w": (3, 4, 4, 2)}),
    "conv same lower": (WEIGHTS, 'y = Conv<auto_pad="SAME_LOWER", strides=[2,1]>(x, w)', {"w": (3, 4, 4, 2)}),
    "conv valid": (WEIGHTS, 'y = Conv<auto_pad="VALID", strides=[3,3]>(x, w)', {"w": (3, 4, 2, 1)}),
    "conv 1-D": (WEIGHTS, "y = Conv<dilations=[4], pads=[4,4]>(x, w)", {**LINE, "w": (3, 5, 3)}),
    "pad, conv": (
        WEIGHTS,
        'p = Pad(x, pads, "", axes) y = Conv<pads=[1,0,0,1]>(p, w)',
        {"pads": [2, 1, 0, 3], "axes": [-1, 2], "w": (3, 4, 3, 3)},
    ),
    "gemm": (WEIGHTS, "f = Flatten(x) y = Gemm<alpha=0.5, beta=3.0>(f, w, b)", {"w": (288, 5), "b": (1, 5)}),
    "gemm on features": (WEIGHTS, "y = Gemm<transB=1>(x, w)", {"shape": (6,), "w": (5, 6)}),
    "matmul": (WEIGHTS, "f = Reshape(x, s) p = MatMul(f, w) y = Add(b, p)", {"s": [0, -1], "w": (288, 5), "b": (5,)}),
    "batch norm": (WEIGHTS, "y = BatchNormalization<epsilon=0.01, momentum=0.8>(x, s, b, m, v)", NORM),
    "relu": (DATA, "i = Identity(x) d, mask = Dropout<seed=1>(i) y = Relu(d)", {}),
    "max pool": (DATA, f"y = MaxPool<{POOL}, pads=[2,1,0,1], dilations=[2,1]>(x)", {}),
    "max pool, ceil": (DATA, "y = MaxPool<kernel_shape=[2,3], strides=[2,2], ceil_mode=1>(x)", {}),
    "max pool, ceil, dropped window": (
        DATA,
        f"y = MaxPool<{POOL}, ceil_mode=1, pads=[0,0,2,0]>(x)",
        {"shape": (2, 8, 6)},
    ),
    "max pool, same": (DATA, 'y = MaxPool<kernel_shape=[4], strides=[2], auto_pad="SAME_LOWER">(x)', LINE),
    "average pool": (DATA, f"y = AveragePool<{POOL}>(x)", {}),
    "average pool, padded": (DATA, f"y = AveragePool<{POOL}, pads=[1,1,2,0], count_include_pad=1>(x)", {}),
    "global average": (4 * DATA, "y = GlobalAveragePool(x)", {}),
    "mean": (4 * DATA, "y = ReduceMean<keepdims=0>(x, axes)", {"axes": [-1, 2]}),
    "mean, old opset": (4 * DATA, "y = ReduceMean<axes=[2]>(x)", {**LINE, "opset": 11}),
    "lrn": (LRN, "y = LRN<size=5, alpha=0.9, bias=2.0>(x)", {"shape": (7, 4, 3)}),
    "lrn, defaults": (LRN, "y = LRN<size=3>(x)", {}),
    "add": (DATA, "r = Relu(x) y = Add(r, x)", {}),
    "gate": (GATE, "r = Relu(x) s = Sigmoid(x) y = Mul(s, r)", {}),
}


def error(actual, expected):
    return (actual.reshape(expected.shape) - expected).abs().max() / expected.abs().max().clamp(min=1e-9)


@pytest.fixture
def integer_error(run_integer):
    """Also holds the float network to `expected`."""

    def measure(network, images, expected):
        assert network.output_shape == expected.shape[1:]
        floats, quantized = network.run(images), quantize(network, images)
        assert error(floats[-1], expected) < FLOAT
        integers = run_integer(quantized, images)
        assert [t.shape[1:] for t in floats] == [t.shape[1:] for t in integers] == quantized.shapes
        return error(quantized.decode(integers[-1]), expected)

    return measure


@pytest.mark.parametrize(("bound", "body", "constants"), OPERATORS.values(), ids=OPERATORS)
def test_operator(write_onnx, runtime, integer_error, bound, body, constants):
    path = write_onnx(body, **constants)
    network = load_onnx(path)
    images = 2 * torch.randn(3, *network.shape)
    assert integer_error(network, images, runtime(path, images)) < bound


def test_random_networks_match_and_stay_alive(tmp_path, runtime, run_integer, integer_error):
    errors, alive, path = [], [], tmp_path / "random.onnx"
    for seed in range(150):
        images = random_network(seed, path, largest=12)
        network = load_onnx(path)
        assert max(max(layer.shape) for layer in network.layers) <= 12
        errors.append(integer_error(network, images, runtime(path, images)))
        output = run_integer(quantize(network, images), images)[-1].int().abs()
        alive.append(((output > 0) & (output < 32767)).float().mean())
    assert max(errors) < 0.05
    assert np.median(errors) < 0.01
    assert np.mean(alive) > 0.8
    assert np.quantile(alive, 0.05) > 0.3


def test_a_seed_gives_one_network(tmp_path):
    paths = tmp_path / "a.onnx", tmp_path / "b.onnx"
    assert torch.equal(*(random_network(3, path, 9) for path in paths))
    assert paths[0].read_bytes() == paths[1].read_bytes()


class Exported(nn.Module):
    def __init__(self, rank):
        super().__init__()
        conv, norm, pool, mean = (
            getattr(nn, f"{name}{rank}d") for name in ("Conv", "BatchNorm", "MaxPool", "AdaptiveAvgPool")
        )
        self.conv, self.fc = conv(3, 6, 2, padding="same"), nn.Linear(6, 4)
        lrn = nn.LocalResponseNorm(5, alpha=0.5, beta=0.75, k=2)
        self.rest = nn.Sequential(norm(6), nn.ReLU(), lrn, pool(3, 2, ceil_mode=True), nn.Dropout(), mean(1))
        self.rest[0].running_var.uniform_(0.1, 2)

    def forward(self, x):
        x = self.rest(self.conv(x))
        return self.fc(x.view(x.size(0), -1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize(
    "options",
    [
        {"dynamo": False},
        {"dynamo": False, "dynamic_axes": {"x": {0: "batch"}}},
        {"dynamo": True},
        {"dynamo": True, "dynamic_shapes": ({0: "batch"},)},
    ],
    ids=["script", "script, any batch", "dynamo", "dynamo, any batch"],
)
def test_pytorch_export(tmp_path, integer_error, rank, options):
    module, images = Exported(rank).eval(), 3 * torch.randn(2, 3, *(10, 7)[:rank])
    torch.onnx.export(module, (images,), tmp_path / "net.onnx", input_names=["x"], verbose=False, **options)
    network = load_onnx(tmp_path / "net.onnx")
    assert network.layers[1].core == FloatLrn(5, alpha=0.5, beta=0.75, bias=2)
    assert (len(network.layers), network.layers[-1].name) == (4, "fc")
    assert integer_error(network, images.view(2, *network.shape), module(images).detach()) < WEIGHTS
