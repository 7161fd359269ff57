"""The datapath under a compiled program, whose loads and passes the bench carries out one at a time."""

import random

import cocotb
import pytest

from cee_host import design
from cee_host.cnn.commands import PARAMETER_TARGETS, Load
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine, constant
from cee_host.layout import WORD
from cee_model.cnn import integer
from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.cnn import loops
from cee_tb.kit.cnn.stimulus import every_feature, long_rows
from cee_tb.kit.stepping import chance, cycle, noise
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2x4": Engine(2, 4, 32, 512, 256).parameters}


class Datapath(Bench):
    def __init__(self, dut):
        super().__init__(dut)
        self.engine = Engine.of(settings())
        self.drain = dict(design.instances("cnn_engine", settings()))["pass_sequencer"]["DRAIN"]
        self.ranges, self.words = self.sink("range_", "word", "count"), self.sink("m_", "word")
        dut.put.value = dut.start.value = 0

    async def check(self, network, images, bits, stall):
        """Every pass must write the model's values. Says if a value was clamped."""
        self.back_pressure, self.program = stall, Program(network, self.engine, images)
        program, inputs = self.program, [corner_biased(self.rng, (images, *network.inputs[0].shape), bits).short()]
        tensors = integer.run(network, inputs)
        arena = program.image + program.input_bytes(inputs)
        arena += b"".join(program.tensors[layer.name].pack(tensors[layer.name]) for layer in network.layers)
        self.memory = [int.from_bytes(arena[at : at + WORD], "little") for at in range(0, len(arena), WORD)]
        saturated = set()
        for each in program.commands:
            if isinstance(each, Load):
                await self.load(each, stall / 4)
            elif await self.run(each):
                saturated.add(network.layers[each.layer].name)
        assert saturated == {each.name for each in network.layers if integer.trace_layer(each, tensors).saturated.any()}
        return bool(saturated)

    async def load(self, load, idle):
        dut, program, put = self.dut, self.program, 1 << constant(f"TARGET_{load.target.upper()}")
        origin = program.parameter_start if load.target in PARAMETER_TARGETS else program.tensor_start
        counts, strides = zip((load.words, 1), *load.loops, strict=True)
        for place, index in enumerate(loops.indices(counts), load.place):
            word = self.memory[origin + load.source + loops.offset(index, strides)]
            await cycle(dut, put=put, put_place=place, put_part=load.part, put_word=word)
            while chance(idle):
                await cycle(dut, put=0, **noise(dut, "put_place", "put_part", "put_word"))
        dut.put.value = 0

    async def begin(self, each):
        """With its output somewhere else in the arena."""
        origin, layout = random.randrange(2**26 - len(self.memory)), self.program.layout
        counts, size = each.counts, self.engine.beat_words
        if each.contiguous:
            counts, size = (1, *counts[1:]), counts[0] * size
        for index in () if each.reduction else loops.indices(counts):
            start = each.target.at(*index[::-1]).start
            self.ranges.append({"word": origin + start, "count": size})
            self.words.extend({"word": word} for word in self.memory[self.program.tensor_start + start :][:size])
        await cycle(self.dut, **noise(self.dut, "setup", "run"))
        await cycle(self.dut, setup=layout.pack("setup_t", each.setup(origin)), run=layout.pack("run_t", each.run()))
        await cycle(self.dut)
        await cycle(self.dut, start=1)

    async def run(self, each):
        """The descriptors hold no longer than the pass sequencer holds them."""
        await self.begin(each)
        dut, saturated, drained = self.dut, False, 0
        while drained < self.drain or self.ranges or self.words:
            await cycle(dut, start=0)
            drained = 0 if dut.scanning.value else drained + 1
            saturated |= bool(dut.saturation.value)
            assert dut.range_valid.value or dut.walking.value == bool(self.ranges)
            assert dut.walking.value or not dut.range_valid.value
        return saturated


async def started(dut):
    bench = Datapath(dut)
    await bench.start()
    return bench


@scenario(60_000)
@cocotb.parametrize((("images", "bits", "stall"), [(2, 11, 0), (1, 16, 0.5)]))
async def every_pass_of_a_network(dut, images, bits, stall):
    bench = await started(dut)
    await bench.check(every_feature(bench.rng, bench.engine.cu_num * 3 // 2), images, bits, stall)
    await bench.finish()


@scenario(40_000)
async def rows_that_fill_the_result_fifo(dut):
    bench = await started(dut)
    cocotb.start_soon(hold_back(bench, 100 + 2 * constant("RESULT_DEPTH") * bench.engine.parts))
    assert await bench.check(long_rows(bench.rng, bench.engine.cu_num, 50), 1, 16, stall=0)
    await bench.finish()


async def hold_back(bench, cycles):
    await bench.until(bench.dut.start)
    bench.back_pressure = 1
    await clocking.cycles(bench.dut, cycles)
    assert bench.dut.scanning.value, "the scan must wait for places"
    bench.back_pressure = 0.3


@scenario(20_000)
async def a_reset_in_mid_pass_leaves_nothing_behind(dut):
    bench = await started(dut)
    network = long_rows(bench.rng, bench.engine.cu_num, 3)
    await bench.check(network, 1, 12, stall=0)
    [each] = bench.program.passes
    for after in range(5, bench.drain + 15, 3):
        await bench.interrupt(bench.run(each), after)
        dut.start.value = 0
        await bench.run(each)
    await bench.finish()


def test_cnn_datapath(run_bench):
    run_bench()


@pytest.mark.signoff
@pytest.mark.parametrize(("simulator", "parameters"), [("verilator", Engine(8, 64, 32, 512, 256).parameters)])
def test_beats_of_two_words(run_bench):
    run_bench()
