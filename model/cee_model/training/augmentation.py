"""Crop and splice samples, so that the model finds an event whatever stands beside it."""

import random
from collections.abc import Sequence

import torch

from cee_model.text.sentences import FULL_STOPS
from cee_model.training.samples import Sample

CROPPED_SHARE = 0.3
SPLICED_SHARE = 0.5
JOINTS = ",,,;"  # between clauses, about as often as writers use them


def augmented(samples: Sequence[Sample], rng: random.Random) -> list[Sample]:
    """Every sample once, in a new order: some cut down to a few clauses, and some joined in pairs."""
    alone = [_cropped(one, rng) if rng.random() < CROPPED_SHARE else one for one in rng.sample(samples, len(samples))]
    pairs = int(SPLICED_SHARE * len(alone) / 2)
    spliced = [_spliced(alone.pop(), alone.pop(), rng.choice(JOINTS)) for _ in range(pairs)]
    return rng.sample(spliced + alone, len(spliced) + len(alone))


def _cropped(sample: Sample, rng: random.Random) -> Sample:
    """The clause of one trigger, perhaps with the clause before it and the one after."""
    marked = sample.targets.any(1).nonzero().flatten().tolist()
    if not marked:
        return sample
    cuts = [0, *(at + 1 for at, character in enumerate(sample.text[:-1]) if character in JOINTS), len(sample.text)]
    trigger = rng.choice(marked)
    before, after = [cut for cut in cuts if cut <= trigger], [cut for cut in cuts if cut > trigger]
    part = sample.part(slice(rng.choice(before[-2:]), rng.choice(after[:2])))
    return part._replace(text=part.text[:-1] + "。") if part.text[-1] in JOINTS else part


def _spliced(first: Sample, second: Sample, joint: str) -> Sample:
    """The joint takes the place of the first one's full stop, if it has one."""
    first = first.part(slice(len(first.text.rstrip(FULL_STOPS))))
    blank = torch.zeros_like(second.targets[:1])
    targets = torch.cat([first.targets, blank, second.targets])
    weights = torch.cat([first.weights, torch.ones_like(second.weights[:1]), second.weights])
    return Sample(first.text + joint + second.text, targets, weights)
