"""`cee sim --top system` and `--backend system`, on a tiny random encoder."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cee_host import system
from cee_model.text import save_text_model

TEXT = "甲公司收购了乙。 丙质押"


@pytest.fixture(autouse=True)
def small_array(monkeypatch):
    """The build of tb/system."""
    monkeypatch.setattr(system, "ARRAY", (2, 32))


def test_sim_prints_and_dumps_what_the_rtl_gave(cee, live_reader):
    reader, folder = live_reader()
    found = cee("sim", "--top", "system", "--model", folder, "--text", TEXT, "--dump", "out.npz", "--json").json
    assert (found["passed"], found["tokens"], found["layers_checked"], found["mismatches"]) == (True, 12, 2, 0)
    assert 0 < found["encoder_macs"] < 2 * 32 * found["encoder_cycles"]
    [events] = reader.extract([TEXT], reader.all_integer_logits)
    assert events and found["events"] == [vars(event) for event in events]
    dumped, tokens = np.load("out.npz"), reader.integer_encoder.tokens([TEXT])
    assert dumped["tokens"].dtype == np.int16 and np.array_equal(dumped["tokens"], tokens)
    assert np.array_equal(dumped["layers"], [layer.y for layer in reader.network.trace(tokens).layers])

    replayed = cee(*shlex.split(found["replay"])[1:-1])  # without --waves, which needs another build
    assert "a 2x32 array and 4 lanes" in replayed.out and f"{found['encoder_cycles']:,} cycles" in replayed.out
    assert "The encoder's 14 tensors, 2 of 2 layers and the logits equal the model" in replayed.out


def test_the_system_backend_equals_the_integer_one(cee, live_reader):
    _, folder = live_reader()
    event = {"type": "收购", "trigger": {"word": "收购", "span": [3, 5]}}
    records = [{"text": text, "events": [event]} for text in (TEXT, "丁公司收购")]
    Path("test.json").write_text("\n".join(map(json.dumps, records)))

    def both(*arguments):
        return (cee(*arguments, "--model", folder, "--backend", backend) for backend in ("system", "integer"))

    simulated, computed = both("extract", "--text", f"{TEXT}\n。\n丁")
    assert simulated.status == 0 and simulated.out == computed.out and "trigger" in simulated.out
    simulated, computed = (done.json for done in both("eval", "test.json", "--json"))
    assert simulated["passed"] and simulated["encoder_cycles"] > 0
    assert {key: simulated[key] for key in computed} == computed | {"backend": "system"}


def test_a_folder_without_formats_says_how_to_get_them(refused, live_reader):
    save_text_model(replace(live_reader()[0], encoder_peaks={}), Path("old"))
    for command in (["sim", "--top", "system"], ["extract", "--backend", "system"]):
        assert "cee quantize DIR --out DIR --calibrate FILE" in refused(*command, "--model", "old", "--text", TEXT)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--top", "system", "--input", "x.npy"], "starts from text"),
        (["--top", "system", "--cu", 16], "at least 32 output channels"),
        (["--top", "system", "--vec", 0], "0x32"),
        (["--top", "system", "--lanes", 3], "lane count"),
        (["--top", "system", "--stall", 1], "stall chance"),
        (["--top", "system", "--text", " "], "empty or blank"),
        (["--top", "system", "--text", "。"], "no sentence"),
        (["--vec", 16], "only --top system"),
    ],
    ids=str,
)
def test_bad_options_are_refused_before_the_encoder_is_loaded(refused, monkeypatch, arguments, cause):
    monkeypatch.delattr("cee_model.text.model.Encoder")
    assert cause in refused("sim", *arguments)
