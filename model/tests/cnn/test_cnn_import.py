"""What the importer refuses, and how it reads a file."""

import random
import re

import numpy as np
import onnx
import pytest
import torch

from cee_model.cnn.importer import load_onnx
from cee_model.errors import InputError

W = {"w": (4, 4, 1, 1)}
NORM = {"s": (4,), "v": np.ones(4, np.float32)}
HALF = "kernel_shape=[2,2], strides=[2,2]"
ONE = np.float32(1)
SQUARE = "(float[4,4] x) => (float[] y)"

# The node to blame is always y, or else `bad`.
REFUSALS = [
    ("size is unclear", f'y = MaxPool<{HALF}, auto_pad="VALID", ceil_mode=1>(x)', {}),
    ("2,000,000,009 long", "y = MaxPool<kernel_shape=[1,1], pads=[0,0,2000000000,0]>(x)", {}),
    ("constant of 10,000,000,000 values", "bad = ConstantOfShape(s) y = Add(x, bad)", {"s": [100000] * 2}),
    ("constant of 10,000,000,000 values", "bad = Expand(c, s) y = Add(x, bad)", {"c": (1,), "s": [100000] * 2}),
    ("constant of 10,000,000,000 values", "bad = Mul(a, b) y = Add(x, bad)", {"a": (100000,), "b": (100000, 1)}),
    ("operator is not supported", "y = custom.Relu(x)", {}),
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
    ("one or two spatial axes", "y = MaxPool<kernel_shape=[1]>(x)", {"shape": (4,)}),
    ("wholly in the padding", "y = MaxPool<kernel_shape=[2,2], pads=[2,0,0,0]>(x)", {}),
    ("transA", "y = Gemm<transA=1>(x, w)", {"shape": (4,), "w": (4, 3)}),
    ("take 4 features", "y = Gemm(x, w)", {"shape": (4,), "w": (5, 3)}),
    ("training mode", "y = BatchNormalization<training_mode=1>(x, s, s, s, v)", NORM),
    ("each kind", "y = BatchNormalization(x, s, s, s, v)", {**NORM, "s": (1,)}),
    ("variance", "y = BatchNormalization(x, s, s, s, v)", {**NORM, "v": -NORM["v"]}),
    ("training mode", 'y = Dropout(x, "", t)', {"t": True}),
    ("bias must be positive", "y = LRN<size=3, bias=0.0>(x)", {}),
    ("not negative", "y = LRN<size=3, beta=-1.0>(x)", {}),
    ("operator is not supported", "y = Sin(x)", {}),
    ("reduce the batch", "y = ReduceMean(x)", {}),
    ("images of a batch apart", "y = Softmax<axis=0>(x)", {}),
    ("images of a batch apart", "y = Concat<axis=0>(x, x)", {}),
    ("images of a batch apart", "y = Gather(x, i)", {"i": [0]}),
    ("images of a batch apart", "t = Transpose(x) y = MatMul(x, t)", {"shape": (4,)}),
    ("images of a batch apart", "t = Transpose(x) y = MatMul(t, w)", {"signature": SQUARE, "w": (4, 3)}),
    (
        "heads must have an axis",
        "y = Attention<q_num_heads=1, kv_num_heads=1>(x, x, x)",
        {"shape": (3, 4), "opset": 23},
    ),
    ("each query a key", "y = Attention(x, x, x, m)", {"m": np.tri(9, k=-1, dtype=bool), "opset": 23}),
    ("image to image", "y = Add(x, b)", {"b": (2, 4), "signature": "(float[2,4] x) => (float[] y)"}),
    ("number of values", "y = Reshape(x, s)", {"s": [0, 5]}),
    ("mixed the axes", "r = Reshape(x, s) y = Softmax(r)", {"s": [0, 7, 15], "shape": (3, 5, 7)}),
    ("between channels and pixels", "y = Softmax(x)", {"shape": (9000, 9000), "opset": 11}),
    ("must be finite", "y = Div(x, z)", {"z": np.float32(0)}),
    ("single number", "r = Softmax(x) y = Max(x, r)", {}),
    ("one for each channel", "y = PRelu(x, s)", {"s": (9, 8)}),
    ("only the mode nearest", 'y = Resize<mode="linear">(x, "", s)', {"s": np.float32([1, 1, 2, 2])}),
    ("2,000,000,008 long", "y = Pad(x, p)", {"p": [0, 0, 0, 10**9] * 2}),
    ("hold some of its input", "y = Slice(x, a, a, a)", {"a": [2]}),
    ("add up to the axis", "y, z = Split<axis=1>(x, s)", {"s": [1, 2]}),
    ("make a grid", "t = Transpose<perm=[2,3,0,1]>(x) y = GatherND(t, i)", {"i": [[0, 0], [1, 1]]}),
    ("must be a matrix", "y = MatMul(x, w)", {"w": (4, 8, 3)}),
    ("cover the input, or tile it", "y = MaxPool<kernel_shape=[1500]>(x)", {"shape": (1, 2000)}),
    ("only weights", "bad = QuantizeLinear(x, v) y = DequantizeLinear(bad, one)", {**NORM, "one": ONE}),
    ("stay float32", "bad = Cast<to=6>(x) y = Cast<to=1>(bad)", {}),
]


@pytest.mark.parametrize(("rule", "body", "constants"), REFUSALS)
def test_refusal_names_the_node_and_the_rule(write_onnx, rule, body, constants):
    with pytest.raises(InputError, match=rf"onnx: node {'bad' if 'bad' in body else 'y'} \(.*{re.escape(rule)}"):
        load_onnx(write_onnx(body, **constants))


def test_a_refusal_lists_all_that_is_unsupported(write_onnx):
    body = """a = Sin(x) b = Sin(a) c = Resize<mode="cubic">(b, "", s) d = Conv(c, w) e = Softmax<axis=0>(d)
        f = custom.Thing(e) g = Relu(f) y = Cos(g)"""
    with pytest.raises(InputError) as refusal:
        load_onnx(write_onnx(body, s=np.float32([1, 1, 2, 2]), **W))
    assert [line.strip() for line in str(refusal.value).partition("onnx: ")[2].splitlines()] == [
        "node a (Sin): the operator is not supported (and 1 more like it)",
        "node c (Resize): only the mode nearest is supported",
        "node e (Softmax): it must keep the images of a batch apart, and in order",
        "node f (custom.Thing): the operator is not supported",
        "node y (Cos): the operator is not supported",
    ]


@pytest.mark.parametrize(
    ("rule", "body", "options"),
    [
        ("same batch size", "y = Add(x, z)", {"signature": "(float[1,2] x, float[3,2] z) => (float[3,2] y)"}),
        ("output y: it must keep the images", "y = Flatten<axis=2>(x)", {}),
        ("output y: it must keep the images", "y = Reshape(x, s)", {"s": [1, -1]}),
        ("output y: it must depend", "y = Identity(w)", W),
        ("x must be a float32", "y = Relu(x)", {"signature": "(double[1,2] x) => (double[1,2] y)"}),
        ("fixed size", "y = Relu(x)", {"shape": (3, "height", 4)}),
        ("2 to 4 axes", "y = Relu(x)", {"shape": (3, 4, 4, 4)}),
        ("too large", "y = Relu(x)", {"shape": (3, 60000, 60000)}),
        ("too large", "y = Relu(x)", {"shape": (2 * 10**9,)}),
        ("opset must be", "y = Relu(x)", {"opset": 8}),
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

    assert load("(float[1,1,3,2] y) <float[n,1,rows,5] r>").outputs[0].dims == (1, 3, 2)
    with pytest.raises(InputError, match=message):
        load(declared)


def test_a_vast_pooling_window_is_read_at_once(write_onnx):
    path = write_onnx("y = MaxPool<kernel_shape=[2000000000,1], pads=[0,0,1999999999,0]>(x)")
    assert load_onnx(path).outputs[0].dims == (4, 9, 8)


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
    body = f"""c = ConvTranspose<strides=[2,1]>(x, w) n = LRN<size=3>(c) p = Pad(n, pads) a = AveragePool<{HALF}>(p)
        j = Concat<axis=1>(a, a) r = Reshape(j, s) t = Transpose<perm=[0,2,1]>(r) m = MatMul(t, r) y = Softmax(m)"""
    path = write_onnx(body, pads=[0, 0, 1, 0] * 2, s=[0, 8, -1], **W)
    whole, pick, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(400):
        place = pick.randrange(len(whole))
        path.write_bytes(whole[:place] + (pick.randbytes(1) + whole[place + 1 :] if pick.random() < 0.9 else b""))
        try:
            load_onnx(path)
        except InputError:
            refused += 1
    assert refused > 200


def test_the_default_domain_may_be_named(write_onnx):
    path = write_onnx("y = Relu(x)")
    model = onnx.load(path)
    model.opset_import[0].domain = "ai.onnx"
    onnx.save(model, path)
    assert len(load_onnx(path).layers) == 1


def test_external_data_must_lie_beside_the_file(write_onnx, tmp_path):
    model, path = onnx.load(write_onnx("y = Conv(x, w)", **W)), tmp_path / "inner/net.onnx"
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    model.graph.initializer[0].external_data[0].value = "../weights"
    path.parent.mkdir()
    path.write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match="outside"):
        load_onnx(path)
