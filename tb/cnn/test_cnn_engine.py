"""The engine through its driver: whole networks, bad descriptors, bus errors and aborts."""

import itertools
import random
from dataclasses import replace

import cocotb
import pytest
from cocotbext.axi import AxiResp

from cee_host.cnn import descriptor
from cee_host.cnn.compiler import Program
from cee_host.cnn.driver import CnnEngine
from cee_host.cnn.engine import Engine
from cee_host.device import DeviceError
from cee_host.layout import WORD
from cee_model.cnn import integer
from cee_model.errors import InputError
from cee_tb.kit import clocking
from cee_tb.kit.axi.system import AxiSystem, bus_error
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.stimulus import every_feature, long_rows
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

LAYOUT = descriptor.Layout.of()
PARAMETERS = {"2x4": {**Engine(2, 4, 16, 32, 16).parameters, "ADDR_WIDTH": 20, "BURST": 4}}


class System(AxiSystem):
    def __init__(self, dut):
        super().__init__(dut)
        self.driver, self.engine = CnnEngine(self.bus), Engine.of(settings())
        self.whole = every_feature(self.rng, self.engine.cu_num * 3 // 2)
        self.short = replace(self.whole, layers=self.whole.layers[:2])

    async def begin(self, network, images=1, bits=12, index=1, **damage):
        """`damage` replaces fields of descriptor `index`."""
        self.program = program = Program(network, self.engine, images)
        self.base = WORD * random.randint(0, 2 ** settings()["ADDR_WIDTH"] // WORD - program.words)
        self.readable = range(self.base, self.base + program.words * WORD)
        self.writable = self.readable[program.scratch * WORD :]
        self.tensors = integer.run(network, corner_biased(self.rng, (images, *network.shape), bits))
        await self.driver.load(program, self.base)
        damaged = LAYOUT.pack({**program.passes[index].fields, **damage})
        self.bus.ram.write(self.base + index * WORD, damaged.to_bytes(WORD, "little"))
        await self.driver.begin(self.tensors[0])

    async def good_job(self, network=None, **options):
        await self.begin(network or self.short, **options)
        return await self.right_end()

    async def right_end(self):
        outcome = await self.end("NONE")
        for placed, expected in zip(self.program.tensors[1:], self.tensors[1:], strict=True):
            assert self.bus.ram.read(self.base + placed.start * WORD, placed.words * WORD) == placed.pack(expected)
        return outcome


@scenario(1_500)
async def a_late_memory_counts_as_stalls_and_a_reset_leaves_it_idle(dut):
    system = await System.started(dut)
    system.channels["ar"].pause = True
    await system.begin(system.short)
    await clocking.cycles(dut, 300)
    system.channels["ar"].pause = False
    outcome = await system.right_end()
    assert 300 < outcome.read_stalls < outcome.cycles
    await system.reset()
    system.assert_control_ready()
    assert await system.driver.value("pass_index") == 0


@scenario(30_000)
@cocotb.parametrize(stall=[0, 0.5])
async def one_start_runs_every_layer(dut, stall):
    system = await System.started(dut, stall)
    outcome = await system.good_job(system.whole, images=2)
    assert not outcome.saturated and not outcome.weights_loaded
    assert 0 < outcome.read_stalls < outcome.cycles - 500 and (stall or outcome.write_stalls == 0)
    assert await system.driver.value("pass_index") == len(system.program.passes) - 1
    assert (await system.good_job(bits=16)).saturated


@scenario(30_000)
async def rows_longer_than_a_burst(dut):
    system = await System.started(dut, 0.5)
    await system.good_job(long_rows(system.rng, system.engine.cu_num, min(system.engine.pool_depth // 2, 70)), index=0)


@scenario(10_000)
async def the_driver_refuses_and_names_the_layer(dut):
    system = await System.started(dut)
    assert (await system.driver.read("ports"))["address_width"] == settings()["ADDR_WIDTH"]
    with pytest.raises(InputError, match="the program is for"):
        await system.driver.load(Program(system.short, replace(system.engine, pool_depth=64), 1), 0)
    await system.good_job()
    system.bus.ram.write(system.base + 2 * WORD, bytes(WORD))
    with pytest.raises(DeviceError, match="BAD_DESCRIPTOR in layer gate, tile 0"):
        await system.driver.run(system.tensors[0])
    overhang = {"arena": 2 ** settings()["ADDR_WIDTH"] - WORD, "arena_words": 2, "scratch": 1, "passes": 1}
    for error, command, arguments in [
        ("EMPTY", "LOAD", {}),
        ("MISALIGNED", "RUN", {"arena": 8}),
        ("RANGE", "RUN", overhang),
    ]:
        await system.driver.start(command, **arguments)
        await system.end(error)
        assert await system.driver.value("pass_index") == 0
    await system.good_job()


@scenario(30_000)
async def a_slow_memory_fills_the_output_fifo(dut):
    system = await System.started(dut)
    system.channels["aw"].pause = True
    await system.begin(system.short, images=8)
    await clocking.cycles(dut, 1500)
    system.channels["aw"].pause = False
    assert 100 < (await system.right_end()).write_stalls < 1500


@scenario(150_000)
async def bad_descriptors_stop_the_job(dut):
    system = await System.started(dut)
    program = Program(system.short, system.engine, 1)
    for error, damage in [
        ("BAD_DESCRIPTOR", {"magic": 0}),
        ("BAD_DESCRIPTOR", {"conv_rows": 0}),
        ("RANGE", {"output_start": program.scratch - 1}),
        ("RANGE", {"output_stride": 60_000}),
        ("RANGE", {"input_start": program.words - 1}),
        ("RANGE", {"parameters": 2**26 - 1}),
    ]:
        await system.begin(system.short, **damage)
        await system.end(error)
        assert await system.driver.value("pass_index") == 1
        await system.good_job()
    # Any flipped bit may change the result, but the bus monitors allow nothing outside the scratch area.
    first_layer = replace(system.whole, layers=system.whole.layers[:1])
    fields = Program(first_layer, system.engine, 1).passes[1].fields
    for name, bits in LAYOUT.widths.items():
        bit = random.randrange(3 if bits == 16 else bits)  # a large size is legal, and takes its time
        await system.begin(first_layer, **{name: fields.get(name, 0) ^ 1 << bit})
        await system.end("NONE", "BAD_DESCRIPTOR", "RANGE")


@scenario(20_000)
async def high_bits_of_strides_and_sizes_lead_out_of_the_arena(dut):
    system = await System.started(dut)
    gate = Program(system.short, system.engine, 1).passes[2].fields
    for name, bit in itertools.product(("input_stride", "operand_stride", "pool_height"), range(9, 16)):
        await system.begin(system.short, index=0, **gate | {name: gate[name] | 1 << bit})
        await system.end("RANGE")


@scenario(20_000)
async def noise_for_a_descriptor_or_an_argument_is_refused(dut):
    system = await System.started(dut)
    for _ in range(12):
        noise = {name: random.getrandbits(bits) for name, bits in LAYOUT.widths.items()}
        del noise["magic"], noise["images"]
        await system.begin(system.short, index=0, **noise)
        await system.end("BAD_DESCRIPTOR")
    legal = {"arena": 0, "arena_words": 4, "scratch": 2, "passes": 1}
    for name, value, error in [
        ("arena", 2**64 - 1, "MISALIGNED"),
        ("arena", 2**64 - WORD, "RANGE"),
        ("arena_words", 2**32 - 1, "RANGE"),
        ("scratch", 2**32 - 1, "RANGE"),
        ("passes", 2**32 - 1, "OVERLAP"),
    ]:
        await system.driver.start("RUN", **legal | {name: value})
        await system.end(error)
    await system.good_job()


@scenario(150_000)
async def bus_errors_aborts_and_resets(dut):
    system = await System.started(dut, 0.2)
    for channel, response in itertools.product("rb", (AxiResp.SLVERR, AxiResp.DECERR)):
        for after in (0, 1, *random.sample(range(2, 100 if channel == "r" else 16), 2)):
            system.fault = channel, after, response
            await system.begin(system.short)
            await system.end(bus_error(channel, response))
        await system.good_job()
    for after in range(1, 330, 11):
        await system.begin(system.short)
        await clocking.cycles(dut, after)
        if after % 4:
            await system.driver.command("ABORT")
            await system.end("ABORTED")
        else:
            await system.reset()
        if after % 3 == 0:
            await system.good_job()


def test_cnn_engine(run_bench):
    run_bench()
