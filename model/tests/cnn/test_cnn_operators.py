"""Each operator, and whole networks, against ONNX Runtime. docs/networks/quantization.md states these bounds."""

import numpy as np
import pytest
import torch
from torch import nn

from cee_model.cnn.importer import load_onnx
from cee_model.cnn.quantize import measure_peaks, quantize, quantized
from cee_tb.kit.cnn.random_onnx import random_network

# Bounds on the largest error, as a share of the largest output.
FLOAT, DATA, TABLE, ROWS, LRN, WEIGHTS, PRODUCT = 1e-5, 0.0005, 0.001, 0.002, 0.0045, 0.01, 0.02
LINE = {"shape": (5, 17)}
NORM = {"s": (4,), "b": (4,), "m": (4,), "v": np.float32([0.5, 1, 2, 1e-4])}
TOKENS = {"shape": (7, 24)}
GAINS = {"s": np.linspace(0.5, 2, 24, dtype=np.float32), "b": (24,)}
SCORES = "t = Transpose<perm=[0,2,1]>(x) k = MatMul(x, t)"
CURVES = "Sigmoid Tanh HardSigmoid HardSwish Gelu Elu Softplus Mish Abs"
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
    "gate": (TABLE, "r = Relu(x) s = Sigmoid(x) y = Mul(s, r)", {}),
    "depthwise": (WEIGHTS, "y = Conv<group=4, pads=[1,1,1,1]>(x, w, b)", {"w": (4, 1, 3, 3), "b": (4,)}),
    "transposed": (
        WEIGHTS,
        "y = ConvTranspose<strides=[2,3], pads=[1,0,0,1]>(x, w, b)",
        {"w": (4, 3, 3, 4), "b": (3,)},
    ),
    "average pool, padding left out": (DATA, f"y = AveragePool<{POOL}, pads=[1,1,2,0]>(x)", {}),
    "global maximum": (DATA, "y = GlobalMaxPool(x)", {}),
    "resize": (DATA, 'y = Resize(x, "", s)', {"s": np.float32([1, 1, 2, 3])}),
    "concat, slice": (
        DATA,
        "r = Relu(x) c = Concat<axis=1>(r, x) y = Slice(c, a, b, axes)",
        {"a": [1, 2], "b": [7, 5], "axes": [1, 2]},
    ),
    "pad": (DATA, "y = Pad(x, p)", {"p": [0, 0, 1, 2, 0, 0, 2, 0]}),
    "sub": (DATA, "r = Relu(x) y = Sub(r, x)", {}),
    "add a constant": (DATA, "y = Add(x, c)", {"c": (4, 9, 8)}),
    "mul by a constant": (DATA, "y = Mul(x, c)", {"c": (4, 9, 8)}),
    "squeeze, excite": (DATA, "m = GlobalMaxPool(x) y = Mul(x, m)", {}),
    "clip": (DATA, "y = Clip(x, a, b)", {"a": np.float32(-1.3), "b": np.float32(2.7)}),
    "leaky relu": (DATA, "y = LeakyRelu<alpha=0.1>(x)", {}),
    "prelu": (DATA, "y = PRelu(x, s)", {"s": np.float32([0.1, -0.5, 0, 3]).reshape(4, 1, 1)}),
    **{name.lower(): (TABLE, f"y = {name}(x)", {"opset": 20}) for name in CURVES.split()},
    "silu": (TABLE, "s = Sigmoid(x) y = Mul(x, s)", {}),
    "softmax": (ROWS, "y = Softmax(x)", TOKENS),
    "softmax of channels": (ROWS, "y = Softmax<axis=1>(x)", {}),
    "log softmax": (ROWS, "y = LogSoftmax(x)", TOKENS),
    "layer norm": (ROWS, "y = LayerNormalization(x, s, b)", TOKENS | GAINS),
    "product": (PRODUCT, f"{SCORES} y = Identity(k)", TOKENS),
    "product of scores": (PRODUCT, f"{SCORES} u = Transpose<perm=[0,2,1]>(k) y = MatMul(u, x)", TOKENS),
    "product of products": (PRODUCT, f"{SCORES} y = MatMul(k, x)", TOKENS),
    "attention": (PRODUCT, f"{SCORES} s = Mul(k, g) p = Softmax(s) y = MatMul(p, x)", TOKENS | {"g": np.float32(0.02)}),
    **{
        f"mask of {depth}": (
            PRODUCT,
            f"{SCORES} s = Mul(k, g) a = Add(s, m) y = Softmax(a)",
            TOKENS | {"g": np.float32(0.02), "m": np.triu(np.full((7, 7), depth, np.float32), 1)},
        )
        for depth in (-1e9, -np.inf)
    },
}


def error(actual, expected):
    return (actual.reshape(expected.shape) - expected).abs().max() / expected.abs().max().clamp(min=1e-9)


@pytest.fixture
def integer_error(run_float, run_integer, run_quantized):
    """Also holds the float network to `expected`. The images have the shape of the ONNX file."""

    def measure(floating, images, expected):
        assert error(run_float(floating, [images])[0], expected) < FLOAT
        given = [floating.inputs[0].to_engine(images)]
        network = quantize(floating, given)
        assert {name: x.shape[1:] for name, x in run_integer(network, given).items()} == network.shapes
        actual = run_quantized(network, given)
        assert actual.shape == expected.shape
        return error(actual, expected)

    return measure


@pytest.mark.parametrize(("bound", "body", "constants"), OPERATORS.values(), ids=OPERATORS)
def test_operator(write_onnx, runtime, integer_error, bound, body, constants):
    path = write_onnx(body, **constants)
    network = load_onnx(path)
    images = 2 * torch.randn(3, *network.inputs[0].dims)
    assert integer_error(network, images, runtime(path, images)) < bound


def test_a_curve_takes_no_room_where_it_is_flat(write_onnx, runtime, integer_error):
    path = write_onnx("c = Gemm(x, w) y = Sigmoid(c)", shape=(2,), w=np.float32([[1e6, 0], [0, 1]]))
    images = 2 * torch.randn(50, 2)
    assert integer_error(load_onnx(path), images, runtime(path, images)) < TABLE


def hard_rows(length):
    """Integers, so that the input's format holds them exactly."""
    rows = torch.zeros(8, length)
    rows[1], rows[2], rows[3, -1], rows[4, 0] = 32767, -32768, 32767, -32768
    rows[5, ::2], rows[5, 1::2] = 32767, -32768
    rows[6], rows[6, 0] = -32768, 32767
    rows[7] = 32767 - torch.arange(length) % 8 * 100
    return rows


@pytest.mark.parametrize("tokens", [1, 8])
@pytest.mark.parametrize("length", [1, 2, 33, 768])
@pytest.mark.parametrize("body", ["y = Softmax(x)", "y = LogSoftmax(x)", "y = LayerNormalization(x, s)"])
def test_hard_rows(write_onnx, runtime, run_quantized, body, length, tokens):
    """All equal, one huge value, and both rails."""
    path = write_onnx(body, shape=(tokens, length), **({"s": np.ones(length, np.float32)} if "s)" in body else {}))
    floating, images = load_onnx(path), hard_rows(length).view(-1, tokens, length) / 256
    [port] = floating.inputs
    given = [port.to_engine(images)]
    network = quantized(floating, measure_peaks(floating, given), {port.tensor: 8})
    expected = runtime(path, images)
    assert (run_quantized(network, given) - expected).abs().max() <= ROWS * expected.abs().max().clamp(min=1)


def test_random_networks_match_and_stay_alive(tmp_path, runtime, run_integer, integer_error):
    errors, alive, path = [], [], tmp_path / "random.onnx"
    for seed in range(150):
        images = random_network(seed, path, largest=12)
        network = load_onnx(path)
        [port] = network.inputs
        errors.append(integer_error(network, images.view(-1, *port.dims), runtime(path, images)))
        given = [port.to_engine(images)]
        output = run_integer(quantize(network, given), given)[network.outputs[0].tensor].int().abs()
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
    assert network.layers[-1].name == "fc"
    assert integer_error(network, images, module(images).detach()) < WEIGHTS
