import json
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from cee_model.errors import InputError
from cee_model.folder import save_model
from cee_model.text import Event, TextModel, load_text_model, save_text_model
from cee_model.text.encoder import Encoder
from cee_model.text.front_end import FrontEnd
from cee_model.text.labels import Labels

SAMPLES = ["甲公司收购了乙", "质押"]


@pytest.fixture
def text_model(model, tiny_bert):
    labels = Labels(types=("收购", "质押"), longest_trigger=4, threshold=0.5)
    front_end = FrontEnd(encoder=str(tiny_bert), encoder_width=12, labels=labels)
    return TextModel(model, front_end, torch.randn(8, 12).half(), torch.randn(8).half(), torch.empty(0, 8).half())


def with_front_end(text_model, **changes):
    return replace(text_model, front_end=text_model.front_end.model_copy(update=changes))


def test_embedding_projects_the_encoders_vectors(text_model, tiny_bert):
    (vectors,) = Encoder(str(tiny_bert)).encode([" 甲😀 "])
    expected = vectors @ text_model.projection_weight.float().T + text_model.projection_bias
    assert expected.shape == (4, 8)
    assert_close(text_model.embed(" 甲😀 "), expected)


def test_stored_samples_equal_their_embeddings_and_need_no_encoder(text_model, tiny_bert, tmp_path):
    copy = shutil.copytree(tiny_bert, tmp_path / "bert")
    save_text_model(with_front_end(text_model, encoder=str(copy)).with_samples(SAMPLES), tmp_path)
    assert_close(load_text_model(tmp_path).embed("丙丁"), text_model.embed("丙丁"))
    shutil.rmtree(copy)
    expected = {text: text_model.embed(text) for text in SAMPLES}
    assert_close(dict(load_text_model(tmp_path).samples()), expected, atol=1e-6, rtol=2**-11)


def test_a_released_folder_opens_and_is_decoded_from_its_logits_alone(text_model, tmp_path):
    save_text_model(text_model, tmp_path)
    keys = json.loads((tmp_path / "config.json").read_bytes())
    labels = {"types": ["收购", "质押"], "longest_trigger": 4, "threshold": 0.5, "repeat_margin": 2, "topic_share": 2}
    keys["text"] = {"encoder": keys["text"]["encoder"], "encoder_width": 12, "labels": labels, "has_examples": False}
    (tmp_path / "config.json").write_text(json.dumps(keys))
    topics = {"rarity": torch.ones(65536), "weight": torch.zeros(65536, 2), "bias": torch.full([2], -9.0)}
    file = tmp_path / "text.safetensors"
    save_file(load_file(file) | {f"topics.{name}": values.half() for name, values in topics.items()}, file)

    released, logits = load_text_model(tmp_path), torch.tensor([[999, 999, -999, -999], [130, 130, -999, -999]])
    assert [event.span for event in released.decode("甲乙", logits)] == [(0, 1, "收购"), (1, 2, "收购")]
    assert released.extract(SAMPLES) == text_model.extract(SAMPLES)


def test_sentences_on_one_line_give_the_events_that_they_give_apart(text_model):
    sentences = ["甲公司收购了乙。", "“丙质押了股份！”", " 丁收购了甲?", "质押" * 12 + "。", "乙"]
    expected, start = [], 0
    for sentence in sentences:
        (events,) = text_model.extract([sentence])
        expected += [replace(event, start=start + event.start, end=start + event.end) for event in events]
        start += len(sentence)
    assert len(expected) > len(sentences)
    assert text_model.extract(["".join(sentences)]) == [expected]


def test_extract_takes_any_iterable_of_texts_and_nothing_else(text_model):
    assert text_model.extract(text for text in SAMPLES) == text_model.extract(SAMPLES)
    assert text_model.extract(["", "\u200b", "。"]) == [[], [], []]
    for wrong in ("甲", [None], ["甲", b"a"], [0]):
        with pytest.raises(TypeError, match="text"):
            text_model.extract(wrong)


def test_a_save_leaves_no_file_of_an_earlier_model(text_model, tmp_path):
    def files():
        return {file.stem for file in tmp_path.iterdir()}

    save_text_model(text_model, tmp_path, examples=b"dev sentences")
    save_text_model(load_text_model(tmp_path), tmp_path)
    assert files() == {"config", "weights", "text", "examples"}
    save_text_model(replace(load_text_model(tmp_path), projection_weight=torch.ones(8, 12).half()), tmp_path)
    assert (files(), load_text_model(tmp_path).front_end.has_examples) == ({"config", "weights", "text"}, False)
    save_model(text_model.network, tmp_path)
    assert files() == {"config", "weights"}


def test_decoding_scales_integer_logits(text_model):
    logits = torch.full((4, 4), 128, dtype=torch.int16)  # the threshold exactly
    logits[1, 2] = logits[2, 3] = 256
    score = pytest.approx(torch.tensor(1.0).sigmoid().item())
    assert text_model.decode("😀质押了", logits) == [Event("质押", "质押", 1, 3, score)]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "empty"), (" \t\u3000\n", "blank"), ("甲\udcff", "surrogate at offset 1")]
)
def test_bad_text_is_refused(text_model, text, cause):
    with pytest.raises(InputError, match=cause):
        text_model.embed(text)


def test_an_encoder_of_another_width_is_refused(text_model):
    with pytest.raises(InputError, match="12 wide, but the model needs 768"):
        with_front_end(text_model, encoder_width=768).embed("甲")


def test_a_folder_without_a_front_end_says_so(text_model, tmp_path):
    save_text_model(text_model, tmp_path)
    save_model(text_model.network, tmp_path)
    with pytest.raises(InputError, match="no text front end"):
        load_text_model(tmp_path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"labels": {"types": ["a", "b", "c"], "longest_trigger": 2}}, r"config\.json: .*need 6 classes, not 4"),
        ({"labels": {"types": ["a"], "longest_trigger": 2, "margin": 1}}, r"config\.json: text\.labels\.margin"),
        ({"prompt": "甲"}, r"config\.json: text\.prompt"),
        ({"encoder_width": 13}, r"text\.safetensors: projection_weight"),
        ({"samples": ["甲"]}, r"text\.safetensors: sample_tokens"),
    ],
)
def test_a_front_end_that_does_not_fit_is_refused(text_model, tmp_path, changes, cause):
    save_text_model(text_model, tmp_path)
    keys = json.loads((tmp_path / "config.json").read_bytes())
    keys["text"] |= changes
    (tmp_path / "config.json").write_text(json.dumps(keys))
    with pytest.raises(InputError, match=cause):
        load_text_model(tmp_path)


def test_nan_in_the_projection_is_refused(text_model, tmp_path):
    text_model.projection_bias[3] = torch.nan
    save_text_model(text_model, tmp_path)
    with pytest.raises(InputError, match="projection_bias holds NaN"):
        load_text_model(tmp_path)
