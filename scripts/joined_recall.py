"""Does one event hide another? Pairs a corpus's sentences of different groups, and compares recall alone and joined."""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from cee_model.corpus import Sentence, read_corpus, sentences_of
from cee_model.folder import SHIPPED
from cee_model.text import TextModel, load_text_model
from cee_model.text.labels import Span
from cee_model.training.groups import Groups, type_groups, unlabelled_types
from cee_model.training.scoring import score


def pairs(sentences: Sequence[Sentence], groups: Groups) -> Iterator[tuple[Sentence, Sentence]]:
    """No sentence is used twice. Each ends in a full stop, which a comma can replace."""
    left = [sentence for sentence in sentences if sentence.spans and sentence.text.endswith("。")]
    random.Random(0).shuffle(left)
    while left:
        first = left.pop()
        others = unlabelled_types(first, groups)
        if second := next((sentence for sentence in left if min(sentence.spans).type in others), None):
            left.remove(second)
            yield first, second


def moved(spans: set[Span] | frozenset[Span], by: int) -> set[Span]:
    return {Span(start + by, end + by, kind) for start, end, kind in spans}


def measure(model: TextModel, sentences: Sequence[Sentence]) -> dict[str, float]:
    def found(texts: Iterator[str]) -> list[set[Span]]:
        return [{event.span for event in events} for events in model.extract(texts)]

    chosen = list(pairs(sentences, type_groups(sentences, model.labels.groups)))
    labelled = [a.spans | moved(b.spans, len(a.text)) for a, b in chosen]
    apart = zip(chosen, found(a.text for a, _ in chosen), found(b.text for _, b in chosen), strict=True)
    alone = [first | moved(second, len(a.text)) for (a, _), first, second in apart]
    on_one_line = found(a.text + b.text for a, b in chosen)
    return {
        "pairs": len(chosen),
        "pairs whose events change on one line": sum(a != b for a, b in zip(alone, on_one_line, strict=True)),
        "recall alone": score(alone, labelled).recall,
        "recall joined by a comma": score(found(f"{a.text[:-1]}，{b.text}" for a, b in chosen), labelled).recall,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path, default=SHIPPED)
    args = parser.parse_args()
    for name, value in measure(load_text_model(args.model), sentences_of(read_corpus(args.corpus))).items():
        print(f"{value:7.4g}  {name}")
