import pytest
import torch

from cee_model.corpus import Sentence
from cee_model.examples import Examples
from cee_model.groups import label_weights, type_groups
from cee_model.head import fit
from cee_model.labels import Span
from cee_model.recipes import HeadRecipe
from cee_model.topics import train_topics


def holding(types, text="甲"):
    return Sentence(text, frozenset(Span(0, 1, kind) for kind in types))


@pytest.mark.parametrize(
    ("together", "groups"),
    [
        (["a", "b", "", "c", "d"], (0, 1, 2, 3)),
        (["ac", "b", "d"], (0, 1, 0, 2)),
        (["ad", "bc"], (0, 1, 1, 0)),
        (["ad", "bc", "cd"], (0, 0, 0, 0)),
    ],
    ids=["apart", "one pair", "two pairs", "joined through others"],
)
def test_types_that_share_a_sentence_share_a_group(together, groups):
    assert type_groups(map(holding, together), "abcd") == groups


def test_only_types_outside_a_sentences_group_weigh_less():
    weights = label_weights([holding("ac"), holding("a", "甲乙"), holding("b"), holding("")], "abc", 0.25)
    first, second = [1, 1, 0.25, 0.25, 1, 1], [0.25, 0.25, 1, 1, 0.25, 0.25]
    assert [rows.tolist() for rows in weights] == [[first], [first, first], [second], [[1] * 6]]


def test_topics_are_the_groups_only_on_request_and_where_there_are_several():
    lines = [holding("ab", "甲"), holding("a", "乙"), holding("b", "丙")] * 9
    two_groups = [*lines, *[holding("c", "丁")] * 9]
    for by_type in (train_topics(lines, "ab", by_group=True), train_topics(two_groups, "abc")):
        a, b = by_type.log_chances("乙").exp()[:2]
        assert a > 0.8 > 0.2 > b
    a, b, c = train_topics(two_groups, "abc", by_group=True).log_chances("乙").exp()
    assert a == b > 0.8 > 0.2 > c


@pytest.mark.parametrize(("teacher_share", "expected"), [(0.0, 0.8), (0.5, 1 / 1.625)])
def test_the_head_trusts_a_label_by_its_weight(teacher_share, expected):
    """Two like characters: a sure trigger, and a doubtful non-trigger. The teacher gives each a half."""
    vectors, teacher = torch.zeros(2, 1), torch.zeros(2, 1)
    examples = Examples(vectors, torch.tensor([[True], [False]]), torch.tensor([[1], [0.25]]), teacher, *[None] * 3)
    model = torch.nn.Linear(1, 1)
    fit(model, examples, HeadRecipe(steps=200, batch_size=2, peak_rate=0.1, teacher_share=teacher_share), "cpu")
    assert model.bias.sigmoid().item() == pytest.approx(expected, abs=0.005)
