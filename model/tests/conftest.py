import pytest
import torch

from cee_model.config import Config
from cee_model.integer import IntegerModel


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def config():
    return Config(length=8, dilations=(1, 2), gate="highway", data_frac=8, weight_frac=6, fc_frac=7, classes=4)


@pytest.fixture
def model(config):
    return IntegerModel(
        config,
        conv_weight=torch.randint(-128, 128, (config.layers, 3), dtype=torch.int8),
        conv_bias=torch.randint(-999, 999, (config.layers,), dtype=torch.int16),
        fc_weight=torch.randint(-128, 128, (config.classes, config.length), dtype=torch.int8),
        fc_bias=torch.randint(-999, 999, (config.classes,), dtype=torch.int16),
    )
