import torch

from cee_model import arithmetic
from cee_tb.beats import beats, drive
from cee_tb.bench import Bench, scenario, stream_scenarios
from cee_tb.settings import settings
from cee_tb.stimulus import awkward

PARAMETERS = {
    "frac6": {"LANES": 2, "WEIGHT_FRAC": 6},
    "frac0": {"LANES": 1, "WEIGHT_FRAC": 0},
    "frac7": {"LANES": 32, "WEIGHT_FRAC": 7},
}


class MacBench(Bench):
    def __init__(self, dut):
        super().__init__(dut)
        self.windows = self.source("s_", "left", "centre", "right")
        self.expected = self.monitor("m_", "conv", "saturated")

    async def convolve(self, idle, taps=None, bias=None, windows=None):
        taps = awkward(self.rng, 3, 8) if taps is None else torch.tensor(taps)
        bias = awkward(self.rng, 1) if bias is None else torch.tensor([bias])
        windows = awkward(self.rng, (3, 60, settings()["LANES"])) if windows is None else windows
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
    lanes = settings()["LANES"]
    ramp = torch.arange(-130, 130)[:, None].expand(3, -1, lanes)  # meets every tie
    corners = torch.cartesian_prod(*[torch.tensor([-32768, 32767])] * 3).T[..., None].expand(3, -1, lanes)
    cases = [([0, 1, 0], bias, ramp) for bias in (0, 32767, -32768)]
    cases += [([tap] * 3, bias, corners) for tap in (-128, 127) for bias in (32767, -32768)]
    for taps, bias, windows in cases:
        await bench.convolve(0, taps, bias, windows)
        await bench.finish()


def test_mac_array(run_bench):
    run_bench()
