"""The block benches notice each kind of fault that they are meant to."""

from pathlib import Path

import numpy as np
import pytest

from cee_model.config import Config
from cee_tb.kit import stimulus
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build

FIFO_BENCH = Path(__file__).parents[1] / "common/test_stream_fifo.py"
MAC_BENCH = Path(__file__).parents[1] / "dgcnn/test_mac_array.py"
FIFO = ("stream_fifo", FIFO_BENCH, {"WIDTH": 8, "DEPTH": 4})
MAC = ("mac_array", MAC_BENCH, {"LANES": 2, "DILATION": 1, "WEIGHT_FRAC": 6})

FAULTS = {
    "data changes in a stall": (FIFO, "if (fetch) m_data <=", "m_data <=", "changed during a stall"),
    "wrong value": (MAC, "<= {w2, w0}", "<= {w1, w0}", r"m_conv, lane \d: expected -?\d+, got"),
    "x when valid": (MAC, "= |saturated_q", "= 1'bx", "m_saturated is X"),
    "missing beats": (MAC, ".d(s_valid)", ".d(1'b0)", "time-out: m_\\* stopped after 0 beats"),
    "extra beats": (MAC, ".d(s_valid)", ".d(s_valid || m_valid)", "was not expected|expected -?\\d+, got"),
    "no reset": (
        MAC,
        "(.clk, .rst, .d(s_valid)",
        "(.clk, .rst(rst && $time < 20), .d(s_valid)",
        "was not expected|, got",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_named(edited_rtl, tmp_path, fault):
    (top, bench, given), old, new, message = FAULTS[fault]
    with pytest.raises(runner.SimulationError, match=message):
        runner.run(Build("icarus", top, given, edited_rtl(top, old, new)), bench, tmp_path)


@pytest.mark.parametrize("gate", ["highway", "input", "glu"])
def test_most_random_models_stay_alive_for_24_layers(gate):
    def share_alive(draw):
        rng, alive = np.random.default_rng(1), []
        for weight_frac in range(8):
            formats = {"data_frac": 6 + weight_frac % 7, "weight_frac": weight_frac, "fc_frac": 8}
            config = Config(length=64, dilations=(1, 2, 4) * 8, gate=gate, classes=2, **formats)
            alive.append(stimulus.liveness(draw(rng, config), stimulus.live_tokens(rng, config, 4)) >= 0.5)
        return np.mean(alive)

    assert share_alive(stimulus.live_model) >= 0.75
    assert share_alive(stimulus.wild_model) <= 0.25
