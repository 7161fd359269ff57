import pytest
import torch

from cee_model.corpus import Sentence
from cee_model.decoding import Decoder
from cee_model.labels import Labels, Span
from cee_model.scoring import score
from cee_model.topics import sentence_slices, train_topics

LABELS = Labels(types=("buy", "sell"), longest_trigger=3)
DECODER = Decoder(LABELS)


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
    events = DECODER.decode(text, logits)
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
    assert [(e.start, e.end) for e in DECODER.decode("01234567", logits_of(starts, ends))] == expected


def test_threshold_and_score():
    strict = DECODER.with_settings(threshold=1.0)
    for logits in (logits_of({2: 0}, {3: 30}), logits_of({2: 30}, {3: 0})):
        assert strict.decode("01234567", logits) == []
        assert [e.score for e in DECODER.decode("01234567", logits)] == [pytest.approx(0.5**0.5)]


@pytest.mark.parametrize(("text", "expected"), [("甲乙丙丁戊己庚辛", [0, 6]), ("甲乙。丁戊。庚辛", [0, 3, 6])])
def test_a_weak_repeat_counts_only_as_the_best_of_its_sentence(text, expected):
    logits = logits_of({0: 5, 3: 0.5, 6: 3}, {0: 5, 3: 0.5, 6: 3})
    assert [event.start for event in DECODER.decode(text, logits)] == [0, 3, 6]
    assert [event.start for event in DECODER.with_settings(repeat_margin=1).decode(text, logits)] == expected


@pytest.mark.parametrize("text", ["", "甲", "。", "！？甲。。乙\n丙？", "甲。 "])
def test_sentences_cover_the_text(text):
    assert "".join(text[part] for part in sentence_slices(text)) == text


def test_each_sentences_words_choose_between_types_that_tie():
    lines = [Sentence("甲买了。乙卖了。", frozenset({Span(1, 2, "buy"), Span(5, 6, "sell")}))] * 20
    decoder = Decoder(LABELS, train_topics(lines, LABELS.types))
    text, tie = (
        "丙卖了。丁买了。",
        LABELS.targets(8, [Span(at, at + 1, k) for at in (1, 5) for k in LABELS.types]) * 10.0 - 9,
    )
    assert len(decoder.decode(text, tie)) == 4
    events = decoder.with_settings(topic_share=1).decode(text, tie)
    assert [event.span for event in events] == [(1, 2, "sell"), (5, 6, "buy")]


def test_scores_are_micro_averaged_over_start_end_and_type():
    a, b, c = Span(0, 2, "buy"), Span(0, 2, "sell"), Span(0, 3, "buy")
    assert score([{a, b}, {c}, {a}], [{a}, {a}, set()]) == pytest.approx((25, 50, 100 / 3, 2))
    assert score([set()], [set()]) == (0, 0, 0, 0)
