from dataclasses import replace
from functools import partial

import pytest
import torch
import transformers

from cee_model.errors import InputError
from cee_model.text import load_text_model, save_text_model

TEXTS = ["甲公司收购了乙。", "丙质押了股份。 丁", "乙公司收购了丙公司" * 4, "a1😀", "质押"]


@pytest.fixture
def reader(model, random_reader):
    return partial(random_reader, model)


def calibrated(reader):
    return replace(reader, encoder_peaks=reader.measure_encoder(TEXTS))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"num_attention_heads": 1, "hidden_act": "relu"},
        {"kind": "Electra", "embedding_size": 10, "hidden_act": "gelu_new"},
        {"kind": "Ernie", "use_task_id": True},
    ],
    ids=["bert", "one head", "electra", "ernie"],
)
def test_its_tokens_are_the_float_encoders(reader, settings):
    model = calibrated(reader(**settings))
    found, wanted = model.integer_encoder.tokens(TEXTS), model.tokens(model.encode(TEXTS)).float()
    read = torch.tensor([character != " " for character in "".join(TEXTS)])
    assert found.dtype == torch.int16 and not found[~read].any()
    spread = (wanted[read] - wanted[read].mean(0)).norm()
    assert (found - wanted)[read].norm() < 0.05 * spread


def test_no_sentence_affects_another(reader):
    encoder = calibrated(reader()).integer_encoder
    assert len(encoder.groups(TEXTS)) == 1
    assert torch.equal(encoder.tokens(TEXTS), torch.cat([encoder.tokens([text]) for text in TEXTS]))


def test_sentences_of_like_length_share_a_batch_until_it_is_full(reader):
    encoder = calibrated(reader(max_position_embeddings=128)).integer_encoder
    groups = encoder.groups(["甲" * length for length in (3, 100, 100, 60, 100, 19, 100, 100, 99)])
    assert [[len(piece.text) for piece in group] for group in groups] == [[100] * 5, [99], [60], [19, 3]]


def test_the_folder_keeps_the_formats(reader, tmp_path):
    model = calibrated(reader())
    save_text_model(model, tmp_path / "model")
    loaded = load_text_model(tmp_path / "model")
    assert torch.equal(loaded.integer_encoder.tokens(TEXTS), model.integer_encoder.tokens(TEXTS))


def test_missing_or_foreign_formats_are_refused(reader):
    model = reader()
    peaks = model.measure_encoder(TEXTS)
    key = peaks["block1.key"]
    for wrong in ({}, {"words": peaks["words"]}, peaks | {"block1.key": key.T}, peaks | {"block1.key": -key}):
        with pytest.raises(InputError, match="cee quantize DIR --out DIR --calibrate FILE"):
            replace(model, encoder_peaks=wrong).all_integer_logits(TEXTS)
    with pytest.raises(InputError, match="no sentence"):
        model.measure_encoder(["", " 。"])


def test_an_encoder_that_the_engine_cannot_run_is_refused(reader, monkeypatch):
    with pytest.raises(InputError, match="activation has weights"):
        reader(hidden_act="prelu").measure_encoder(TEXTS)
    without_residual = lambda self, y, x: self.LayerNorm(self.dense(y))  # noqa: E731
    monkeypatch.setattr(transformers.models.bert.modeling_bert.BertOutput, "forward", without_residual)
    with pytest.raises(InputError, match="something other than BERT's layers"):
        reader().measure_encoder(TEXTS)
