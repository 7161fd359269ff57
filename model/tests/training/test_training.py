import pytest
import torch
from torch.testing import assert_close

from cee_model.corpus import Sentence
from cee_model.errors import InputError
from cee_model.text.adapter import Adapter
from cee_model.text.encoder import Encoder
from cee_model.text.labels import Labels, Span
from cee_model.training import loop
from cee_model.training.adaptation import adapt
from cee_model.training.checkpoint import Checkpoint
from cee_model.training.evaluation import evaluate, score_logits, with_best_threshold
from cee_model.training.examples import random_batches, worth_learning
from cee_model.training.recipes import AdapterRecipe
from cee_model.training.train import labels_of

SENTENCES = [
    Sentence("甲收购乙", frozenset({Span(1, 3, "buy")})),
    Sentence("收购价已收", frozenset()),
]
DEV = [*SENTENCES, Sentence("丙质押" * 9, frozenset())]


@pytest.fixture
def adapted(tiny_bert, tmp_path):
    def run(folder="a", sentences=SENTENCES, **settings):
        recipe = AdapterRecipe(**{"layers": 1, "rank": 2, "batch_characters": 4, "peak_rate": 0.01} | settings)
        labels = labels_of(sentences, grouped=recipe.other_group_weight < 1)
        return adapt(Encoder(str(tiny_bert)), sentences, DEV, labels, recipe, tmp_path / folder)

    return run


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_stored_vectors_are_those_of_the_saved_adapter(adapted, tiny_bert, bfloat16):
    done, encoder = adapted(bfloat16=bfloat16, epochs=8), Encoder(str(tiny_bert))
    texts = [sentence.text for sentence in DEV]
    assert (done.examples.dev_vectors - torch.cat(encoder.encode(texts))).abs().max() > 0.2
    Adapter(encoder, 1, 2).merge(done.adapter)
    assert_close(done.examples.dev_vectors.float(), torch.cat(encoder.encode(texts)), atol=0.1, rtol=0)


def test_a_resumed_run_ends_as_an_unbroken_one(adapted, monkeypatch):
    unbroken, save, saved = adapted("unbroken"), Checkpoint.save, []

    def save_and_stop_once(self, stage, optimizer, steps_done):
        save(self, stage, optimizer, steps_done)
        saved.append(steps_done)
        if saved == [1, 2, 3]:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Checkpoint, "save", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        adapted()
    for _ in ("resumed", "already done"):
        done = adapted()
        assert_close(done.adapter, unbroken.adapter, atol=0, rtol=0)
        assert done.examples.to_bytes() == unbroken.examples.to_bytes()
        assert saved == list(range(1, 9))


def test_another_seed_or_label_does_not_resume(adapted):
    relabelled = [Sentence("甲收购乙", frozenset({Span(1, 2, "buy")})), SENTENCES[1]]
    first = adapted()
    assert not torch.equal(first.examples.dev_vectors, adapted(seed=1).examples.dev_vectors)
    assert not torch.equal(first.examples.dev_vectors, adapted(sentences=relabelled).examples.dev_vectors)


def test_the_other_group_weight_matters_only_where_types_never_meet(adapted):
    def matters(*sentences):
        runs = [adapted(sentences=[*SENTENCES, *sentences], other_group_weight=weight) for weight in (0.15, 1.0)]
        return not torch.equal(runs[0].examples.dev_vectors, runs[1].examples.dev_vectors)

    pledge = Sentence("质押收购", frozenset({Span(0, 2, "pledge")}))
    assert matters(pledge)
    assert not matters(pledge, Sentence("收购", frozenset({Span(0, 2, "buy"), Span(0, 2, "pledge")})))


def test_a_corpus_that_no_model_can_hold_is_refused():
    with pytest.raises(InputError, match="no trigger"):
        labels_of(SENTENCES[1:])
    with pytest.raises(InputError, match="257 event types"):
        labels_of([Sentence("甲", frozenset(Span(0, 1, str(kind)) for kind in range(257)))])


def test_the_sample_keeps_triggers_and_near_misses_and_few_others():
    targets, teacher = torch.zeros(400_000, 2, dtype=torch.bool), torch.full((400_000, 2), -9.0)
    targets[:100, 0], teacher[100:200, 1] = True, -2.0
    kept = worth_learning(targets, teacher, len(targets))
    assert kept[:200].all()
    assert kept[200:].float().mean() == pytest.approx(0.04, abs=0.005)


def test_batches_visit_every_example_before_they_repeat():
    batches = random_batches(count=10, steps=7, size=4)
    assert [len(batch) for batch in batches] == [4] * 7
    assert sorted(torch.cat(batches)[:10].tolist()) == list(range(10))


def test_the_threshold_is_chosen_by_f1():
    logits = torch.full((9, 2), -9.0)
    logits[1, 0] = logits[2, 1] = 2.0
    logits[4, 0] = logits[5, 1] = 1.0
    labels = with_best_threshold(labels_of(SENTENCES), SENTENCES, logits)
    assert (labels.threshold, score_logits(labels, SENTENCES, logits).f1) == (1.0, 100)


def test_identification_ignores_the_type_and_classification_does_not():
    labels = Labels(types=("buy", "sell"), longest_trigger=2)
    truth = Sentence("收购质押", frozenset({Span(0, 2, "buy"), Span(2, 4, "pledge")}))
    guess = labels.targets(4, [Span(0, 2, "buy"), Span(0, 2, "sell"), Span(2, 4, "sell")])
    result = evaluate(labels, [truth], 2.0 * guess - 1)
    assert result.classification == pytest.approx((100 / 3, 50, 40, 2))
    assert result.identification == (100, 100, 100, 2)
    assert result.by_type == {"buy": (100, 100, 100, 1), "pledge": (0, 0, 0, 1), "sell": (0, 0, 0, 0)}
