import pytest
import torch
from torch.nn.functional import cosine_similarity

from cee_model.arithmetic import quantize
from cee_model.calibration import calibrate, to_integer
from cee_model.floating import FloatModel
from cee_model.training.qat import StraightThrough
from cee_model.training.ranges import stage_ranges


@pytest.mark.parametrize("gate", ["highway", "input", "glu"])
@pytest.mark.parametrize("loudness", [1, 100], ids=["in range", "saturating"])
def test_the_forward_pass_is_the_integer_model(gate, loudness):
    model, tokens = FloatModel(32, [1, 2, 5], gate, classes=4), torch.randn(16, 32)
    config = calibrate(model, [tokens])
    exact = to_integer(model, config).logits(quantize(loudness * tokens, config.data_frac).value)
    assert torch.equal(StraightThrough(model, config)(loudness * tokens) * 2**config.data_frac, exact)


def test_the_gradients_are_the_float_models():
    model, tokens = FloatModel(32, [1, 2, 5], "highway", classes=4), torch.randn(16, 32)
    smooth, rounded = (
        torch.autograd.grad(network(tokens).square().sum(), list(model.parameters()))
        for network in (model, StraightThrough(model, calibrate(model, [tokens])))
    )
    for ours, theirs in zip(rounded, smooth, strict=True):
        assert cosine_similarity(ours.flatten(), theirs.flatten(), dim=0) > 0.99


@torch.no_grad()
def test_ranges_count_what_saturates_and_what_changes(config):
    model = FloatModel(config.length, config.dilations, config.gate, config.classes)
    model.conv_weight[:] = torch.tensor([[0, 1, 0], [0, 1.5, 0]])
    tokens = torch.zeros(4, 8)
    tokens[0, 0], tokens[3, :3] = 500, -1
    stages = stage_ranges(to_integer(model, config), tokens.split(3), config.classes)
    assert [stage.stage for stage in stages] == ["input", "layer 0", "layer 1", "logits"]
    assert stages[0][1:] == (-1, 32767 / 256, 100 / 32, None)
    assert [(stage.saturated, stage.changed) for stage in stages[1:3]] == [(0, 0), (100 / 32, 300 / 32)]
