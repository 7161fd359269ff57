import random
from collections import deque

import cocotb
import torch
from cocotb.triggers import FallingEdge

from cee_host import design
from cee_model import arithmetic
from cee_tb.kit.beats import beats, drive
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased, one_lane_at_a_time
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "glu": {"LANES": 2, "GATE": 2, "OPENING_DELAY": 1, "STAGES": 2},
    "glu-wide": {"LANES": 32, "GATE": 2, "OPENING_DELAY": 1, "STAGES": 1},
    "highway": {"LANES": 2, "GATE": 0, "OPENING_DELAY": 1, "STAGES": 1},
    "input": {"LANES": 32, "GATE": 1, "OPENING_DELAY": 2, "STAGES": 1},
}


async def play_sigmoid(dut, openings):
    """Give each beat's opening OPENING_DELAY cycles after the beat, and noise in between."""
    due = deque([None] * settings()["OPENING_DELAY"])
    while True:
        await FallingEdge(dut.clk)
        due.append(openings.popleft() if openings and dut.s_valid.value else None)
        drive(dut.s_opening, due.popleft() or random.getrandbits(len(dut.s_opening)))


@scenario()
async def mixes_input_and_convolution(dut):
    lanes, kind = settings()["LANES"], design.GATES[settings()["GATE"]]
    bench, openings = Bench(dut), deque()
    source, expected = bench.source("s_", "x", "conv"), bench.monitor("m_", "y", "saturated")
    cocotb.start_soon(play_sigmoid(dut, openings))

    async def traffic(idle):
        x, conv = corner_biased(bench.rng, (2, 400, lanes))
        corners = bench.rng.choice([0, 1, 128, 255, 256], x.shape)  # 128 makes a tie of every odd step
        opening = torch.tensor(bench.rng.integers(257, size=x.shape))
        opening[::3] = torch.tensor(corners[::3])
        # With an opening of 1 the step is the product, so these land on each side of a tie.
        near_tie = torch.tensor(bench.rng.choice([-129, -128, -127, 127, 128, 129], x[1::5].shape))
        x[1::5], conv[1::5], opening[1::5] = 0, near_tie, 1
        x[-lanes:] = conv[-lanes:] = one_lane_at_a_time(lanes, int(bench.rng.choice([-32768, 32767])))
        opening[-lanes:] = 256
        y = arithmetic.gate(kind, x, conv, opening)
        sent = beats(x=x, conv=conv, opening=opening, y=y.value, saturated=y.saturated.any(1))
        openings.clear()
        openings.extend(beat["opening"] for beat in sent)
        expected.extend(sent)
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic)


def test_gate(run_bench):
    run_bench()
