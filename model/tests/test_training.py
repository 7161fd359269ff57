import json
import runpy
import sys
from pathlib import Path

import torch

from cee_model.arithmetic import quantize
from cee_model.corpus import Sentence
from cee_model.evaluation import score_logits, with_best_threshold
from cee_model.labels import Span
from cee_model.text import load_text_model
from cee_model.training import EncodedCorpus, Recipe, in_trigger_words, labels_of, train_head

SCRIPT = Path(__file__).parents[2] / "scripts" / "train_frozen.py"
SENTENCES = [
    Sentence("甲收购乙", frozenset({Span(1, 3, "buy")})),
    Sentence("收购价已收", frozenset()),
]


def test_trigger_words_are_found_where_they_are_not_triggers_too():
    assert in_trigger_words(SENTENCES).nonzero().flatten().tolist() == [1, 2, 4, 5]


def test_the_seed_decides_the_model():
    corpus = EncodedCorpus(SENTENCES, torch.randn(9, 6))
    recipes = [Recipe(length=8, dilations=(1, 2), epochs=3, seed=seed) for seed in (1, 1, 2)]
    first, again, other = (train_head(corpus, labels_of(SENTENCES), r).projection.weight for r in recipes)
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_the_threshold_is_chosen_by_f1():
    logits = torch.full((9, 2), -9.0)
    logits[1, 0] = logits[2, 1] = 2.0
    logits[4, 0] = logits[5, 1] = 1.0
    labels = with_best_threshold(labels_of(SENTENCES), SENTENCES, logits)
    assert score_logits(labels, SENTENCES, logits).f1 == 100


def test_the_script_makes_a_model_that_finds_triggers(tiny_bert, tmp_path, monkeypatch, capsys):
    def record(who, word):
        event = {"type": word, "trigger": {"word": word, "span": [len(who), len(who) + 2]}}
        return json.dumps({"content": f"{who}{word}了股份", "events": [event]})

    records = [record(who, word) for who in ("甲", "乙公司", "丙丁") for word in ("收购", "质押")]
    for split in ("train", "dev", "test"):
        (tmp_path / f"{split}.json").write_text("\n".join(records))
    options = ["--out", tmp_path / "model", "--encoder", tiny_bert, "--cache", tmp_path, "--epochs", 60]
    monkeypatch.setattr(sys, "argv", [str(word) for word in (SCRIPT, tmp_path, *options)])
    runpy.run_path(str(SCRIPT), run_name="__main__")

    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()] == ["F1", *["100.00"] * 4]
    model, text = load_text_model(tmp_path / "model"), "丙丁质押了股份"
    logits = model.network.logits(quantize(model.embed(text), model.network.config.data_frac).value)
    assert [event.span for event in model.decode(text, logits)] == [(2, 4, "质押")]
