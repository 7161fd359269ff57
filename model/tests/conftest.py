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


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a random BERT, 12 wide, that sees 14 characters at once."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"甲乙丙丁公司收购质押了股份。ab12", "ab", "12"]
    sizes = {"hidden_size": 12, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(words), max_position_embeddings=16, initializer_range=0.2, **sizes)
    folder = tmp_path_factory.mktemp("bert")
    BertForMaskedLM(config).save_pretrained(folder)
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    return folder
