from dataclasses import fields, is_dataclass

import numpy as np
import pytest
import torch

from cee_model.cnn.fidelity import measure
from cee_model.cnn.graph import Product
from cee_model.cnn.importer import load_onnx
from cee_model.cnn.network import MAX_ALIGN, MAX_BIAS, MAX_SCALE, MAX_SHIFT
from cee_model.cnn.quantize import calibrate, measure_peaks, outline, quantize, quantized
from cee_model.errors import InputError

EYE = np.eye(4, dtype=np.float32).reshape(4, 4, 1, 1)
ONES = np.ones(4, np.float32)
CONV = "y = Conv(x, w, b)"


@pytest.fixture
def images():
    return torch.randn(2, 4, 9, 8)


@pytest.mark.parametrize(
    ("body", "constants", "size"),
    [
        (CONV, {"w": EYE * np.float32([1, 0, 1, 1]).reshape(4, 1, 1), "b": 0 * ONES}, 1),
        (CONV, {"w": 0 * EYE, "b": 0 * ONES}, 1),
        (CONV, {"w": EYE, "b": ONES}, 0),
        (CONV, {"w": 1e-9 * EYE, "b": ONES}, 1),
        (CONV, {"w": EYE, "b": ONES}, 1e12),
        (CONV, {"w": EYE, "b": 0 * ONES}, 1e-12),
        (
            "c = Conv(x, w, b) y = Relu(c)",
            {"w": 1e4 * EYE[[0, 1, 2, 2]] * (EYE[:1] > 0), "b": np.float32([-1e9, 1, 1, 1])},
            1,
        ),
        ("c = Conv(x, w) t = Conv(x, v) y = Add(c, t)", {"w": EYE, "v": 1e-12 * EYE}, 1),
        ("c = Conv(x, w) n = Conv(x, v, b) a = Add(c, n) y = Relu(a)", {"w": EYE, "v": 0 * EYE, "b": -1e6 * ONES}, 1),
        ("y = BatchNormalization(x, s, b, b, b)", {"s": np.float32([0, 1e-12, -1, 1]), "b": ONES}, 1),
        ("s = Sigmoid(x) y = Mul(x, s)", {}, 1e6),
        ("y = Mul(x, x)", {}, 1e-12),
        ("y = LayerNormalization(x, s, b)", {"s": np.ones(8, np.float32), "b": (8,)}, 1e-6),
        ("y = LayerNormalization(x, s)", {"s": np.ones(8, np.float32)}, 1e-3),
    ],
    ids=[
        "zero channel",
        "zero layer",
        "zero input",
        "bias only",
        "huge",
        "tiny",
        "scale limit",
        "fine addend",
        "coarse addend",
        "zero gain",
        "huge gate",
        "tiny product",
        "below epsilon",
        "near epsilon",
    ],
)
def test_extreme_ranges_fit_the_formats(write_onnx, runtime, run_quantized, images, body, constants, size):
    path, images = write_onnx(body, **constants), size * images
    floating, expected = load_onnx(path), runtime(path, images)
    given = [floating.inputs[0].to_engine(images)]
    network = quantize(floating, given)
    for layer in network.layers:
        assert layer.scale.abs().max() <= MAX_SCALE and layer.bias.abs().max() <= MAX_BIAS
        assert 0 <= layer.shift.min() <= layer.shift.max() <= MAX_SHIFT and 0 <= layer.align <= MAX_ALIGN
        assert not layer.lines or layer.lines.slope.abs().max() <= MAX_SCALE
    assert (run_quantized(network, given) - expected).abs().max() <= 0.01 * expected.abs().max()


@pytest.mark.parametrize(
    "body", ["y = Relu(x)", "y = MaxPool<kernel_shape=[2,2]>(x)", "c = Conv(x, w) y = Concat<axis=1>(x, c)"]
)
def test_a_copy_is_exact(write_onnx, run_integer, run_quantized, run_float, images, body):
    floating = load_onnx(write_onnx(body, **({"w": 100 * EYE} if "Conv" in body else {})))
    network, source = quantize(floating, [images - 2]), floating.inputs[0].tensor
    [exact] = run_float(floating, [network.decode(source, run_integer(network, [images - 2])[source])])
    assert torch.equal(run_quantized(network, [images - 2])[:, :4], exact[:, :4])


def test_each_channel_fills_int8_and_its_scale(write_onnx, images):
    path = write_onnx("y = Conv(x, w)", w=EYE * np.float32([1, -0.3, 0.1, 0.02]))
    [layer] = quantize(load_onnx(path), [images]).layers
    assert layer.core.weight.flatten(1).abs().amax(1).tolist() == [127] * 4
    assert (layer.scale >= MAX_SCALE // 2).all()


def test_inputs_have_headroom(write_onnx, runtime, run_quantized, images):
    path = write_onnx("y = GlobalAveragePool(x)")
    actual = run_quantized(quantize(load_onnx(path), [images]), [2 * images])
    assert (actual - runtime(path, 2 * images)).abs().max() < 0.001


def test_the_bias_makes_up_for_the_rounding_of_the_weights(write_onnx, images):
    floating, images = load_onnx(write_onnx(CONV, w=(6, 4, 3, 3), b=np.float32([3] * 6))), [4 + images / 10]
    both = quantize(floating, images), quantized(floating, measure_peaks(floating, images))
    corrected, plain = (measure(floating, network, images).errors.max() for network in both)
    assert corrected < plain / 10


def test_a_blank_input_gets_no_bias_from_that(write_onnx, run_quantized, images):
    network = quantize(load_onnx(write_onnx("y = Conv(x, w)", w=(6, 4, 3, 3))), [4 + images])
    assert not run_quantized(network, [0 * images]).any()


def test_a_depthwise_kernel_keeps_its_sum(write_onnx, images):
    weight = np.random.default_rng(0).normal(size=(64, 1, 5, 5)).astype(np.float32)
    [layer] = quantize(load_onnx(write_onnx("y = Conv<group=4>(x, w)", w=weight)), [images]).layers
    exact = torch.tensor(127 * weight / np.abs(weight).max((1, 2, 3), keepdims=True))
    assert (layer.core.weight - exact).sum((1, 2, 3)).abs().max() <= 0.5


@pytest.fixture
def attention(write_onnx):
    """A transformer's layer with two heads, over this many tokens."""
    body = """
        a = MatMul(x, wq) b = Reshape(a, apart) q = Transpose<perm=[0,2,1,3]>(b)
        c = MatMul(x, wk) d = Reshape(c, apart) k = Transpose<perm=[0,2,3,1]>(d)
        e = MatMul(x, wv) f = Reshape(e, apart) v = Transpose<perm=[0,2,1,3]>(f)
        s = MatMul(q, k) p = Softmax(s) g = MatMul(p, v) h = Transpose<perm=[0,2,1,3]>(g) i = Reshape(h, joined)
        j = MatMul(i, wo) r = Add(j, x) m = LayerNormalization(r, gain) t = MatMul(m, wo) y = Tanh(t)"""
    wq, wk, wv, wo = np.random.default_rng(0).normal(0, 0.3, (4, 8, 8)).astype(np.float32)
    sizes = np.float32([1, 4, 2, 3, 40, 10, 20, 30])  # of the keys' channels, which the queries undo
    constants = {"wq": wq / sizes, "wk": wk * sizes, "wv": wv, "wo": wo, "gain": np.ones(8, np.float32)}
    return lambda tokens: load_onnx(write_onnx(body, (tokens, 8), apart=[0, 0, 2, 4], joined=[0, 0, 8], **constants))


def tokens_for(network):
    return [torch.randn(4, *network.inputs[0].shape)]


def test_keys_and_values_fill_int8_in_each_channel_and_head(attention, run_integer):
    floating = attention(12)
    given = tokens_for(floating)
    network = quantize(floating, given)
    others = {layer.core.other for layer in network.layers if isinstance(layer.core, Product)}
    calm, wild = (run_integer(network, [size * given[0]]) for size in (1, 2))
    assert (len(others), len(network.layers)) == (2, len(floating.layers))
    for name in others:
        assert calm[name].abs().amax((0, 3)).median() == pytest.approx(127 / 1.25, abs=1)
        assert (wild[name].min(), wild[name].max()) == (-127, 127)
    assert measure(floating, network, given).errors.max() < 0.03


def test_peaks_serve_any_length(attention):
    short, long = (measure_peaks(each, tokens_for(each)) for each in (attention(3), attention(16)))
    assert {name: peak.shape for name, peak in short.items()} == {name: peak.shape for name, peak in long.items()}
    floating, peaks = attention(7), {name: short[name].maximum(long[name]) for name in short}
    assert measure(floating, quantized(floating, peaks), tokens_for(floating)).errors.max() < 0.05


def test_a_format_can_be_fixed(write_onnx, images):
    floating = load_onnx(write_onnx("c = Conv(x, w) y = Add(c, x)", w=(4, 4, 1, 1)))
    peaks, output = measure_peaks(floating, [images]), floating.outputs[0].tensor
    network = quantized(floating, peaks, {output: 3})
    assert network.fracs[output].unique().tolist() == [3]
    assert 0.01 < measure(floating, network, [images]).errors.max() < 0.06
    with pytest.raises(InputError, match="no room for its 40 fraction bits"):
        quantized(floating, peaks, {output: 40})


def sizes_in(part):
    """Each tensor's shape and type, wherever it lies in a network."""
    if isinstance(part, torch.Tensor):
        return part.shape, part.dtype
    if is_dataclass(part):
        part = {field.name: getattr(part, field.name) for field in fields(part) if field.name != "fracs"}
    if isinstance(part, dict):
        return {key: sizes_in(value) for key, value in part.items()}
    return list(map(sizes_in, part)) if isinstance(part, tuple) else None


def test_an_outline_has_the_sizes_of_the_real_network(write_onnx, attention):
    body = "t = ConvTranspose<strides=[2,2]>(x, w) p = PRelu(t, s) a = Add(p, c) y = Mul(a, a)"
    others = write_onnx(body, w=(4, 3, 2, 2), s=(3, 1, 1), c=(3, 18, 16))
    gram = write_onnx("t = Transpose<perm=[0,2,1]>(x) y = MatMul(x, t)", shape=(3, 4))
    for floating in (attention(5), load_onnx(others), load_onnx(gram)):
        assert sizes_in(outline(floating)) == sizes_in(quantize(floating, tokens_for(floating)))


SIZES = np.float32([2e4, 0.02, 12, 0.3])
MIX = np.random.default_rng(1).normal(size=(4, 4, 1, 1)).astype(np.float32)
FROM_SIZES, TO_SIZES = MIX / SIZES.reshape(4, 1, 1), MIX * SIZES.reshape(4, 1, 1, 1)
NORM = {"s": ONES, "b": 0 * ONES, "m": 2 * SIZES, "v": SIZES**2}


@pytest.mark.parametrize(
    ("body", "constants", "sizes"),
    [
        ("n = BatchNormalization(x, s, b, m, v) y = Conv(n, w)", {**NORM, "w": MIX}, SIZES),
        ("y = Conv(x, w)", {"w": FROM_SIZES}, SIZES),
        ("y = Conv<group=2>(x, w)", {"w": FROM_SIZES[:2].reshape(2, 2, 2)[[0, 1], [0, 1], :, None, None]}, SIZES),
        ("c = Conv(x, v) r = Relu(c) y = Conv(r, w)", {"v": TO_SIZES, "w": FROM_SIZES}, ONES),
        ("c = Conv(x, v) r = LeakyRelu(c) y = Conv(r, w)", {"v": TO_SIZES, "w": FROM_SIZES}, ONES),
        (
            "c = Conv(x, v) d = Conv(x, v) r = Relu(d) a = Add(r, c) y = Conv(a, w)",
            {"v": TO_SIZES, "w": FROM_SIZES},
            ONES,
        ),
        ("c = Conv(x, v) r = Relu(c) a = Add(r, c) y = Conv(a, w)", {"v": TO_SIZES, "w": FROM_SIZES}, ONES),
        ("c = Conv(x, w) s = Sigmoid(c) g = Mul(x, s) y = Conv(g, w)", {"w": FROM_SIZES}, SIZES),
        ("y = Conv(x, v)", {"v": TO_SIZES}, ONES),
        ("p = MaxPool<kernel_shape=[2,2]>(x) y = Conv(p, w)", {"w": FROM_SIZES}, SIZES),
        (
            "c = Conv(x, w) j = Concat<axis=1>(c, x) y = Conv(j, u)",
            {"w": FROM_SIZES, "u": np.hstack([MIX, FROM_SIZES])},
            SIZES,
        ),
    ],
    ids=[
        "batch norm",
        "first weights",
        "groups",
        "hidden",
        "leaky",
        "branches",
        "residual",
        "gate",
        "outputs",
        "pool",
        "concat",
    ],
)
def test_channels_of_very_different_sizes_all_survive(write_onnx, runtime, run_quantized, body, constants, sizes):
    path = write_onnx(body, **constants)
    calibration, images = (torch.randn(2, 4, 4, 9, 8) + 1) * torch.tensor(sizes).view(4, 1, 1)
    expected = runtime(path, images)
    wrong = run_quantized(quantize(load_onnx(path), [calibration]), [images]) - expected
    assert (wrong.square().sum((0, 2, 3)) / expected.square().sum((0, 2, 3))).sqrt().max() < 0.03


@pytest.mark.parametrize(
    ("curve", "layers"), [("HardSwish", 4), ("Gelu", 4), ("Mish", 4), ("LeakyRelu", 2), ("Softplus", 2)]
)
def test_a_small_channel_survives_a_curve(write_onnx, runtime, run_quantized, images, curve, layers):
    """As in MobileNetV3's first layer. A curve that does not pass through zero has no small channels."""
    sizes = np.float32([30, 1e-3, 1, 1e-2]).reshape(4, 1, 1, 1)
    path = write_onnx(f"c = Conv(x, v) t = {curve}(c) y = Conv<group=4>(t, d)", opset=20, v=MIX * sizes, d=1 / sizes)
    network, expected = quantize(load_onnx(path), [images]), runtime(path, images)
    wrong = run_quantized(network, [images]) - expected
    assert len(network.layers) == layers
    assert wrong[:, 1].norm() < 0.02 * expected[:, 1].norm()


def test_a_bounded_curve_stays_whole(write_onnx):
    """Its argument needs no room where it is flat, and a factor of a product would."""
    sizes = np.float32([30, 1e-3, 1, 1e-2]).reshape(4, 1, 1, 1)
    path = write_onnx("c = Conv(x, v) t = Tanh(c) y = Conv<group=4>(t, d)", v=MIX * sizes, d=1 / sizes)
    assert len(load_onnx(path).layers) == 2


def test_a_depthwise_layer_reads_a_small_channel_finely(write_onnx, images):
    """Even if the channel of its result is as small, and shares a format."""
    sizes = np.float32([1, 1e-3, 1, 1]).reshape(4, 1, 1, 1)
    path = write_onnx(
        "c = Conv(x, v) e = Conv<group=4>(c, d) y = Softplus(e)", v=EYE * sizes, d=ONES[:, None, None, None]
    )
    large, small, *_ = quantize(load_onnx(path), [images]).fracs["c"].flatten()
    assert small >= large + 8


def test_a_channel_that_calibration_hardly_excites_keeps_its_range(write_onnx):
    body = "c = Conv<group=4>(x, d) r = Relu(c) y = Conv(r, w)"
    network, images = load_onnx(write_onnx(body, shape=(4, 1, 1), d=(4, 1, 1, 1), w=(50, 4, 1, 1))), torch.ones(1, 4)
    images[0, 1:] = 1e-4
    assert measure(network, quantize(network, [images]), [images + 0.3]).saturated[0, :2].tolist() == [0, 0]


def test_an_output_that_cancels_in_calibration_keeps_its_range(write_onnx):
    floating = load_onnx(write_onnx("y = Gemm(x, w)", shape=(2,), w=np.float32([[1, 1], [1, -1]])))
    network = quantize(floating, [torch.tensor([[1, 0.9999]])])
    assert not measure(floating, network, [torch.tensor([[1, -1.0]])]).saturated.any()


@pytest.mark.parametrize(
    "body",
    [
        "n = LRN<size=3, alpha=0.1>(x) y = Conv(n, w)",
        "c = Conv(x, w) y = Add(c, x)",
        "t = Tanh(x) y = Conv(t, w)",
        "low = Constant<value_float=-0.15>() c = Clip(x, low) y = Conv(c, w)",
        "s = Softmax<axis=1>(x) c = Conv(x, w) y = Mul(s, c)",
    ],
)
def test_channels_share_a_format_where_the_engine_needs_that(write_onnx, images, body):
    sizes = np.float32([1, 0.1, 1, 0.1]).reshape(4, 1, 1)
    network, images = load_onnx(write_onnx(body, w=MIX / sizes)), [images * torch.tensor(sizes)]
    assert measure(network, quantize(network, images), images).errors.max() < 0.04


@pytest.mark.parametrize("body", ["y = Conv(x, w)", "s = Sigmoid(x) g = Mul(x, s) y = Conv(g, w)"])
def test_an_outlier_cannot_ruin_the_calibration(write_onnx, body):
    network, images = load_onnx(write_onnx(body, w=MIX)), torch.randn(5, 4, 9, 8)
    images[3, 0, 0, 0] = 9999999
    calibrated = calibrate(network, [images])
    errors = measure(network, calibrated.network, [images]).errors
    assert calibrated.outliers == [3]
    assert errors[[0, 1, 2, 4]].max() < 0.02 < 0.9 < errors[3]


def test_a_large_input_that_does_no_harm_stays_in_the_calibration(write_onnx):
    """Such as the one loud recording among near silent ones."""
    network = load_onnx(write_onnx(CONV, w=MIX, b=ONES))
    images = [torch.randn(5, 4, 9, 8) * torch.tensor([1e-6, 1e-6, 1, 1e-6, 1e-6]).view(5, 1, 1, 1)]
    calibrated = calibrate(network, images)
    assert not calibrated.outliers
    assert measure(network, calibrated.network, images).errors.max() < 0.01


@pytest.mark.parametrize(
    ("body", "constants", "size", "rule"),
    [
        ("y = PRelu(x, s)", {"s": np.float32([1, 2, 3, 40]).reshape(4, 1, 1)}, 1, "slope must be below 32"),
        ("y = Conv(x, w)", {"w": 1e30 * EYE}, 1e30, "layer y: its output overflows"),
        ("y = Relu(x)", {}, np.nan, "finite values"),
    ],
)
def test_refusal(write_onnx, images, body, constants, size, rule):
    with pytest.raises(InputError, match=rule):
        quantize(load_onnx(write_onnx(body, **constants)), [size * images])
