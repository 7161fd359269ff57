import random
import re

import numpy as np
import onnx
import pytest
import torch

from cee_model.cnn.floating import FloatLrn
from cee_model.cnn.onnx_import import load_onnx
from cee_model.errors import InputError

W = {"w": (4, 4, 1, 1)}
NORM = {"s": (4,), "v": np.ones(4, np.float32)}
HALF = "kernel_shape=[2,2], strides=[2,2]"

FUSIONS = {
    f"c = Conv(x, w) n = BatchNormalization(c, s, s, s, v) a = Add(x, n) r = Relu(a) y = MaxPool<{HALF}>(r)": [
        "conv add relu max"
    ],
    "a = Conv(x, w) b = Conv(x, w) g = Sigmoid(b) m = Mul(a, g) y = Add(x, m)": ["conv", "conv gate", "copy add"],
    "b = Conv(x, w) g = Sigmoid(b) a = Conv(x, w) y = Mul(a, g)": ["conv", "conv gate"],
    f"c = Conv(x, w) r = Relu(c) n = LRN<size=3>(r) y = AveragePool<{HALF}>(n)": ["conv relu", "lrn average"],
    "c = Conv(x, w) r = Relu(c) y = Add(r, c)": ["conv", "copy relu", "copy add"],
    "c = Conv(x, w) y = Add(c, c)": ["conv", "copy add"],
    "c = Conv(x, w) g = Sigmoid(c) y = Mul(c, g)": ["conv", "copy gate"],
    f"p = AveragePool<{HALF}>(x) y = Relu(p)": ["copy average", "copy relu"],
    "r = Relu(x) y = BatchNormalization(r, s, s, s, v)": ["copy relu", "scale"],
    "n = LRN<size=3>(x) y = BatchNormalization(n, s, s, s, v)": ["lrn", "scale"],
}


def stages(layer):
    if isinstance(layer.core, FloatLrn):
        core = "lrn"
    else:
        core = "conv" if layer.macs else "copy" if layer.core.copies else "scale"
    later = layer.operand and layer.operand.use, layer.relu and "relu", layer.pool and layer.pool.kind
    return " ".join(filter(None, (core, *later)))


@pytest.mark.parametrize(("body", "expected"), FUSIONS.items())
def test_fusion(write_onnx, runtime, body, expected):
    path, images = write_onnx(body, **W, **NORM), torch.randn(2, 4, 9, 8)
    network = load_onnx(path)
    assert list(map(stages, network.layers)) == expected
    torch.testing.assert_close(network.run(images)[-1], runtime(path, images))


def test_multiply_adds_are_the_networks_own(write_onnx):
    path = write_onnx(f"c = Conv<group=2>(x, w) p = MaxPool<{HALF}>(c) y = Relu(p)", w=(6, 2, 3, 3))
    assert [layer.macs for layer in load_onnx(path).layers] == [6 * 2 * 3 * 3 * 7 * 6, 0]


# The node to blame is always y, or else `bad`.
REFUSALS = [
    ("operator is not supported", "y = Softmax(x)", {}),
    ("size is unclear", f'y = MaxPool<{HALF}, auto_pad="VALID", ceil_mode=1>(x)', {}),
    ("2,000,000,009 long", "y = MaxPool<kernel_shape=[1,1], pads=[0,0,2000000000,0]>(x)", {}),
    ("constant of 10,000,000,000 values", "bad = ConstantOfShape(s) y = Add(x, bad)", {"s": [100000] * 2}),
    ("constant of 10,000,000,000 values", "bad = Expand(c, s) y = Add(x, bad)", {"c": (1,), "s": [100000] * 2}),
    ("constant of 10,000,000,000 values", "bad = Mul(a, b) y = Add(x, bad)", {"a": (100000,), "b": (100000, 1)}),
    ("operator is not supported", "y = custom.Relu(x)", {}),
    ("operator is not supported", "y = Div(x, x)", {}),
    ("never used", "bad = Relu(x) y = Relu(x)", {}),
    ("only its first output", f"bad, i = MaxPool<{HALF}>(x) y = Cast<to=1>(i)", {}),
    ("x must be a constant", "y = Conv(x, x)", {}),
    ("must depend on the network's input", "y = Relu(w)", W),
    ("float32, not float64", "y = Conv(x, w)", {"w": np.ones((4, 4, 1, 1))}),
    ("must be finite", "y = Conv(x, w)", {"w": np.full((4, 4, 1, 1), np.nan, np.float32)}),
    ("in 3 groups", "y = Conv<group=3>(x, w)", W),
    ("one value for each output", "y = Conv(x, w, b)", {**W, "b": (3,)}),
    ("kernel_shape must be", "y = Conv<kernel_shape=[3,3]>(x, w)", W),
    ("must be positive", "y = Conv<strides=[0,1]>(x, w)", W),
    ("do not fit together", "y = Conv<strides=[1]>(x, w)", W),
    ("must not be negative", "y = Conv<pads=[-1,0,0,0]>(x, w)", W),
    ("auto_pad FULL", 'y = Conv<auto_pad="FULL">(x, w)', W),
    ("exclude each other", 'y = Conv<auto_pad="VALID", pads=[1,1,1,1]>(x, w)', W),
    ("window of 10 must fit", "y = Conv(x, w)", {"w": (1, 4, 10, 1)}),
    ("must keep the shape", "r = Reshape(x, s) y = Conv(r, w)", {"s": [0, -1, 1, 1], "w": (1, 288, 1, 1)}),
    ("one or two spatial axes", "y = MaxPool<kernel_shape=[1]>(x)", {"shape": (4,)}),
    ("wholly in the padding", "y = MaxPool<kernel_shape=[2,2], pads=[2,0,0,0]>(x)", {}),
    ("divisor", "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)", {}),
    ("divisor", f"y = AveragePool<{HALF}, ceil_mode=1, count_include_pad=1>(x)", {}),
    ("all the spatial axes", "y = ReduceMean(x, a)", {"a": [1, 2]}),
    ("all the spatial axes", "y = ReduceMean(x)", {}),
    ("must be flattened", "y = MatMul(x, w)", {"w": (8, 3)}),
    ("transA", "y = Gemm<transA=1>(x, w)", {"shape": (4,), "w": (4, 3)}),
    ("take 4 features", "y = Gemm(x, w)", {"shape": (4,), "w": (5, 3)}),
    ("training mode", "y = BatchNormalization<training_mode=1>(x, s, s, s, v)", NORM),
    ("each kind", "y = BatchNormalization(x, s, s, s, v)", {**NORM, "s": (1,)}),
    ("variance", "y = BatchNormalization(x, s, s, s, v)", {**NORM, "v": -NORM["v"]}),
    ("training mode", 'y = Dropout(x, "", t)', {"t": True}),
    ("odd and at most 5", "y = LRN<size=4>(x)", {}),
    ("odd and at most 5", "y = LRN<size=7>(x)", {}),
    ("bias must be positive", "y = LRN<size=3, bias=0.0>(x)", {}),
    ("not negative", "y = LRN<size=3, beta=-1.0>(x)", {}),
    ("same shape", "m = GlobalAveragePool(x) y = Add(x, m)", {}),
    ("one for each channel", "y = Add(x, b)", {"b": (8,)}),
    ("only as a gate", "y = Sigmoid(x)", {}),
    ("only as a gate", "bad = Sigmoid(x) y = Relu(bad)", {}),
    ("only as a gate", "r = Relu(x) y = Mul(x, r)", {}),
    ("only within LRN", "y = Mul(x, x)", {}),
    ("keep the batch", "y = Flatten<axis=2>(x)", {}),
    ("keep the batch", "y = Reshape(x, s)", {"s": [1, -1]}),
    ("only flatten", "y = Reshape(x, s)", {"s": [0, 4, 8, 9]}),
    ("just before a Conv", f"bad = Pad(x, p) y = MaxPool<{HALF}>(bad)", {"p": [0, 0, 1, 1] * 2}),
    ("only the spatial axes", "y = Pad(x, p)", {"p": [0, 1, 0, 0] * 2}),
    ("must not be negative", "y = Pad(x, p)", {"p": [0, 0, -1, 0] * 2}),
    ("mode must be constant", 'y = Pad<mode="edge">(x, p)', {"p": [0] * 8}),
    ("must be zeros", "y = Pad(x, p, v)", {"p": [0] * 8, "v": np.float32(1)}),
]


@pytest.mark.parametrize(("rule", "body", "constants"), REFUSALS)
def test_refusal_names_the_node_and_the_rule(write_onnx, rule, body, constants):
    with pytest.raises(InputError, match=rf"onnx: node {'bad' if 'bad' in body else 'y'} \(.*{re.escape(rule)}"):
        load_onnx(write_onnx(body, **constants))


LRN_RUN = """q = Mul(x, x) u = Unsqueeze(q, one) p = Pad(u, pads) a = AveragePool<kernel_shape=[3,1,1]>(p)
    s = Squeeze(a, one) m = Mul(s, k) b = Add(m, k) e = Pow(b, k) y = Div(x, e)"""
LRN_CONSTANTS = {"one": [1], "pads": [0, 0, 1, 0, 0] * 2, "k": np.float32(0.5)}


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("Pad(u, pads)", "Identity(u)", "centres its window"),
        ("[3,1,1]", "[3,2,1]", "neighbouring channels only"),
        ("[3,1,1]", "[3,1,1], strides=[2,1,1]", "neighbouring channels only"),
        ("[3,1,1]", "[3,1,1], pads=[1,0,0,1,0,0]", "counts the padding"),
        ("[3,1,1]", "[3,1,1], pads=[0,1,0,0,0,0], count_include_pad=1", "pads only the channels"),
        ("[3,1,1]", '[3,1,1], auto_pad="SAME_UPPER"', "no auto_pad"),
        ("Unsqueeze(q, one)", "Identity(q)", "node p .* departs"),
        ("Pow(b, k)", "Pow(k, b)", "node e .* departs"),
        ("y = Div(x, e)", "f = Add(e, k) y = Div(x, f)", "node f .* departs"),
        ("y = Div(x, e)", "r = Relu(x) y = Div(r, e)", "node y .* departs"),
        ("Squeeze(a, one)", "Identity(a)", "node y .* departs"),
    ],
)
def test_a_run_that_is_almost_lrn_is_refused(write_onnx, old, new, rule):
    assert load_onnx(write_onnx(LRN_RUN, **LRN_CONSTANTS)).layers[0].core == FloatLrn(3, 0.5, 0.5, 0.5)
    with pytest.raises(InputError, match=rule):
        load_onnx(write_onnx(LRN_RUN.replace(old, new), **LRN_CONSTANTS))


@pytest.mark.parametrize(
    ("rule", "body", "options"),
    [
        ("one input", "y = Add(x, z)", {"signature": "(float[1,2] x, float[1,2] z) => (float[1,2] y)"}),
        ("one output", "z = Relu(x) y = Relu(z)", {"signature": "(float[1,2] x) => (float[1,2] y, float[1,2] z)"}),
        ("x must be a float32", "y = Relu(x)", {"signature": "(double[1,2] x) => (double[1,2] y)"}),
        ("fixed size", "y = Relu(x)", {"shape": (3, "height", 4)}),
        ("2 to 4 axes", "y = Relu(x)", {"shape": (3, 4, 4, 4)}),
        ("too large", "y = Relu(x)", {"shape": (3, 60000, 60000)}),
        ("too large", "y = Relu(x)", {"shape": (2 * 10**9,)}),
        ("opset must be", "y = Relu(x)", {"opset": 8}),
        ("no layer", "y = Identity(x)", {}),
        ("attribute: slope", "y = Relu<slope=0.1>(x)", {}),
    ],
)
def test_refused_graph(write_onnx, rule, body, options):
    with pytest.raises(InputError, match=rule):
        load_onnx(write_onnx(body, **options))


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("(float[1,1,3,3] y)", r"node y .* as \[1, 1, 3, 3\], but .* give \[\?, 1, 3, 2\]"),
        ("(float[n,1,3,2] y) <float[n,2,6,5] r>", "node r .* declares"),
        ("(float[n,1,3,2] y) <float[n,1,6] r>", "node r .* declares"),
    ],
)
def test_a_declared_shape_must_be_ours(write_onnx, declared, message):
    def load(declared):
        body = f'r = Relu(x) y = MaxPool<{HALF}, auto_pad="VALID", ceil_mode=1>(r)'
        return load_onnx(write_onnx(body, signature=f"(float[n,1,6,5] x) => {declared}"))

    assert load("(float[1,1,3,2] y) <float[n,1,rows,5] r>").output_shape == (1, 3, 2)
    with pytest.raises(InputError, match=message):
        load(declared)


def test_a_vast_pooling_window_is_read_at_once(write_onnx):
    path = write_onnx("y = MaxPool<kernel_shape=[2000000000,1], pads=[0,0,1999999999,0]>(x)")
    assert load_onnx(path).output_shape == (4, 9, 8)


def test_external_data_must_be_whole(write_onnx):
    path = write_onnx("y = Conv(x, w)", **W)
    weight, data = load_onnx(path).layers[0].core.weight, path.with_name("weights")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=data.name, size_threshold=0)
    assert torch.equal(load_onnx(path).layers[0].core.weight, weight)
    for damage in (lambda: data.write_bytes(data.read_bytes()[:-4]), data.unlink, path.unlink):
        damage()
        with pytest.raises(InputError, match=path.name):
            load_onnx(path)


def test_a_damaged_file_loads_or_is_refused(write_onnx):
    path = write_onnx(LRN_RUN.replace("y =", "z =") + " y = Conv(z, w)", **LRN_CONSTANTS, **W)
    whole, pick, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(400):
        place = pick.randrange(len(whole))
        path.write_bytes(whole[:place] + (pick.randbytes(1) + whole[place + 1 :] if pick.random() < 0.9 else b""))
        try:
            load_onnx(path)
        except InputError:
            refused += 1
    assert refused > 200
