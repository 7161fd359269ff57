import pytest
import torch
from torch.testing import assert_close

from cee_model.arithmetic import quantize
from cee_model.calibration import calibrate, to_integer
from cee_model.errors import InputError
from cee_model.floating import FloatModel


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def one_layer(taps, gate="highway", fc_weight=0.01):
    model = FloatModel(1, [1], gate, classes=1)
    model.conv_weight[0] = torch.tensor(taps)
    model.classifier.weight.fill_(fc_weight)
    return model


@pytest.mark.parametrize("gate", ["highway", "input", "glu"])
def test_every_integer_layer_follows_the_float_one(gate):
    model = FloatModel(64, [1, 2, 5], gate, classes=6)
    model.conv_weight += 0.2 * torch.randn(3, 3)
    model.conv_bias += 0.3 * torch.randn(3)
    tokens = 0.5 * torch.randn(16, 64)
    config = calibrate(model, tokens.split(4))
    scale = 2**config.data_frac

    exact = model.trace(tokens)
    trace = to_integer(model, config).trace(quantize(tokens, config.data_frac).value)
    assert not trace.saturated.any()
    for actual, expected in zip(trace.layers, exact.layers, strict=True):
        assert_close(actual.conv / scale, expected.conv, atol=0.06, rtol=0)
        assert_close(actual.sigmoid / 256, expected.sigmoid, atol=0.02, rtol=0)
        assert_close(actual.y / scale, expected.y, atol=0.06, rtol=0)
    assert_close(trace.logits / scale, exact.logits, atol=0.03, rtol=0)


@pytest.mark.parametrize(("peak", "data_frac"), [(0.0, 12), (6.0, 12), (7.0, 11), (-100.0, 8), (1e4, 6)])
def test_the_data_format_is_the_finest_with_headroom(peak, data_frac):
    batches = [torch.zeros(1, 1), torch.tensor([[peak]]), torch.zeros(1, 1)]
    assert calibrate(one_layer([0, 1, 0]), batches).data_frac == data_frac


@pytest.mark.parametrize(
    ("taps", "gate", "fc_weight"),
    [([0, -20, 0], "highway", 0.01), ([0, 10, 0], "glu", 0.01), ([0, 1, 0], "highway", 20)],
    ids=["convolution", "layer output", "logit"],
)
def test_the_data_format_holds_every_stage(taps, gate, fc_weight):
    """An input of 5 leaves 12 fraction bits. In each case one stage alone grows, and leaves 8."""
    assert calibrate(one_layer(taps, gate, fc_weight), [torch.tensor([[5.0]])]).data_frac == 8


@pytest.mark.parametrize(
    ("weight", "weight_frac", "fc_frac", "tap"),
    [(0.001, 7, 15, 0), (0.25, 7, 8, 32), (127 / 128, 7, 7, 127), (1.0, 6, 6, 64), (500.0, 0, 0, 127)],
)
def test_weight_formats_are_the_finest_that_fit(weight, weight_frac, fc_frac, tap):
    model = one_layer([0, weight, 0], fc_weight=weight)
    config = calibrate(model, [torch.zeros(1, 1)])
    assert (config.weight_frac, config.fc_frac) == (weight_frac, fc_frac)
    assert to_integer(model, config).conv_weight.tolist() == [[0, tap, 0]]


def test_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        calibrate(one_layer([0, 1, 0]), [torch.tensor([[torch.nan]])])
