import json
import re
import shlex
import shutil

import numpy as np
import pytest
import torch

from cee_model.folder import SHIPPED, load_model
from cee_model.text import TextModel, load_text_model


@pytest.fixture
def deep(live_job):
    """The arguments of a quick 24-layer run."""
    _, folder, tokens = live_job(count=6, length=32, dilations=(1, 2, 4) * 8)
    return ["sim", "--sim", "icarus", "--model", folder, "--input", tokens, "--lanes", 4]


@pytest.fixture
def ties(vectors):
    return ["sim", "--model", vectors / "ties", "--input", vectors / "ties/input.npy"]


def test_the_stored_sentence_gives_its_event(cee, simulator):
    done = cee("sim", "--sim", simulator)
    assert done.status == 0
    assert "收购  [8, 10)" in done.out
    assert "24 of 24 layers" in done.out
    assert "A result comes out every 32 cycles." in done.out


def test_new_text_goes_through_the_encoder_and_stays_text(cee, monkeypatch):
    _, vectors = load_text_model(SHIPPED).samples()[0]
    monkeypatch.setattr(TextModel, "embed", lambda self, text: vectors[8:12])
    text = "$'收购"  # the trigger's vectors fall on the first two characters
    done = cee("sim", f"--text={text}", "--json").json
    assert (done["passed"], done["tokens"], done["text"]) == (True, 4, text)
    assert {event["trigger"] for event in done["events"]} == {"$'"}
    assert f"--text={text}" in shlex.split(done["replay"])


def test_json_and_dump(cee, ties, vectors):
    done = cee(*ties, "--json", "--dump", "out.npz")
    assert done.status == 0
    assert done.json["passed"] and done.json["first_mismatch"] is None
    assert (done.json["tokens"], done.json["layers_checked"], done.json["mismatches"]) == (16, 1, 0)
    with np.load("out.npz") as dump, np.load(vectors / "ties/expected.npz") as expected:
        assert sorted(dump) == sorted(expected)
        for key in expected:
            np.testing.assert_array_equal(dump[key], expected[key])


def test_one_token_of_floats_that_saturate(cee, vectors):
    np.save("x.npy", np.array([[1e6, -1e6, 128.0, 127.99] + [0.5] * 28]))
    done = cee("sim", "--model", vectors / "ties", "--input", "x.npy", "--json").json
    assert (done["passed"], done["tokens"], done["saturated_inputs"], done["cycles_per_token"]) == (True, 1, 3, 1)


def test_saturation_inside_the_layers_is_counted(cee, vectors):
    folder = vectors / "glu-rails"
    model, run = load_model(folder), ["sim", "--sim", "icarus", "--model", folder, "--input", folder / "input.npy"]
    trace = model.trace(torch.tensor(np.load(folder / "input.npy")))
    counts = [int(each.saturated.sum()) for each in (*trace.layers, model.classify(trace.layers[-1].y))]
    report = cee(*run, "--json").json
    assert report["saturated_by_layer"] == counts and counts[0] > 0
    assert (report["saturated_values"], report["saturated_tokens"]) == (sum(counts), trace.saturated.sum())
    assert f"{sum(counts):,} values saturated inside the network" in cee(*run).out


def test_stalls_slow_the_run_and_follow_the_seed(cee, ties):
    def interval(*options):
        return cee(*ties, "--json", "--stall", 0.8, *options).json["cycles_per_token"]

    assert 2 < interval("--seed", 1) == interval("--seed", 1, "--sim", "icarus") != interval("--seed", 2)


FAULTS = {
    "truncation": ("round_saturate", "16], 1'b1}", "16], 1'b0}", 0),
    "leak across tokens": ("input_mapping_buffer", "rst || (emit && last[0])", "rst", 0),
    "layer 17": ("layer_stack", ".bias(biases[n*16+:16])", ".bias(biases[n*16+:16] + 16'(n == 17) * 16'd4)", 17),
    "logits": ("classifier", ".biases, ", ".biases(~biases), ", 24),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_names_its_layer(cee, deep, edited_rtl, fault):
    *edit, layer = FAULTS[fault]
    done = cee(*deep, "--rtl", edited_rtl(*edit), "--json", "--dump", "out.npz")
    wrong = done.json["first_mismatch"]
    assert (done.status, done.json["passed"], wrong["layer"]) == (1, False, layer)
    with np.load("out.npz") as dump:
        produced = dump["logits"] if layer == 24 else dump["layers"][layer]
    assert produced[wrong["token"], wrong["index"]] == wrong["actual"] != wrong["expected"]


def test_a_token_that_is_sent_again_counts_once(cee, live_job, edited_rtl):
    _, folder, tokens = live_job(count=1, length=32, dilations=(1,))
    rtl = edited_rtl("argmax", "assign m_index = 16'(", "assign m_index = 16'd8 + 16'(")
    assert (
        cee("sim", "--sim", "icarus", "--model", folder, "--input", tokens, "--rtl", rtl, "--json").json["mismatches"]
        == 1
    )


def test_a_wrong_table_entry_names_the_first_layer_that_reads_it(cee, live_job, edited_rtl):
    model, folder, tokens = live_job(count=2, length=32, dilations=(1, 2, 4) * 8)
    rtl = edited_rtl("sigmoid_lut", "{\n    8'd128,", "{\n    8'd10,")
    steps = model.trace(torch.tensor(np.load(tokens))).layers
    reads = [(step.conv >= -4) & (step.conv < 4) for step in steps]
    done = cee("sim", "--sim", "icarus", "--model", folder, "--input", tokens, "--rtl", rtl, "--json")
    wrong = done.json["first_mismatch"]
    assert done.status == 1
    assert [wrong["layer"], wrong["token"], wrong["index"]] == torch.stack(reads).nonzero()[0].tolist()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("pe", ".s_valid(conv_valid)", ".s_valid(conv_valid && DILATION != 4)"), "layer 2 gave 0 of 8"),
        (("classifier", ".d(dot_valid && dot_last)", ".d(1'b0)"), "the classifier gave 0 of 1"),
        (("classifier", ".d(dot_valid && dot_last)", ".d(dot_valid)"), "stray data"),
        (("admission", "weights_ready  <= 1'b1", "weights_ready  <= 1'b0"), "weights did not finish"),
        (("gate", "{|saturated, y}", "{|saturated, y ^ 1'bx}"), "got X"),
    ],
)
@pytest.mark.parametrize("top", ["accelerator", "pipeline"])
def test_a_hang_or_a_broken_rule_says_where(cee, deep, edited_rtl, edit, message, top):
    done = cee(*deep, "--top", top, "--rtl", edited_rtl(*edit), "--stall", 0.7)
    assert done.status == 1
    assert message in done.out


def test_the_driver_follows_the_register_map_of_the_copy(cee, ties, edited_rtl):
    rtl = edited_rtl("accelerator", "32'hCEED_0001", "32'hCEED_0002")
    assert "another device answers" in cee(*ties, "--sim", "icarus", "--rtl", rtl).out
    registers = rtl / "dgcnn/registers.rdl"
    registers.write_text(re.sub("(?i)(CEED_?000)1", r"\g<1>2", registers.read_text()))
    assert cee(*ties, "--sim", "icarus", "--rtl", rtl).status == 0


def test_a_result_that_changes_in_a_stall_is_caught(cee, deep, edited_rtl):
    rtl = edited_rtl("stream_fifo", "if (fetch) m_data <=", "m_data <=")
    done = cee(*deep, "--top", "pipeline", "--rtl", rtl, "--stall", 0.7)
    assert done.status == 1
    assert "changed during a stall" in done.out


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        (np.zeros((2, 31), np.int16), "31"),
        (np.zeros((2, 32), np.int32), "int32"),
        (np.full((2, 32), np.nan), "(?i)nan"),
        (np.zeros((0, 32), np.int16), "no tokens|empty"),
    ],
)
def test_bad_tokens(refused, ties, tokens, message):
    np.save("x.npy", tokens)
    assert re.search(message, refused(*ties[:3], "--input", "x.npy"))


def test_bad_options(refused, ties, vectors, live_job, tmp_path):
    _, folder, tokens = live_job(count=1, length=12, dilations=(1,))
    assert "8 lanes do not divide" in refused("sim", "--model", folder, "--input", tokens, "--lanes", 8)
    assert "lane count" in refused(*ties, "--lanes", 0)
    assert "stall" in refused(*ties, "--stall", 1)
    assert "stall" in refused(*ties, "--stall", "nan")
    assert "pipeline.sv" in refused(*ties, "--top", "pipeline", "--rtl", "nowhere")
    assert "cannot write" in refused(*ties, "--dump", "nowhere/out.npz")
    assert "text" in refused(*ties[:3])
    assert "text" in refused("sim", "--text", " ")


def test_bad_model_folders(refused, vectors, tmp_path):
    folder = shutil.copytree(vectors / "ties", tmp_path / "copy")
    run = ["sim", "--model", folder, "--input", folder / "input.npy"]
    (folder / "weights.safetensors").write_bytes(b"junk")
    assert "weights.safetensors" in refused(*run)
    (folder / "config.json").write_text(json.dumps({"format": 2}))
    assert "format 2" in refused(*run)


def test_rtl_that_does_not_compile(cee, ties, edited_rtl, simulator):
    done = cee(*ties, "--sim", simulator, "--rtl", edited_rtl("pe", "endmodule", "wire;\nendmodule"))
    assert done.status == 2
    assert "pe.sv" in done.err


def test_a_missing_or_old_tool(refused, ties, monkeypatch, tmp_path):
    monkeypatch.setenv("CEE_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "verilator is not installed; run `cee setup`" in refused(*ties)
    (tmp_path / "verilator").write_text("#!/bin/sh\necho Verilator 5.006 2023-01-22")
    (tmp_path / "verilator").chmod(0o755)
    assert "version 5.006" in refused(*ties)
