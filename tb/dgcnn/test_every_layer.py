"""Checked runs of the whole design: every layer and the logits, against known answers and the golden model."""

import numpy as np
import pytest
import torch

from cee_host import design
from cee_host.dgcnn import timing
from cee_model.config import MAX_CLASSES, MAX_LENGTH
from cee_model.folder import load_model
from cee_tb.checked.dgcnn.checker import CHUNK_TOKENS
from cee_tb.kit import stimulus

KNOWN = ["ee-dgcnn", "extremes", "far-taps", "glu-gate", "glu-rails", "input-gate", "long-sum", "paper-size", "ties"]
RANDOM = {
    "one-lane": (1, {"length": 7, "dilations": (1, 16, 3), "gate": "input", "weight_frac": 0, "classes": 1}),
    "dilation-past-length": (2, {"length": 4, "dilations": (9, 4, 1), "gate": "glu", "data_frac": 12}),
    "dilation-5": (4, {"length": 20, "dilations": (1, 2, 5) * 8, "classes": 67}),
    "one-beat-tokens": (16, {"length": 16, "dilations": (7, 16, 15, 1), "data_frac": 6, "fc_frac": 15}),
}


def measured(report):
    return timing.Timing(report.cycles_per_token, report.latency_cycles, report.layer_latency_cycles)


def test_no_known_answer_is_left_out(vectors):
    assert sorted(path.parent.name for path in vectors.glob("*/expected.npz")) == KNOWN


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(check, vectors, name):
    folder = vectors / name
    config = load_model(folder).config
    lanes = design.choose_lanes(config)
    for stall in (0.4, 0):
        run = check(folder, folder / "input.npy", lanes, top="accelerator", stall=stall, keep_layers=True)
        with np.load(folder / "expected.npz") as expected:
            np.testing.assert_array_equal(run.kept("layers").swapaxes(0, 1), expected["layers"])
            for key in ("logits", "argmax"):
                np.testing.assert_array_equal(run.kept(key), expected[key], key)
    assert measured(run.report) == timing.predict(config, lanes)


@pytest.mark.parametrize("lanes", [1, 2, 8, 16])
def test_the_accelerator_at_other_lane_counts(check, live_job, lanes):
    model, folder, tokens = live_job(count=50, length=48, dilations=(3, 16))
    report = check(folder, tokens, lanes, top="accelerator").report
    assert measured(report) == timing.predict(model.config, lanes)


@pytest.mark.only("verilator")
@pytest.mark.parametrize(("latency", "limit"), [(30, 33.6), (100, 35)])
def test_a_1000_token_job_runs_at_the_speed_of_the_bus(check, vectors, tmp_path, seed, latency, limit):
    folder = vectors / "paper-size"
    np.save(tmp_path / "x.npy", stimulus.live_tokens(np.random.default_rng(seed), load_model(folder).config, 1000))
    report = check(folder, tmp_path / "x.npy", 32, top="accelerator", memory_latency=latency, chunk=1000).report
    assert 32_000 + 2 * latency < report.job_cycles <= 1000 * limit


@pytest.mark.parametrize("name", RANDOM)
def test_random_live_models(check, live_job, name):
    lanes, shape = RANDOM[name]
    model, folder, tokens = live_job(count=300, **shape)
    assert stimulus.liveness(model, torch.tensor(np.load(tokens))) >= 0.5
    check(folder, tokens, lanes, stall=0.6)
    assert measured(check(folder, tokens, lanes).report) == timing.predict(model.config, lanes)


@pytest.mark.only("verilator")
@pytest.mark.parametrize(("lanes", "interval", "latency"), [(32, 32, 217), (4, 256, 435)])
def test_full_size_cycle_counts(check, vectors, tmp_path, seed, lanes, interval, latency):
    folder = vectors / "paper-size"
    config = load_model(folder).config
    # More tokens than the result FIFO has places, so that the rate is the sustained one.
    np.save(tmp_path / "x.npy", stimulus.live_tokens(np.random.default_rng(seed), config, 20))
    cycles = measured(check(folder, tmp_path / "x.npy", lanes).report)
    assert cycles == timing.predict(config, lanes)
    assert cycles.cycles_per_token == interval
    assert cycles.latency_cycles <= latency
    assert lanes != 4 or cycles.latency_cycles <= 1.7 * cycles.layer_latency_cycles


@pytest.mark.parametrize(("length", "classes", "lanes"), [(MAX_LENGTH, 2, 32), (2, MAX_CLASSES, 1)])
def test_the_stated_limits(check, live_job, length, classes, lanes):
    _, folder, tokens = live_job(count=2, length=length, classes=classes, dilations=(16,))
    check(folder, tokens, lanes, top="accelerator")


@pytest.mark.only("verilator")
def test_a_run_of_several_chunks(check, live_job):
    shape = {"length": 8, "dilations": (1, 3)}
    count = 2 * CHUNK_TOKENS + 1
    model, folder, tokens = live_job(count=count, **shape)
    run = check(folder, tokens, 4, top="accelerator")
    assert (run.report.tokens, run.report.cycles_per_token) == (count, 2)
    np.testing.assert_array_equal(run.kept("logits"), model.logits(torch.tensor(np.load(tokens))))


@pytest.mark.only("icarus")
@pytest.mark.parametrize("block", ["MAPPING", "MAC", "SIGMOID", "GATE", "LOGIT"])
def test_a_stage_is_one_constant(check, live_job, edited_rtl, block):
    now = timing.stages()[block]
    rtl = edited_rtl("dgcnn_pkg", f"{block}_STAGES = {now}", f"{block}_STAGES = {now + 2}")
    model, folder, tokens = live_job(count=150, length=4, dilations=(1, 5, 2))
    cycles = measured(check(folder, tokens, 4, rtl=rtl).report)
    assert cycles == timing.predict(model.config, 4, rtl)
    assert cycles.latency_cycles == timing.predict(model.config, 4).latency_cycles + (2 if block == "LOGIT" else 6)
