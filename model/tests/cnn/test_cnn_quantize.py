import numpy as np
import pytest
import torch

from cee_model.cnn.fidelity import measure
from cee_model.cnn.floating import FloatLrn
from cee_model.cnn.integer import lrn_segment
from cee_model.cnn.lrn_table import lrn_table
from cee_model.cnn.network import LRN_FRAC, MAX_OPERAND_SHIFT, SCALE_FRAC
from cee_model.cnn.onnx_import import load_onnx
from cee_model.cnn.quantize import calibrate, quantize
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
    ],
)
def test_extreme_ranges_fit_the_formats(write_onnx, run_integer, images, body, constants, size):
    network, images = load_onnx(write_onnx(body, **constants)), size * images
    quantized, expected = quantize(network, images), network.run(images)[-1]
    for layer in quantized.layers:
        assert 1 <= layer.core.scale.min() <= layer.core.scale.max() < 2**24
        assert not layer.operand or 0 <= layer.operand.shift <= MAX_OPERAND_SHIFT
    actual = quantized.decode(run_integer(quantized, images)[-1])
    assert (actual - expected).abs().max() <= 0.01 * expected.abs().max()


def test_a_copy_is_exact(write_onnx, run_integer, images):
    network = quantize(load_onnx(write_onnx("y = Relu(x)")), images - 2)
    x, y = run_integer(network, images - 2)
    core, shift = network.layers[0].core, int((network.layers[0].frac - network.frac).unique())
    assert (core.weight.flatten() * core.scale.long() == 1 << SCALE_FRAC + shift).all()
    assert torch.equal(y, x.clamp(min=0) << shift)


def test_each_channel_fills_int8(write_onnx, images):
    path = write_onnx("y = Conv(x, w)", w=EYE * np.float32([1, -0.3, 0.1, 0.02]))
    assert quantize(load_onnx(path), images).layers[0].core.weight.flatten(1).abs().amax(1).tolist() == [127] * 4


def test_inputs_have_headroom_before_pooling(write_onnx, run_integer, images):
    network = load_onnx(write_onnx("y = GlobalAveragePool(x)"))
    quantized = quantize(network, images)
    actual = quantized.decode(run_integer(quantized, 2 * images)[-1])
    assert (actual - network.run(2 * images)[-1]).abs().max() < 0.001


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
        ("c = Conv(x, v) r = Relu(c) a = Add(r, c) y = Conv(a, w)", {"v": TO_SIZES, "w": FROM_SIZES}, ONES),
        ("c = Conv(x, w) s = Sigmoid(c) g = Mul(x, s) y = Conv(g, w)", {"w": FROM_SIZES}, SIZES),
        ("y = Conv(x, v)", {"v": TO_SIZES}, ONES),
    ],
    ids=["batch norm", "first weights", "groups", "hidden", "residual", "gate", "outputs"],
)
def test_channels_of_very_different_sizes_all_survive(write_onnx, run_integer, body, constants, sizes):
    network = load_onnx(write_onnx(body, **constants))
    calibration, images = (torch.randn(2, 4, 4, 9, 8) + 1) * torch.tensor(sizes).view(4, 1, 1)
    quantized, expected = quantize(network, calibration), network.run(images)[-1]
    wrong = quantized.decode(run_integer(quantized, images)[-1]) - expected
    assert (wrong.square().sum((0, 2, 3)) / expected.square().sum((0, 2, 3))).sqrt().max() < 0.03


def test_a_channel_that_calibration_hardly_excites_keeps_its_range(write_onnx):
    body = "c = Conv<group=4>(x, d) r = Relu(c) y = Conv(r, w)"
    network, images = load_onnx(write_onnx(body, shape=(4, 1, 1), d=(4, 1, 1, 1), w=(50, 4, 1, 1))), torch.ones(1, 4)
    images[0, 1:] = 1e-4
    assert measure(network, quantize(network, images), images + 0.3).saturated[0, :2].tolist() == [0, 0]


def test_an_output_that_cancels_in_calibration_keeps_its_range(write_onnx):
    network = load_onnx(write_onnx("y = Gemm(x, w)", shape=(2,), w=np.float32([[1, 1], [1, -1]])))
    quantized = quantize(network, torch.tensor([[1, 0.9999]]))
    assert not measure(network, quantized, torch.tensor([[1, -1.0]])).saturated.any()


@pytest.mark.parametrize("body", ["n = LRN<size=3, alpha=0.1>(x) y = Conv(n, w)", "c = Conv(x, w) y = Add(c, x)"])
def test_channels_share_a_format_where_the_engine_needs_that(write_onnx, images, body):
    sizes = np.float32([1, 0.1, 1, 0.1]).reshape(4, 1, 1)
    network, images = load_onnx(write_onnx(body, w=MIX / sizes)), images * torch.tensor(sizes)
    assert measure(network, quantize(network, images), images).errors.max() < 0.04


@pytest.mark.parametrize("body", ["y = Conv(x, w)", "s = Sigmoid(x) g = Mul(x, s) y = Conv(g, w)"])
def test_an_outlier_cannot_ruin_the_calibration(write_onnx, body):
    network, images = load_onnx(write_onnx(body, w=MIX)), torch.randn(5, 4, 9, 8)
    images[3, 0, 0, 0] = 9999999
    calibrated = calibrate(network, images)
    errors = measure(network, calibrated.network, images).errors
    assert calibrated.outliers == [3]
    assert errors[[0, 1, 2, 4]].max() < 0.02 < 0.9 < errors[3]


def test_a_large_input_that_does_no_harm_stays_in_the_calibration(write_onnx):
    """Such as the one loud recording among near silent ones."""
    network = load_onnx(write_onnx(CONV, w=MIX, b=ONES))
    images = torch.randn(5, 4, 9, 8) * torch.tensor([1e-6, 1e-6, 1, 1e-6, 1e-6]).view(5, 1, 1, 1)
    calibrated = calibrate(network, images)
    assert not calibrated.outliers
    assert measure(network, calibrated.network, images).errors.max() < 0.01


@pytest.mark.parametrize(
    ("lrn", "frac", "bound"),
    [
        (FloatLrn(5, 1e-4, 0.75, 1), 4, 0.002),
        (FloatLrn(5, 5e-4, 0.75, 2), 11, 0.002),
        (FloatLrn(3, 1, 1, 1), 12, 0.004),
        (FloatLrn(1, 1e-3, 0.5, 1), 0, 0.002),
    ],
)
def test_lrn_table_is_within_its_bound(lrn, frac, bound):
    spread = 2 ** torch.linspace(0, 30, 500_000, dtype=torch.float64) * lrn.size
    energy = torch.cat([torch.arange(2**16), spread.long()])
    (table, claimed), (segment, fraction) = lrn_table(lrn, frac, frac), lrn_segment(energy)
    factor = (table.base[segment] - (table.drop[segment] * fraction >> 8)) / 2**LRN_FRAC
    errors = factor / lrn.factor(energy.double() / 4**frac) - 1
    assert 0.95 * claimed < errors.abs().max() <= claimed + 1e-9 < bound
    assert ((table.drop >= 0) & (table.drop <= table.base) & (table.base < 2**24)).all()


@pytest.mark.parametrize(
    ("body", "constants", "size", "rule"),
    [
        ("y = LRN<size=5, alpha=1.0, beta=3.0>(x)", {}, 1, "layer y: the LRN table must be within 0.4%"),
        ("s = Sigmoid(x) y = Mul(x, s)", {}, 1e6, "layer y: the gate's input is too large"),
        ("y = Conv(x, w)", {"w": 1e30 * EYE}, 1e30, "layer y: its output overflows"),
        ("y = Relu(x)", {}, np.nan, "finite values"),
    ],
)
def test_refusal(write_onnx, images, body, constants, size, rule):
    with pytest.raises(InputError, match=rule):
        quantize(load_onnx(write_onnx(body, **constants)), size * images)
