import pytest
import torch

from cee_model.text.decoding import decode
from cee_model.text.labels import Labels, Span
from cee_model.training.scoring import score

LABELS = Labels(types=("buy", "sell"), longest_trigger=3)


def logits_of(starts, ends):
    """Logits for 8 characters, with these {offset: logit} for `sell`."""
    logits = torch.full((8, 4), -9.0)
    for column, marks in ((2, starts), (3, ends)):
        logits[list(marks), column] = torch.tensor(list(marks.values()), dtype=torch.float32)
    return logits


@pytest.mark.parametrize(
    "spans",
    [
        [],
        [(0, 1, "buy"), (5, 8, "sell")],
        [(2, 4, "buy"), (2, 4, "sell")],
        [(1, 2, "buy"), (2, 4, "buy"), (4, 5, "buy")],
        [(1, 4, "sell"), (2, 3, "buy")],
    ],
    ids=["none", "text edges", "two types", "touching", "nested"],
)
def test_decoding_the_targets_gives_the_spans_back(spans):
    text = "甲😀 𠀀乙收购丙"
    logits = LABELS.targets(len(text), [Span(*span) for span in spans]) * 8.0 - 4
    events = decode(LABELS, text, logits)
    assert [(e.start, e.end, e.type) for e in events] == spans
    assert [e.trigger for e in events] == [text[start:end] for start, end, _ in spans]


@pytest.mark.parametrize(
    ("starts", "ends", "expected"),
    [
        ({2: 5}, {}, []),
        ({2: 5}, {1: 5}, []),
        ({2: 5}, {5: 5}, []),
        ({2: 5}, {3: 1, 4: 9}, [(2, 4)]),
        ({2: 5, 3: 1}, {4: 5}, [(2, 5)]),
        ({2: 1, 3: 5}, {4: 5}, [(3, 5)]),
        ({2: 5}, {3: -0.5, 4: 2}, [(2, 5)]),
    ],
    ids=["no end", "end before start", "too long", "nearest end", "first start best", "second start best", "weak end"],
)
def test_starts_pair_with_ends(starts, ends, expected):
    assert [(e.start, e.end) for e in decode(LABELS, "01234567", logits_of(starts, ends))] == expected


def test_threshold_and_score():
    strict = LABELS.model_copy(update={"threshold": 1.0})
    for logits in (logits_of({2: 0}, {3: 30}), logits_of({2: 30}, {3: 0})):
        assert decode(strict, "01234567", logits) == []
        assert [e.score for e in decode(LABELS, "01234567", logits)] == [pytest.approx(0.5**0.5)]


def test_a_strong_event_does_not_hide_a_weak_one():
    logits = logits_of({0: 5, 3: 0.1, 6: 3}, {0: 5, 3: 0.1, 6: 3})
    assert [event.start for event in decode(LABELS, "甲乙丙丁戊己庚辛", logits)] == [0, 3, 6]


def test_a_trigger_stays_within_its_sentence():
    assert decode(LABELS, "甲乙丙。丁戊己庚", logits_of({2: 5}, {4: 5})) == []


def test_zero_width_characters_neither_lengthen_a_trigger_nor_start_one():
    (event,) = decode(LABELS, "\ufeff甲收\u200b\u200d\u2060购乙", logits_of({0: 5, 2: 5}, {0: 5, 6: 5}))
    assert (event.start, event.end, event.trigger) == (2, 7, "收\u200b\u200d\u2060购")


def test_scores_are_micro_averaged_over_start_end_and_type():
    a, b, c = Span(0, 2, "buy"), Span(0, 2, "sell"), Span(0, 3, "buy")
    assert score([{a, b}, {c}, {a}], [{a}, {a}, set()]) == pytest.approx((25, 50, 100 / 3, 2))
    assert score([set()], [set()]) == (0, 0, 0, 0)
