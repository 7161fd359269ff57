import torch
from cocotb.triggers import RisingEdge

from cee_host.layout import MISFRAMED, SATURATED
from cee_model import arithmetic
from cee_tb.kit import clocking
from cee_tb.kit.beats import adding, beats, drive, token_beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased, one_lane_at_a_time
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "three-beats": {"LANES": 2, "BEATS": 3, "CLASSES": 3, "FC_FRAC": 7},
    "one-beat": {"LANES": 1, "BEATS": 1, "CLASSES": 1, "FC_FRAC": 15},
    "no-fraction": {"LANES": 8, "BEATS": 4, "CLASSES": 6, "FC_FRAC": 0},
}


class ClassifierBench(Bench):
    def __init__(self, dut):
        super().__init__(dut)
        self.lanes, self.classes = settings()["LANES"], settings()["CLASSES"]
        self.length = self.lanes * settings()["BEATS"]
        self.tokens = self.source("s_", "last", "flags", "data")
        self.expected = self.monitor("m_", "flags", "logits", "argmax")
        self.loaded = False
        dut.write_class.value = 0

    def set_bias(self, bias):
        self.bias = bias
        drive(self.dut.biases, bias.tolist())

    async def load(self, weight, bias):
        self.weight, self.loaded = weight, False
        self.set_bias(bias)
        for k, rows in enumerate(weight.view(self.classes, -1, self.lanes).tolist()):
            for row, data in enumerate(rows):
                self.dut.write_class.value, self.dut.write_row.value = 1 << k, row
                drive(self.dut.write_data, data)
                await RisingEdge(self.dut.clk)
        self.dut.write_class.value = 0
        drive(self.dut.write_data, corner_biased(self.rng, self.lanes, 8).tolist())
        await clocking.cycles(self.dut, 1)
        self.loaded = True

    async def classify(self, y, idle):
        logits = arithmetic.classify(y, self.weight, self.bias, settings()["FC_FRAC"])
        # However long a token is, most have no flag, so that the logits alone decide.
        flags = torch.tensor(self.rng.choice([0] * 8 * settings()["BEATS"] + [1, 2], (len(y), settings()["BEATS"])))
        misframed = (flags == MISFRAMED).any(1)
        saturated = (flags == SATURATED).any(1) | logits.saturated.any(1)
        merged = misframed * MISFRAMED | saturated * SATURATED
        self.expected.extend(beats(flags=merged, logits=logits.value, argmax=logits.value.argmax(1), y=y))
        await self.tokens.send(adding(token_beats(self.lanes, data=y), flags=flags.flatten()), idle)


@scenario()
async def reloaded_weights(dut):
    bench = ClassifierBench(dut)

    async def traffic(idle):
        if not bench.loaded or bench.rng.random() < 0.5:
            await bench.load(
                corner_biased(bench.rng, (bench.classes, bench.length), 8), corner_biased(bench.rng, bench.classes)
            )
        y = corner_biased(bench.rng, (30, bench.length)) >> torch.tensor(bench.rng.integers(12, size=(30, 1)))
        await bench.classify(y, idle)

    await stream_scenarios(bench, traffic, idles=[0, 0.3, 0.7] * 3)


@scenario()
async def largest_sums_do_not_wrap(dut):
    bench = ClassifierBench(dut)
    await bench.start()
    for weight in (-128, 127):
        for bias in (-32768, 32767):
            await bench.load(torch.full((bench.classes, bench.length), weight), torch.full((bench.classes,), bias))
            await bench.classify(torch.tensor([[-32768], [32767], [0]]).expand(-1, bench.length), 0)
            await bench.finish()


@scenario()
async def each_class_saturates_alone(dut):
    bench = ClassifierBench(dut)
    await bench.start()
    await bench.load(torch.full((bench.classes, bench.length), 64), torch.zeros(bench.classes, dtype=torch.long))
    y = torch.zeros(2, bench.length, dtype=torch.long)
    y[:, 0] = torch.tensor([1, -1]) * max(1, 2 ** settings()["FC_FRAC"] // 32)
    for bias in torch.cat([one_lane_at_a_time(bench.classes, rail) for rail in (32767, -32768)]):
        bench.set_bias(bias)
        await bench.classify(y, 0)
        await bench.finish()


def test_classifier(run_bench):
    run_bench()
