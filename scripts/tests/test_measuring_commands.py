"""synth and bench."""

from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from cee_cli.benchmarks import hardware, paper, workload
from cee_cli.synthesis import area
from cee_cli.synthesis.resources import Block
from cee_model.folder import load_model


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["synth", "--lanes", 3], "lane count"),
        (["synth", "--classes", 513], "1 to 512"),
        (["synth", "--vec", 32, "--cu", 2], "32x2"),
        (["synth", "--model", "nowhere"], "no such model"),
        (["bench", "--mhz", "nan"], "positive"),
        (["bench", "--engine-mhz", 0], "--engine-mhz must be a positive"),
        (["bench", "--corpus", "nowhere.json"], "nowhere.json"),
        (["bench", "--only", "checking", "--corpus", "a.json"], "leaves out"),
        (["bench", "--only", "checking", "--plots", "here"], "leaves out"),
    ],
    ids=str,
)
def test_bad_options_are_refused_at_once(refused, arguments, cause):
    assert cause in refused(*arguments)


def test_the_network_is_that_of_the_known_answers(vectors):
    assert load_model(vectors / "paper-size").config == paper.NETWORK
    assert workload.gops(1e6) == pytest.approx(2 * 1024 * (24 * 4 + 34) / 1e3)


def test_the_hardware_table_and_plots_come_from_a_simulation(cee, monkeypatch):
    small = paper.NETWORK.model_copy(update={"length": 8, "dilations": (1, 2), "classes": 2})
    monkeypatch.setattr(workload, "NETWORK", small)
    monkeypatch.setattr(hardware, "LANES", (4,))
    monkeypatch.setattr(area, "by_block", lambda *_: {"pe": Block((), 2, Counter(DSP48E2=24))})
    found = cee("bench", "--only", "hardware", "--mhz", 100, "--plots", "a plot", "--json").json["hardware"]
    (build,) = found["builds"]
    assert (build["cycles_per_token"], build["layer_spans"], build["dsp"]) == (2, [[8, 9], [15, 16]], 24)
    assert build["gops"] == workload.gops(50e6)
    assert "projected at 100 MHz" in hardware.describe(found)
    for name in ("overlap", "throughput", "sigmoid"):
        assert len(Image.open(Path("a plot", f"{name}.png")).getcolors(1 << 16)) > 50


@pytest.mark.signoff
def test_synth_prints_the_same_totals_in_both_forms(cee, vectors):
    arguments = ["synth", "--model", vectors / "ties", "--classes", 5, "--vec", 2, "--cu", 2, "--route", "none"]
    found, table = cee(*arguments, "--json").json, cee(*arguments).out
    totals = [line.split()[1:] for line in table.splitlines() if line.startswith("total")]
    keys = ("dsp", "lut", "ff", "bram")
    assert [[float(word.replace(",", "")) for word in row] for row in totals] == [
        [counts[key] for key in keys] for counts in (found, found["cnn"])
    ]
    assert found["blocks"]["dot_products"]["dsp"] == 5 * found["lanes"]
    assert 3 <= found["dsp_per_lane_layer"] <= 4
