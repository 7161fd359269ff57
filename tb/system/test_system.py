"""The encoder on the CNN engine, and the accelerator on the tokens that it wrote, in one simulation."""

from pathlib import Path

import numpy as np
import pytest
import torch

from cee_host import system
from cee_model.corpus import read_corpus, sentences_of
from cee_model.folder import SHIPPED
from cee_model.text import integer_encoder, load_text_model
from cee_model.text.sentences import split_sentences
from cee_tb.checked.simulate import simulate
from cee_tb.checked.system.job import SystemJob

ROOT = Path(__file__).parents[2]
FEWFC = ROOT.parent / "shared/data/fewfc"


@pytest.fixture
def run(simulator, seed, tmp_path_factory):
    def start(reader, folder, texts, **options):
        scratch = tmp_path_factory.mktemp("run")
        options = {"engine": system.choose_engine(2), "lanes": 4, "simulator": simulator, "seed": seed} | options
        return simulate(SystemJob.reading(reader, texts, scratch, model=folder, **options), scratch)

    return start


def assert_equals_the_integer_model(done, reader, texts):
    """Which is given each text alone, so that no sentence can have changed another's result."""
    assert done.report.passed, done.report.failure()
    tokens = [reader.integer_encoder.tokens([text]) for text in texts]
    assert np.array_equal(done.kept("tokens"), np.concatenate(tokens))
    assert np.array_equal(done.kept("logits"), np.concatenate([reader.network.logits(each) for each in tokens]))


def test_short_sentences_share_a_pass(run, live_reader):
    (reader, folder), texts = live_reader(), ["甲 ", "乙收购"]
    done = run(reader, folder, texts)
    assert_equals_the_integer_model(done, reader, texts)
    report = done.report
    assert (report.tokens, report.encoder_batches, len(report.encoder_layers)) == (5, 1, 14)
    assert len(np.unique(done.kept("logits"), axis=0)) == 5
    assert report.encoder_cycles == pytest.approx(sum(cost.cycles for cost in done.job.costs), rel=0.1)
    alone = map(reader.integer_encoder.batch, zip(done.job.batches[0].pieces))
    assert report.encoder_macs == sum(batch.network.macs for batch in alone)


@pytest.mark.only("verilator")
def test_windows_and_several_batches_under_stalls(run, live_reader, monkeypatch):
    monkeypatch.setattr(integer_encoder, "BATCH_TOKENS", 32)
    (reader, folder), texts = live_reader(), ["丁", "乙公司收购了丙公司" * 2, "质押。 a1😀"]
    done = run(reader, folder, texts, stall=0.3)
    assert_equals_the_integer_model(done, reader, texts)
    assert done.report.encoder_batches == 2


@pytest.mark.only("icarus")
def test_tokens_that_do_not_fill_their_beats(run, live_reader):
    reader, folder = live_reader(length=12)
    assert_equals_the_integer_model(run(reader, folder, ["收购"]), reader, ["收购"])


@pytest.mark.only("icarus")
def test_a_fault_in_the_engine_is_named_and_reaches_the_logits(run, live_reader, edited_rtl):
    reader, folder = live_reader()
    done = run(reader, folder, ["购"], rtl=edited_rtl("line_evaluator", "1'b1, (FRAC - 1)'(0)", "FRAC'(0)"))
    wrong = done.report.first_mismatch
    assert (done.report.passed, wrong.layer, wrong.name) == (False, 1, "embeddings.norm")
    assert "the encoder's layer 1 (embeddings.norm)" in done.report.failure()
    assert wrong.cause.signal.startswith("system_harness.u_cnn_engine.")
    # The accelerator worked on what the engine wrote, and not on the model's tokens.
    tokens = torch.tensor(np.array(done.kept("tokens")))
    assert not tokens.equal(reader.integer_encoder.tokens(["购"]))
    assert np.array_equal(done.kept("logits"), reader.network.logits(tokens))


@pytest.mark.only("icarus")
def test_a_fault_in_the_accelerator_is_named(run, live_reader, edited_rtl):
    reader, folder = live_reader()
    report = run(reader, folder, ["购"], rtl=edited_rtl("gate", "8'd128", "8'd0")).report
    wrong = report.first_mismatch
    assert (report.passed, wrong.layer, wrong.token, wrong.cause.block) == (False, 0, 0, "gate")
    assert not any(layer.mismatches for layer in report.encoder_layers)


@pytest.mark.signoff
@pytest.mark.only("verilator")
def test_bert_on_twenty_real_sentences(run):
    """The longest of FewFC, and its shortest. Without that corpus, the project's own stand in."""
    if FEWFC.is_dir():
        train, test = ([s.text for s in sentences_of(read_corpus(FEWFC / f"{x}.json"))] for x in ("train", "test"))
    else:
        test = [line.split("\t")[0] for line in (ROOT / "model/data/two-events.tsv").read_text().splitlines()]
        train = ["".join(test).replace("。", "；")[:510]]
    longest = max(train, key=lambda text: max(len(each.text) for each in split_sentences(text)))
    texts = [longest, *sorted({*train, *test}, key=lambda text: (len(text), text))[:19]]
    reader = load_text_model()
    done = run(reader, SHIPPED, texts, engine=system.choose_engine(64))
    assert len(done.job.batches[0].pieces[0].text) > 400
    assert_equals_the_integer_model(done, reader, texts)
