import logging
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import AutoModel

from cee_model.errors import InputError
from cee_model.text.adapter import Adapter
from cee_model.text.encoder import Encoder
from cee_model.text.windows import windows


@pytest.fixture(scope="module")
def encoder(tiny_bert):
    return Encoder(str(tiny_bert))


def plain_bert(encoder, words):
    ids = encoder.tokenizer.convert_tokens_to_ids(["[CLS]", *words, "[SEP]"])
    return AutoModel.from_pretrained(encoder.name)(torch.tensor([ids])).last_hidden_state[0, 1:-1]


@pytest.mark.parametrize("odd", [" ", "\t", "\0", "\ufffd", "😀", "𠀀", "“", "İ", "購", "…"])
def test_an_unknown_character_keeps_its_slot(encoder, odd):
    assert_close(encoder.encode([f"甲{odd}乙"])[0], plain_bert(encoder, ["甲", "[UNK]", "乙"]))


def test_letters_and_digits_are_lower_cased_and_not_merged(encoder):
    assert_close(encoder.encode(["AＢ1２"])[0], plain_bert(encoder, ["a", "b", "1", "2"]))


@pytest.mark.parametrize("size", [1, 2, 7, 14])
def test_windows_keep_each_character_once_and_with_context(size):
    for length in range(1, 60):
        kept = []
        for window in windows(length, size):
            seen = range(length)[window.seen]
            assert len(seen) == min(size, length)
            for offset in seen[window.kept]:
                assert offset - seen[0] >= min(size // 4, offset)
                assert seen[-1] - offset >= min(size // 4, length - 1 - offset)
                kept.append(offset)
        assert kept == list(range(length))


def test_a_long_text_is_encoded_whole(encoder):
    text = "甲公司收购了乙公司了丙质押了丁公司股份了ab12甲乙丙丁"
    (vectors,) = encoder.encode([text])
    assert len(vectors) == len(text) == 28
    assert_close(vectors[:10], plain_bert(encoder, text[:14])[:10])
    assert_close(vectors[10:17], plain_bert(encoder, text[7:21])[3:10])
    assert_close(vectors[17:], plain_bert(encoder, text[14:])[3:])


def test_a_zero_width_character_is_not_read(encoder):
    (vectors,) = encoder.encode(["收\u200b购"])
    assert_close(vectors[[0, 2]], plain_bert(encoder, "收购"))


def test_a_batch_equals_its_texts_alone_bit_for_bit(tiny_bert):
    encoder, texts = Encoder(str(tiny_bert)), ["甲", "乙公司收购了丙公司" * 4, "质押股份"]
    encoder.use_onednn()
    assert_close(encoder.encode(texts), [encoder.encode([text])[0] for text in texts], atol=0, rtol=0)


def rewrite_weights(folder, change):
    file = folder / "model.safetensors"
    save_file(dict(change(name, weight) for name, weight in load_file(file).items()), file)


def test_the_digest_follows_the_weights_and_not_the_folder(encoder, tiny_bert, tmp_path):
    copy = shutil.copytree(tiny_bert, tmp_path / "bert")
    assert Encoder(str(copy)).digest == encoder.digest
    rewrite_weights(copy, lambda name, weight: (name, weight + name.endswith("1.output.dense.bias")))
    assert Encoder(str(copy)).digest != encoder.digest


def test_loading_is_quiet(tiny_bert, capfd, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    Encoder(str(tiny_bert))
    assert (capfd.readouterr().err, caplog.messages) == ("", [])


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda folder: (folder / "config.json").unlink(),
        lambda folder: (folder / "tokenizer.json").unlink(),
        lambda folder: (folder / "model.safetensors").unlink(),
        lambda folder: (folder / "model.safetensors").write_bytes(b"cut"),
        lambda folder: rewrite_weights(folder, lambda name, weight: (f"module.{name}", weight)),
        lambda folder: rewrite_weights(folder, lambda name, weight: (name.replace("layer.1", "layer.7"), weight)),
        lambda folder: rewrite_weights(folder, lambda name, weight: (name, weight[:1])),
        lambda folder: (folder / "config.json").write_text("[" * 100_000),
    ],
    ids=["no folder", "no config", "no vocabulary", "no weights", "cut", "renamed", "lost layer", "reshaped", "nested"],
)
def test_a_missing_encoder_is_named_in_one_line(tiny_bert, tmp_path, damage):
    damage(shutil.copytree(tiny_bert, tmp_path / "bert"))
    with pytest.raises(InputError, match=r"\Acannot load the encoder .*bert: .+\Z"):
        Encoder(str(tmp_path / "bert"))


def test_a_merged_adapter_equals_the_one_that_was_trained(encoder, tiny_bert):
    texts, trained, merged = ["甲收购乙", "质押"], Encoder(str(tiny_bert)), Encoder(str(tiny_bert))
    adapter = Adapter(trained, layers=1, rank=2)
    assert_close(trained.encode(texts), encoder.encode(texts))
    for name, parameter in adapter.named_parameters():
        if "lora_B" in name:
            parameter.data.normal_()
    Adapter(merged, 1, 2).merge(adapter.weights())
    assert_close(merged.encode(texts), trained.encode(texts), atol=0.01, rtol=0)
    assert not torch.allclose(merged.encode(texts)[0], encoder.encode(texts)[0], atol=0.1)
    with pytest.raises(InputError, match="adapter does not fit"):
        Adapter(Encoder(str(tiny_bert)), 1, 3).merge(adapter.weights())
