import random

import cocotb
import torch
from cocotb.triggers import RisingEdge

from cee_host.cnn import descriptor
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine
from cee_host.layout import WORD
from cee_model.cnn import integer
from cee_model.cnn.network import Layer, Network, Pool, Window
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.cnn.stimulus import every_combination, every_feature, long_rows, random_lrn
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

LAYOUT = descriptor.Layout.of()
PARAMETERS = {"2x4": Engine(2, 4, 16, 32, 16).parameters, "4x4": Engine(4, 4, 16, 64, 32).parameters}


async def serve_reads(dut, memory, base, source, stall, seen):
    coming = []
    while True:
        dut.read_ready.value = random.random() >= stall
        await RisingEdge(dut.clk)
        seen["saturation"] |= bool(dut.saturation.value)
        seen["steps"] += bool(dut.array_busy.value)
        if dut.s_valid.value and dut.s_ready.value:
            coming.pop(0)
        if dut.read_valid.value and dut.read_ready.value:
            coming += memory[int(dut.read_word.value) - base :][: int(dut.read_count.value)]
        source.offer({"data": coming[0]}) if coming and random.random() >= stall else source.rest()


async def run_passes(bench, network, images, stall):
    """Checks every pass on two images, each time with the tensors somewhere else. Says if a value was clamped."""
    dut, engine = bench.dut, Engine.of(settings())
    bench.back_pressure, dut.loading.value, dut.read_ready.value = stall, 0, 0
    source, ranges, words = bench.source("s_", "data"), bench.sink("write_", "word", "count"), bench.sink("m_", "data")
    tensors, program = integer.run(network, images), Program(network, engine, 2)
    arena = program.image + program.input_bytes(tensors[0])
    arena += b"".join(placed.pack(x) for placed, x in zip(program.tensors[1:], tensors[1:], strict=True))
    memory = [int.from_bytes(arena[at : at + WORD], "little") for at in range(0, len(arena), WORD)]
    await bench.start()
    saturated = False
    for each in program.passes:
        f, seen = each.fields, {"saturation": False, "steps": 0}
        dut.rst.value = 1
        for _ in range(3):  # between passes the descriptor may be anything
            dut.descriptor.value = random.getrandbits(len(dut.descriptor))
            await RisingEdge(dut.clk)
        base = random.randrange(2**26 - len(memory))
        moved = {name: base + start for name, start in f.items() if name.endswith("_start")}
        dut.descriptor.value, dut.loading.value = LAYOUT.pack(f | moved), 1
        dut.row_words.value = each.conv.row_words
        for beat in beats(data=memory[f["parameters"] :][: each.parameter_words]):
            source.offer(beat)
            await RisingEdge(dut.clk)
            source.rest()
            if random.random() < stall / 4:
                await RisingEdge(dut.clk)
        dut.rst.value = dut.loading.value = 0
        starts = [f["output_start"] + row * f["output_stride"] for row in range(2 * f["pool_height"])]
        ranges.extend({"word": base + start, "count": f["pool_width"]} for start in starts)
        words.extend({"data": word, "pass": each} for start in starts for word in memory[start:][: f["pool_width"]])
        serving = cocotb.start_soon(serve_reads(dut, memory, base, source, stall, seen))
        await bench.finish(patience=30_000 if stall else 10_000)
        serving.cancel()
        source.rest()
        assert seen["steps"] == 2 * f["conv_height"] * f["conv_width"] * each.conv.window.taps * f["parts"]
        saturated |= seen["saturation"]
    return saturated


@scenario(60_000)
@cocotb.parametrize((("stall", "bits"), [(0, 12), (0.7, 16)]))
async def every_pass_of_a_network(dut, stall, bits):
    bench = Bench(dut)
    network = every_feature(bench.rng, settings()["CU_NUM"] * 5 // 2)
    assert await run_passes(bench, network, corner_biased(bench.rng, (2, *network.shape), bits), stall) == (bits == 16)


@scenario(20_000)
async def every_combination_of_modes(dut):
    bench = Bench(dut)
    network = every_combination(bench.rng, settings()["CU_NUM"])
    await run_passes(bench, network, corner_biased(bench.rng, (2, *network.shape), 12), stall=0)


@scenario(40_000)
async def rows_that_fill_the_fifos(dut):
    bench = Bench(dut)
    network = long_rows(bench.rng, settings()["CU_NUM"], min(settings()["POOL_DEPTH"] // 2, 270))
    assert not await run_passes(bench, network, corner_biased(bench.rng, (2, *network.shape), 12), stall=0.6)


@scenario(5_000)
async def the_lowest_bits_of_factors_and_reciprocals_count(dut):
    """They show only in many large values, and in averages that fall next to a tie."""
    bench, shape = Bench(dut), (settings()["CU_NUM"], 64, 4)
    twelfths = Pool(Window((21, 1), (3, 4), (3, 1)), "average")
    layers = (
        Layer("lrn", 0, random_lrn(bench.rng, 2, 2**20), shape, 8, 0),
        Layer("pooled", 0, random_lrn(bench.rng, 0, 2**20), (shape[0], 21, 1), 8, 0, pool=twelfths),
    )
    images = torch.tensor(bench.rng.integers(-(2**15), 2**15, (2, *shape)))
    assert not await run_passes(bench, Network(shape, 8, layers), images, stall=0)


def test_cnn_datapath(run_bench):
    run_bench()
