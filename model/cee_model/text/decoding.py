"""Logits to events."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from cee_model.text.labels import Event, Labels
from cee_model.text.sentences import split_sentences


def decode_all(labels: Labels, texts: Sequence[str], logits: Tensor) -> list[list[Event]]:
    """The events of each text, from their logits end to end."""
    by_text = torch.split(logits, [len(text) for text in texts])
    return [decode(labels, text, rows) for text, rows in zip(texts, by_text, strict=True)]


def decode(labels: Labels, text: str, logits: Tensor) -> list[Event]:
    """The events in float `[len(text), classes]`, in the text's order. Within a type, the best wins an overlap."""
    if len(logits) != len(text):
        raise ValueError(f"{len(logits)} rows of logits do not fit a text of {len(text)} characters")
    events: list[Event] = []
    taken: set[tuple[int, str]] = set()
    for event in sorted(_candidates(labels, text, logits), key=lambda event: -event.score):
        characters = {(offset, event.type) for offset in range(event.start, event.end)}
        if taken.isdisjoint(characters):
            taken |= characters
            events.append(event)
    return sorted(events, key=lambda event: event.span)


def _candidates(labels: Labels, text: str, logits: Tensor) -> Iterator[Event]:
    bar = torch.tensor(labels.threshold, dtype=torch.float64).sigmoid().item()
    for _, offsets in split_sentences(text):
        starts, ends = logits[offsets].double().sigmoid().unflatten(1, (len(labels.types), 2)).unbind(-1)
        for first, kind in (starts > bar**2).nonzero().tolist():  # no end can lift a lower start over the bar
            opening = starts[first, kind].item()
            for last, closing in enumerate(ends[first : first + labels.longest_trigger, kind].tolist(), first):
                if opening * closing > bar**2:
                    start, end = offsets[first], offsets[last] + 1
                    yield Event(labels.types[kind], text[start:end], start, end, math.sqrt(opening * closing))
                if closing > bar:
                    break  # reaching past a clear end would merge triggers that touch
