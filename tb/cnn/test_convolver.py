import random

import torch
from cocotb.triggers import RisingEdge

from cee_tb.kit import clocking
from cee_tb.kit.beats import beats, pack
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "2x2": {"VEC_SIZE": 2, "CU_NUM": 2, "DEPTH": 8},
    "two-banks": {"VEC_SIZE": 8, "CU_NUM": 16, "DEPTH": 4},
}


class ConvolverBench(Bench):
    def __init__(self, dut):
        super().__init__(dut)
        self.vec, self.cu = settings()["VEC_SIZE"], settings()["CU_NUM"]
        self.words, self.taps = self.source("load_", "data"), self.source("s_", "first", "last", "values")
        self.expected = self.monitor("m_", "sums")
        dut.loading.value = 0

    async def convolve(self, idle, weights, biases, values):
        """`weights` is [steps, channels, vector], and `values` [windows, steps, vector]."""
        dut, scales = self.dut, self.rng.integers(2**24, size=self.cu).tolist()
        words = [pack(pair, 64) for pair in zip(biases.tolist(), scales, strict=True)]
        words += [pack(part.tolist(), 8 * len(part)) for entry in weights.flatten(1) for part in entry.split(64)]
        dut.loading.value = 0
        await RisingEdge(dut.clk)
        dut.loading.value = 1
        await self.words.send(beats(data=words), idle)
        dut.loading.value = 0
        await clocking.cycles(dut, 1)
        assert dut.scales.value == pack(scales, len(dut.scales))
        self.expected.extend(beats(sums=torch.einsum("wsv,scv->wc", values, weights) + biases))
        step = torch.arange(len(weights)).repeat(len(values))
        await self.taps.send(beats(first=step == 0, last=step == len(weights) - 1, values=values.flatten(0, 1)), idle)


@scenario(30_000)
async def windows_of_every_length(dut):
    bench = ConvolverBench(dut)

    async def traffic(idle):
        most = min(settings()["DEPTH"], 8)  # the test below has the longest
        steps = random.choice([1, most, random.randint(1, most)])
        weights, values = (
            corner_biased(bench.rng, (steps, bench.cu, bench.vec), 8),
            corner_biased(bench.rng, (15, steps, bench.vec)),
        )
        await bench.convolve(idle, weights, corner_biased(bench.rng, bench.cu, 32), values)

    await stream_scenarios(bench, traffic, idles=[0, 0.3] * 6)


@scenario(60_000)
async def sums_pass_32_bits(dut):
    """In the longest window. The weights' last bits and the third window are random, so that every entry counts."""
    bench, steps = ConvolverBench(dut), settings()["DEPTH"]
    await bench.start()
    values = corner_biased(bench.rng, (3, steps, bench.vec))
    values[0], values[1] = -32768, 32767
    for bias in (2**31 - 1, -(2**31)):
        weights = torch.tensor(bench.rng.integers(-128, -126, (steps, bench.cu, bench.vec)))
        await bench.convolve(0, weights, torch.full((bench.cu,), bias), values)
        await bench.finish()


def test_convolver(run_bench):
    run_bench()
