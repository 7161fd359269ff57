import random

from cee_model.corpus import Sentence
from cee_model.text.labels import Span
from cee_model.training.augmentation import augmented
from cee_model.training.samples import samples_of
from cee_model.training.train import labels_of

CORPUS = [
    Sentence("一，二，甲买乙，三卖，四。", frozenset({Span(5, 6, "buy")})),
    Sentence("丙\u200b卖丁。", frozenset({Span(2, 3, "sell")})),
    Sentence("没有事", frozenset()),
] * 40


def epoch():
    return augmented(samples_of(CORPUS, labels_of(CORPUS, grouped=True), 0.5), random.Random(0))


def test_every_label_and_weight_stays_on_its_character():
    samples = epoch()
    for text, targets, weights in samples:
        assert targets[:, 0].tolist() == [character == "买" for character in text]
        assert targets[:, 3].tolist() == [text[at : at + 2] == "卖丁" for at in range(len(text))]
        assert (weights[:, 2] == 0).tolist() == [text[at - 1 : at + 1] == "三卖" for at in range(len(text))]
    assert sum(sample.targets.sum() for sample in samples) == 2 * 80


def test_an_epoch_holds_whole_cropped_and_spliced_sentences():
    texts = {sample.text for sample in epoch()}
    assert {"一,二,甲买乙,三卖,四。", "甲买乙。", "没有事"} < texts
    assert any(text.startswith("丙卖丁,") and "买" in text for text in texts)
    assert {text[3] for text in texts if text.startswith("没有事") and text != "没有事"} == {",", ";"}
