from itertools import product

import torch

from cee_model import arithmetic
from cee_tb.kit.beats import beats, drive
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased, one_lane_at_a_time
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "frac6": {"LANES": 3, "DILATION": 1, "WEIGHT_FRAC": 6},  # a pair, and a lane with no partner
    "frac0": {"LANES": 1, "DILATION": 1, "WEIGHT_FRAC": 0},
    "frac7": {"LANES": 32, "DILATION": 5, "WEIGHT_FRAC": 7},
}


class MacBench(Bench):
    def __init__(self, dut):
        super().__init__(dut)
        self.windows = self.source("s_", "left", "centre", "right")
        self.expected = self.monitor("m_", "conv", "saturated")

    async def convolve(self, idle, taps=None, bias=None, rows=None):
        taps = corner_biased(self.rng, 3, 8) if taps is None else torch.tensor(taps)
        bias = corner_biased(self.rng, 1) if bias is None else torch.tensor([bias])
        lanes, dilation = settings()["LANES"], settings()["DILATION"]
        rows = corner_biased(self.rng, (60, lanes + 2 * dilation)) if rows is None else rows
        windows = [rows[:, tap * dilation :][:, :lanes] for tap in range(3)]
        conv = arithmetic.mac(*windows, taps, bias, settings()["WEIGHT_FRAC"])
        drive(self.dut.taps, taps.tolist())
        drive(self.dut.bias, bias.tolist())
        left, centre, right = windows
        sent = beats(left=left, centre=centre, right=right, conv=conv.value, saturated=conv.saturated.any(1))
        self.expected.extend(sent)
        await self.windows.send(sent, idle)


@scenario()
async def random_weights(dut):
    bench = MacBench(dut)
    await stream_scenarios(bench, bench.convolve, idles=[0, 0.3] * 8)


@scenario()
async def ties_and_rails(dut):
    bench = MacBench(dut)
    await bench.start()
    places = torch.arange(settings()["LANES"] + 2 * settings()["DILATION"])
    ramp = torch.arange(-130, 130)[:, None].expand(-1, len(places))  # meets every tie
    corners = torch.cartesian_prod(*[torch.tensor([-32768, 32767])] * 4)[:, places // settings()["DILATION"] % 4]
    cases = [([0, 1, 0], bias, ramp) for bias in (0, 32767, -32768)]
    cases += [(taps, bias, corners) for taps in product((-128, 127), repeat=3) for bias in (32767, -32768)]
    cases += [([0, 127, 0], rail // 2, one_lane_at_a_time(len(places), rail)) for rail in (32767, -32768)]
    for taps, bias, rows in cases:
        await bench.convolve(0, taps, bias, rows)
        await bench.finish()


def test_mac_array(run_bench):
    run_bench()
