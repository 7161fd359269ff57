import pytest
import torch

from cee_model.corpus import Sentence
from cee_model.text.labels import Span
from cee_model.training.evaluation import evaluate
from cee_model.training.examples import Examples
from cee_model.training.groups import type_groups
from cee_model.training.head import fit
from cee_model.training.recipes import HeadRecipe
from cee_model.training.samples import samples_of
from cee_model.training.train import labels_of


def holding(types, text="甲"):
    return Sentence(text, frozenset(Span(0, 1, kind) for kind in types))


@pytest.mark.parametrize(
    ("together", "groups"),
    [
        (["a", "b", "", "c", "d"], "a b c d"),
        (["ac", "b", "d"], "ac b d"),
        (["ad", "bc"], "ad bc"),
        (["ad", "bc", "cd"], "abcd"),
    ],
    ids=["apart", "one pair", "two pairs", "joined through others"],
)
def test_types_that_share_a_sentence_share_a_group(together, groups):
    assert type_groups(map(holding, together)) == tuple(map(tuple, groups.split()))


def test_another_groups_trigger_word_is_unknown_and_everything_else_is_a_negative():
    corpus = [holding("a", "甲乙丙"), holding("b", "乙丙甲"), holding("c", "甲丙"), holding("", "甲乙")]
    weights = [sample.weights[:, ::2].T.tolist() for sample in samples_of(corpus, labels_of(corpus, True), 0.25)]
    assert weights == [
        [[1, 1, 1], [1, 0, 1], [0.25, 1, 1]],
        [[1, 1, 0], [1, 1, 1], [1, 1, 0]],
        [[0.25, 1], [1, 1], [1, 1]],
        [[1, 1]] * 3,
    ]
    assert all(sample.weights.all() for sample in samples_of(corpus, labels_of(corpus), 1))


def test_an_event_of_an_unlabelled_group_is_not_held_against_the_model():
    corpus = [holding("ab"), holding("c"), holding("")]
    labels, logits = labels_of(corpus, grouped=True), torch.tensor([[1.0, 1, 1], [2, -9, 1], [-9, -9, 0.5]])
    logits = logits.repeat_interleave(2, dim=1)
    result = evaluate(labels, corpus, logits)
    assert (result.classification.precision, result.labelled_groups.precision) == (50, 75)
    assert evaluate(labels, [holding("a"), holding("c")], logits[:2]).labelled_groups is not None
    assert evaluate(labels, [holding("a"), holding("b")], logits[:2]).labelled_groups is None
    assert evaluate(labels, [holding("a"), holding("bc")], logits[:2]).labelled_groups is None


@pytest.mark.parametrize(("teacher_share", "expected"), [(0.0, 0.8), (0.5, 1 / 1.625)])
def test_the_head_trusts_a_label_by_its_weight(teacher_share, expected):
    """Two like characters: a sure trigger, and a doubtful non-trigger. The teacher gives each a half."""
    vectors, teacher = torch.zeros(2, 1), torch.zeros(2, 1)
    examples = Examples(vectors, torch.tensor([[True], [False]]), torch.tensor([[1], [0.25]]), teacher, *[None] * 3)
    model = torch.nn.Linear(1, 1)
    fit(model, examples, HeadRecipe(steps=200, batch_size=2, peak_rate=0.1, teacher_share=teacher_share), "cpu")
    assert model.bias.sigmoid().item() == pytest.approx(expected, abs=0.005)
