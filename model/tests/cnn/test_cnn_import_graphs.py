"""Imported networks against ONNX Runtime, and the layers that they become."""

import math
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from onnxruntime import quantization
from torch import nn

from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine
from cee_model.cnn.graph import LayerNorm, Pool, Product, Select, Softmax
from cee_model.cnn.importer import load_onnx
from cee_model.cnn.inputs import Inputs
from cee_model.cnn.quantize import outline
from cee_model.errors import InputError

HALF = "kernel_shape=[2,2], strides=[2,2]"
BOUND = 1e-5  # on the largest error, as a share of the largest output
ESPRESSO = 967  # among ImageNet's classes
CONSTANTS = {
    "w": (4, 4, 1, 1),
    "w3": (4, 4, 3, 3),
    "w16": (16, 4, 1, 1),
    "s": (4,),
    "each": (4, 1, 1),
    "v": np.ones(4, np.float32),
    "half": np.float32(0.5),
    "three": np.float32(3),
    "one": [1],
    "two": [2],
    "last": [-1],
    "pads": [0, 0, 1, 2, 0, 0, 0, 1],
    "twice": np.float32([1, 1, 2, 2]),
}


def stages(layer):
    kind = layer.core.kind if isinstance(layer.core, Pool) else type(layer.core).__name__
    spread = layer.phases > 1 and not isinstance(layer.core, Product) and "spread"
    later = layer.operand and layer.operand.use, layer.activation and type(layer.activation).__name__
    return " ".join(filter(None, (kind, spread, *later))).lower()


def check_rules(network):
    """The limits that the docstrings of graph.py and floating.py put on a layer."""
    names = [port.tensor for port in network.inputs] + list(network.constants)
    for layer in network.layers:
        core, operand, scaled, biased = layer.core, layer.operand, (layer.gain != 1).any(), layer.bias.any()
        assert set(layer.reads) <= set(names) and layer.name not in names
        names.append(layer.name)
        assert {len(layer.gain), len(layer.bias)} <= {1, layer.shape[0] * layer.phases}
        assert len(layer.sources) == 1 or isinstance(core, Select)
        assert not (isinstance(core, Softmax) and (scaled or biased or layer.activation))
        assert not (isinstance(core, LayerNorm) and layer.activation)
        assert not (isinstance(core, Product) and biased)
        assert not (isinstance(core, Pool) and core.window.span(0) * core.window.span(1) > 1024)
        if operand:
            assert not isinstance(core, Softmax | LayerNorm | Product)
            assert operand.use == "add" or (isinstance(core, Select | Pool) and not scaled)
            assert network.shapes[operand.tensor][0] == layer.shape[0]
    assert {port.tensor for port in network.outputs} <= {layer.name for layer in network.layers}


@pytest.fixture
def imported(run_float, session):
    """The network of a file, once it has given ONNX Runtime's outputs."""

    def load(path, bound=BOUND, batch_axis=0, images=2):
        network, generator = load_onnx(path), torch.Generator().manual_seed(0)
        check_rules(network)
        Program(outline(network), Engine.sized(), images)
        inputs = [2 * torch.randn(images, *port.dims, generator=generator) for port in network.inputs]
        feeds = {port.name: x.transpose(0, batch_axis).numpy() for port, x in zip(network.inputs, inputs, strict=True)}
        wanted = session(path).run([port.name for port in network.outputs], feeds)
        for y, expected in zip(run_float(network, inputs), wanted, strict=True):
            np.testing.assert_allclose(
                y.transpose(0, batch_axis), expected, 0, bound * abs(expected).max(), strict=True
            )
        tensors = network.run([torch.zeros(1, *port.shape) for port in network.inputs])
        assert {name: x.shape[1:] for name, x in tensors.items()} == network.shapes
        return network

    return load


LAYERS = {
    f"c = Conv(x, w) n = BatchNormalization(c, s, s, s, v) a = Add(x, n) r = Relu(a) y = MaxPool<{HALF}>(r)": (
        "conv add clip, max"
    ),
    "a = Conv(x, w) b = Conv(x, w) g = Sigmoid(b) m = Mul(a, g) y = Add(x, m)": (
        "conv, conv curve, select multiply, select add"
    ),
    "c = Conv(x, w) r = Relu(c) y = LRN<size=3, alpha=0.5>(r)": "conv clip, select curve, conv curve, select multiply",
    "c = Conv(x, w) g = Sigmoid(c) y = Mul(c, g)": "conv curve",
    "c = Conv(x, w) d = Div(c, three) e = Erf(d) a = Add(e, half) m = Mul(c, a) y = Mul(m, half)": "conv curve",
    "c = Conv(x, w) r = Relu(c) t = Tanh(r) y = Sub(r, t)": "conv curve",
    "c = Conv(x, w) a = Add(c, three) k = Clip(a, half, three) y = Div(k, three)": "conv clip",
    "c = Conv(x, w) r = Relu(c) y = Neg(r)": "conv curve",
    "c = Conv(x, w) a = Sub(x, c) y = HardSigmoid(a)": "conv add curve",
    "c = Conv(x, w) a = Add(x, c) y = Mul(a, each)": "conv add, select",
    "c = Conv(x, w) a = Add(c, x) y = PRelu(a, each)": "conv add slopes",
    "c = Conv(x, w) m = Softmax<axis=1>(c) y = Add(m, c)": "conv, softmax, select add",
    "m = LogSoftmax<axis=1>(x) y = Mul(m, three)": "softmax, select",
    "r = Relu(x) y = BatchNormalization(r, s, s, s, v)": "select clip, select",
    "y = Identity(x)": "select",
    "unused = Conv(x, w) y = Relu(x)": "select clip",
    "m = GlobalAveragePool(x) c = Conv(m, w) g = HardSigmoid(c) y = Mul(g, x)": "sum, conv clip, select multiply",
    "m = ReduceMax(x, last) y = Sub(x, m)": "max, select add",
    "c = Conv(x, w3) m = ReduceMean(c, one) y = Mul(c, m)": "conv, conv, select multiply",
    "p = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x) y = Relu(p)": "sum multiply clip",
    f"y = AveragePool<{HALF}, ceil_mode=1, count_include_pad=1>(x)": "sum multiply",
    "p = Pad(x, pads) y = Conv<pads=[1,0,0,1]>(p, w3)": "conv",
    f"p = Pad(x, pads, half) y = MaxPool<{HALF}>(p)": "select add, select add, max",
    "c = Conv<strides=[2,2]>(x, w3) p = Slice(c, one, last, two) y = Relu(p)": "conv clip",
    "c = Conv(x, w16) a, b = Split<axis=1, num_outputs=2>(c) g = Tanh(b) y = Add(a, g)": "conv curve, conv add",
    "a = Conv(x, w) j = Concat<axis=1>(x, a) k = Concat<axis=1>(j, a, x) y = Relu(k)": "conv, select clip",
    "c = Conv(x, w) y = Concat<axis=3>(x, c)": "conv, select, select add",
    'r = Resize(x, "", twice) y = Relu(r)': "select clip",
    "c = ConvTranspose<strides=[2,3], pads=[1,0,0,1]>(x, w3, s) m = Mul(c, each) y = Relu(m)": "conv spread clip",
    "c = Conv(x, w16) r = Relu(c) d = DepthToSpace<blocksize=2>(r) y = Conv(d, w)": "conv spread clip, conv",
}


@pytest.mark.parametrize(("body", "expected"), LAYERS.items())
def test_layers(write_onnx, imported, body, expected):
    assert ", ".join(map(stages, imported(write_onnx(body, **CONSTANTS)).layers)) == expected


def test_multiply_adds_are_the_networks_own(write_onnx):
    body = "c = Conv<group=2>(x, w) n = LRN<size=3>(c) t = ConvTranspose<strides=[2,2]>(n, w) y = Relu(t)"
    assert load_onnx(write_onnx(body, w=(6, 2, 3, 3))).macs == 2 * (6 * 2 * 3 * 3) * (7 * 6)


@pytest.mark.parametrize(
    ("body", "shape", "layers"),
    [
        ("y = GlobalAveragePool(x)", (2, 32, 32), 1),
        ("y = GlobalAveragePool(x)", (2, 40, 40), 2),
        ("y = GlobalAveragePool(x)", (2, 300), 1),
        ("y = GlobalAveragePool(x)", (1, 3, 1031), 3),
        ("y = GlobalMaxPool(x)", (1, 70001), 3),
        ("y = AveragePool<kernel_shape=[1500], strides=[500]>(x)", (2, 2600), 2),
        ("y = AveragePool<kernel_shape=[33,35], strides=[4,3], pads=[9,8,7,6]>(x)", (2, 40, 40), 2),
    ],
)
def test_a_large_window_pools_in_stages(write_onnx, imported, body, shape, layers):
    assert len(imported(write_onnx(body, shape)).layers) == layers


def test_several_inputs_and_outputs(write_onnx, imported):
    signature = "(float[n,4,3,3] x, float[n,5] z) => (float[] y, float[] c, float[] t)"
    body = "c = Conv(x, w) f = Flatten(c) j = Concat<axis=1>(f, z) y = Gemm(j, fc) t = Transpose<perm=[0,3,1,2]>(c)"
    network = imported(write_onnx(body, signature=signature, fc=(41, 2), **CONSTANTS))
    assert [port.name for port in network.inputs + network.outputs] == ["x", "z", "y", "c", "t"]


def test_channels_last_moves_no_data(write_onnx, imported):
    signature = "(float[n,9,8,4] x, float[n,9,8,4] z) => (float[] y, float[] back)"
    body = """a = Add(x, z) m = Mul(a, s) t = Transpose<perm=[0,3,1,2]>(m) c = Conv(t, w3)
        back = Transpose<perm=[0,2,3,1]>(c) f = Flatten(back) y = MatMul(f, fc)"""
    network = imported(write_onnx(body, signature=signature, fc=(7 * 6 * 4, 3), **CONSTANTS))
    assert list(map(stages, network.layers)) == ["select add", "select", "conv", "conv"]
    assert [port.shape for port in network.inputs] == [(4, 9, 8)] * 2


@pytest.mark.parametrize("activations", ["QUInt8", "QInt16"])
def test_qdq(write_onnx, imported, activations):
    """ONNX Runtime rounds each tensor to the file's steps, and the importer only clamps it to their range."""
    body = f"c = Conv(x, w3, s) r = Relu(c) p = MaxPool<{HALF}>(r) f = Flatten(p) y = Gemm(f, fc)"
    path, samples = write_onnx(body, opset=21, fc=(36, 5), w3=(4, 4, 3, 3), s=(4,)), np.random.default_rng(0)

    class Samples(quantization.CalibrationDataReader):
        # Small, so that some values clamp.
        left = iter([{"x": samples.normal(0, 1.5, (4, 4, 9, 8)).astype(np.float32)}])

        def get_next(self):
            return next(self.left, None)

    qdq, kind = path.with_name("qdq.onnx"), quantization.QuantType[activations]
    quantization.quantize_static(path, qdq, Samples(), per_channel=True, activation_type=kind)
    network = imported(qdq, bound=0.02 if activations == "QUInt8" else 1e-4)
    assert list(map(stages, network.layers)) == ["select clip", "conv clip", "max clip", "conv clip"]


def random_node(pick, dims, x, y, constant):
    """The text of a node from x to y, which often rearranges axes, and the dims of y without the batch."""
    axis = pick.randrange(len(dims))
    size, at, kind = dims[axis], axis + 1, pick.randrange(15)

    def resized(length):
        return [*dims[:axis], length, *dims[axis + 1 :]]

    def broadcast():
        return constant(tuple(pick.choice([1, size]) for size in dims))

    if kind < 2:
        order = pick.sample(range(len(dims)), len(dims))
        return f"{y} = Transpose<perm={[0, *(n + 1 for n in order)]}>({x})", [dims[n] for n in order]
    if kind < 4:
        part = pick.choice([n for n in range(1, size + 1) if size % n == 0])
        merged = [*dims[:axis], math.prod(dims[axis : axis + 2]), *dims[axis + 2 :]]
        dims = pick.choice([merged, [*dims[:axis], part, size // part, *dims[axis + 1 :]]])
        return f"{y} = Reshape({x}, {constant([0, *dims])})", dims
    if kind == 4:
        places = pick.choice([pick.choices(range(size), k=4), list(range(size // 2, size))])
        return f"{y} = Gather<axis={at}>({x}, {constant(places)})", resized(len(places))
    if kind == 5:
        return f'{y} = Pad({x}, {constant([1, 1])}, "", {constant([at])})', resized(size + 2)
    if kind == 6:
        return f"{y}t = Tanh({x}) {y} = Concat<axis={at}>({x}, {y}t)", resized(2 * size)
    if kind == 7:
        return f"{y} = MatMul({x}, {constant((dims[-1], 6))})", [*dims[:-1], 6]
    if kind == 8:
        return f"{y} = {pick.choice(['Softmax', 'LogSoftmax'])}<axis={at}>({x})", dims
    if kind == 9:
        mean = f"{y}r = Reduce{pick.choice(['Mean', 'Max', 'Sum'])}({x}, {constant([at])})"
        return pick.choice([(f"{mean} {y} = Identity({y}r)", resized(1)), (f"{mean} {y} = Mul({y}r, {x})", dims)])
    if kind == 10:
        return f"{y} = {pick.choice(['Add', 'Mul', 'Sub'])}({broadcast()}, {x})", dims
    if kind == 11 and len(dims) > 1:
        order = [*range(len(dims) - 1), len(dims), len(dims) - 1]
        text = f"{y}t = Transpose<perm={order}>({x}) {y}p = MatMul({x}, {y}t) {y} = MatMul({y}p, {x})"
        return text, dims
    if kind == 12 and len(dims) in (2, 3):
        ones = [1] * (len(dims) - 1)
        weight = constant((4, dims[0], *(2 * n for n in ones)))
        return f"{y} = Conv<pads={ones + [0] * len(ones)}>({x}, {weight})", [4, *dims[1:]]
    if kind == 13 and len(dims) in (2, 3):
        settings = f'kernel_shape={[1] * (len(dims) - 2) + [3]}, auto_pad="SAME_UPPER"'
        return f"{y} = {pick.choice(['Max', 'Average'])}Pool<{settings}>({x})", dims
    return f"{y} = {pick.choice(['Relu', 'Sigmoid', 'Neg', 'HardSigmoid'])}({x})", dims


def random_chain(seed):
    pick, constants, body = random.Random(seed), {}, []

    def constant(value):
        constants[name := f"k{len(constants)}"] = value
        return name

    shape = dims = [pick.choice([1, 2, 3, 4, 6]) for _ in range(pick.randint(1, 3))]
    for x, y in zip("xabcde", "abcdey", strict=True):
        text, dims = random_node(pick, dims, x, y, constant)
        body.append(text)
    return " ".join(body), shape, constants


def test_random_chains_of_views(write_onnx, imported):
    refused, seeds = 0, range(300)
    for seed in seeds:
        body, shape, constants = random_chain(seed)
        try:
            imported(write_onnx(body, shape, **constants), bound=10 * BOUND)
        except InputError as error:
            assert "mixed the axes" in str(error), seed
            refused += 1
    assert refused < 0.05 * len(seeds)


class Exported(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleDict(parts)

    def forward(self, x):
        return self.function(x, **self.parts)


def export(tmp_path, module, shape, dynamo, batch_axis=None, **options):
    """With a dynamic batch, if its axis is given."""
    path = tmp_path / "net.onnx"
    if batch_axis is not None:
        axes = {batch_axis: "batch"}
        options |= {"dynamic_shapes": (axes,)} if dynamo else {"dynamic_axes": {"x": axes}}
    torch.onnx.export(
        module.eval(), (torch.randn(shape),), path, input_names=["x"], verbose=False, dynamo=dynamo, **options
    )
    return path


exporters = pytest.mark.parametrize("dynamo", [False, True], ids=["script", "dynamo"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("dynamo", "first", "opset"),
    [(False, True, 20), (False, False, 20), (True, True, 23), (True, False, 20)],
    ids=["script", "script, sequence first", "dynamo, with Attention", "dynamo, sequence first"],
)
def test_transformer_encoder(tmp_path, imported, dynamo, first, opset):
    batch_axis = None if first else 1
    layer = nn.TransformerEncoderLayer(16, 4, 24, activation="gelu", batch_first=first)
    encoder = nn.TransformerEncoder(layer, 1, enable_nested_tensor=False)
    path = export(tmp_path, encoder, (2, 6, 16) if first else (6, 2, 16), dynamo, batch_axis, opset_version=opset)
    network = imported(path, batch_axis=batch_axis or 0)
    assert ", ".join(map(stages, network.layers)) == (
        "conv spread, conv spread, product, softmax, conv spread, product, conv add, layernorm, "
        "conv curve, conv add, layernorm"
    )
    assert network.macs == 6 * (4 * 16 * 16 + 2 * 16 * 24 + 2 * 6 * 16)
    assert "linear1" in network.layers[8].name


@pytest.mark.filterwarnings("ignore")
def test_class_token_and_mask(tmp_path, imported):
    token, places = torch.randn(1, 1, 8), torch.randn(1, 7, 8)

    def vision(x, patches, attention):
        x = torch.cat([token.expand(x.shape[0], -1, -1), patches(x).flatten(2).transpose(1, 2)], 1) + places
        return attention(x, x, x, attn_mask=torch.full((7, 7), -math.inf).triu(1))[0][:, -1]

    module = Exported(vision, patches=nn.Conv2d(3, 8, 4, 4), attention=nn.MultiheadAttention(8, 2, batch_first=True))
    network = imported(export(tmp_path, module, (2, 3, 8, 12), dynamo=False, batch_axis=0))
    assert network.shapes[network.layers[1].name] == (8, 1, 7)


@pytest.mark.filterwarnings("ignore")
@exporters
def test_pytorch_poolings(tmp_path, imported, dynamo):
    def poolings(x, **parts):
        return [part(x[:, :, 0] if name.endswith("1") else x) for name, part in parts.items()]

    parts = {
        "mean1": nn.AdaptiveAvgPool1d(4),
        "max1": nn.AdaptiveMaxPool1d(1),
        "max2": nn.AdaptiveMaxPool2d((3, 4)),
        "power": nn.LPPool2d(2, 2),
        "padded": nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
        "norm1": nn.LocalResponseNorm(4, alpha=0.5),
    } | (
        {"uneven": nn.AdaptiveAvgPool2d((2, 3)), "growing": nn.Sequential(*map(nn.AdaptiveAvgPool2d, (1, 7)))}
        if dynamo
        else {}
    )
    imported(export(tmp_path, Exported(poolings, **parts), (2, 4, 9, 8), dynamo))


@pytest.mark.signoff
def test_example_networks(tmp_path, imported):
    subprocess.run([sys.executable, Path(__file__).parents[3] / "scripts/export_networks.py", tmp_path], check=True)
    networks = {path.stem: imported(path, 10 * BOUND, images=1) for path in tmp_path.glob("*.onnx")}
    for name in ("vgg16", "resnet18", "resnet50", "mobilenetv2", "mobilenetv3", "vit"):
        network = networks[name]
        coffee = Inputs([tmp_path / "photographs/coffee.png"], network.inputs)[:1]
        assert network.run(coffee)[network.outputs[0].tensor].argmax() == ESPRESSO, name
