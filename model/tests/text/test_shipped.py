import subprocess
import sys
from pathlib import Path

import pytest
import torch

from cee_model.arithmetic import quantize
from cee_model.folder import SHIPPED
from cee_model.text import load_text_model

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="module")
def shipped():
    return load_text_model(SHIPPED)


def trace(model, tokens):
    return model.network.trace(quantize(tokens, model.network.config.data_frac).value)


def test_it_is_the_papers_network_and_small(shipped):
    config = shipped.network.config
    assert (config.length, config.dilations, config.gate) == (1024, (1, 2, 4) * 8, "highway")
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 8_000_000


def test_the_samples_yield_their_events(shipped):
    found = [
        {(event.trigger, event.type) for event in shipped.decode(text, trace(shipped, tokens).logits)}
        for text, tokens in shipped.samples()
    ]
    assert found == [
        {("收购", "收购")},
        {("质押", "质押"), ("减持", "减持")},
        {("中标", "中标"), ("签署合同", "签署合同")},
    ]


def test_its_encoder_is_pinned_and_has_formats(shipped):
    assert shipped.encoder_peaks
    assert (len(shipped.front_end.encoder_revision), len(shipped.front_end.encoder_digest)) == (40, 32)


@pytest.mark.signoff  # it downloads the encoder
def test_it_finds_both_events_of_a_sentence_and_none_in_everyday_text(shipped):
    rows = [line.split("\t") for line in (DATA / "two-events.tsv").read_text("utf-8").splitlines()]
    missed = []
    for (text, *wanted), events in zip(rows, shipped.extract(row[0] for row in rows), strict=True):
        pairs = (each.split(":") for each in wanted)
        if not all(any(word in e.trigger and kind == e.type for e in events) for word, kind in pairs):
            missed.append(text)
    assert len(missed) <= 0.05 * len(rows), missed
    assert shipped.extract((DATA / "everyday.txt").read_text("utf-8").splitlines()[:40]) == [[]] * 40


@pytest.mark.signoff  # it downloads the encoder
def test_the_integer_encoder_is_close_to_the_float_one(shipped):
    texts = [line.split("\t")[0] for line in (DATA / "two-events.tsv").read_text("utf-8").splitlines()[:16]]
    found, wanted = shipped.integer_encoder.tokens(texts), shipped.tokens(shipped.encode(texts)).float()
    assert (found - wanted).norm() < 0.02 * wanted.norm()


def test_every_layer_does_work(shipped):
    assert shipped.network.conv_weight[:, [0, 2]].any(dim=1).all()
    tokens = torch.cat([tokens for _, tokens in shipped.samples()])
    for layer in trace(shipped, tokens).layers:
        assert ((layer.y != layer.x) & ~layer.saturated).float().mean() >= 0.5


def test_the_samples_run_without_transformers():
    program = """
import sys
from pathlib import Path
from cee_model.folder import SHIPPED
from cee_model.text import load_text_model

model = load_text_model(SHIPPED)
text, tokens = model.samples()[0]
model.decode(text, model.network.logits(tokens.short()))
print({"transformers", "huggingface_hub"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
