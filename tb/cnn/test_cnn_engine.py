"""The engine through its driver: whole networks, damaged descriptors, bus errors, aborts and resets."""

import itertools
import random
from dataclasses import replace

import cocotb
import pytest
from cocotbext.axi import AxiResp

from cee_host.cnn.commands import Load
from cee_host.cnn.compiler import Program
from cee_host.cnn.descriptor import Layout
from cee_host.cnn.driver import CnnEngine
from cee_host.cnn.engine import Engine, constant
from cee_host.device import DeviceError
from cee_host.layout import WORD
from cee_model.cnn import integer
from cee_model.errors import InputError
from cee_tb.kit import clocking
from cee_tb.kit.axi.system import AxiSystem, bus_error
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.stimulus import every_feature, first_layers, long_rows
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

LAYOUT = Layout.of()
PARAMETERS = {
    "2x4": {**Engine(2, 4, 16, 512, 256).parameters, "ADDR_WIDTH": 20, "BURST": 4},
    "4x32": {**Engine(4, 32, 32, 512, 256).parameters, "ADDR_WIDTH": 32, "BURST": 8},
}
SIMULATOR_OF = {"2x4": "icarus", "4x32": "verilator"}


class Job:
    """A compiled network with its inputs, what it must write, and the ways to damage it."""

    def __init__(self, system, network, images=1, bits=11):
        self.program = Program(network, system.engine, images)
        self.inputs = [corner_biased(system.rng, (images, *network.inputs[0].shape), bits).short()]
        self.tensors = integer.run(network, self.inputs)
        self.kinds = [
            kind
            for each in self.program.commands
            for kind in (["load"] if isinstance(each, Load) else ["setup", "run"])
        ]

    def word(self, index):
        return self.program.image[index * WORD :][:WORD]

    def any(self, kind):
        return random.choice([index for index, each in enumerate(self.kinds) if each == kind])

    def before(self, index, kind):
        return self.kinds[:index].count(kind)

    def fields(self, index):
        value = int.from_bytes(self.word(index), "little")
        body = LAYOUT.unpack(f"{self.kinds[index]}_t", value >> constant("HEADER_BITS"))
        return LAYOUT.unpack("header_t", value), body

    def resealed(self, index, **changes):
        """Damage that the check byte does not show."""
        header, body = (
            {name: changes.get(name, value) for name, value in fields.items()} for fields in self.fields(index)
        )
        value = LAYOUT.pack(f"{self.kinds[index]}_t", body) << constant("HEADER_BITS") | LAYOUT.pack("header_t", header)
        return {index: LAYOUT.sealed(value.to_bytes(WORD, "little"))}

    def noise(self, index, **kept):
        widths = LAYOUT.package.structs[f"{self.kinds[index]}_t"]
        return self.resealed(index, **{name: random.getrandbits(bits) for name, bits in widths.items()} | kept)


class System(AxiSystem):
    def __init__(self, dut):
        super().__init__(dut)
        self.driver, self.engine = CnnEngine(self.bus), Engine.of(settings())
        self.whole = every_feature(self.rng, self.engine.cu_num * 3 // 2)
        self.short = Job(self, first_layers(self.whole, 2))

    async def begin(self, job=None, damage=None):
        """At a new address. `damage` replaces descriptors, by their numbers."""
        self.job = job = job or self.short
        self.base = WORD * random.randint(0, 2 ** settings()["ADDR_WIDTH"] // WORD - job.program.words)
        self.readable = range(self.base, self.base + job.program.words * WORD)
        self.writable = self.readable[job.program.scratch * WORD :]
        self.bus.ram.write(self.writable.start, b"\x55" * len(self.writable))
        await self.driver.load(job.program, self.base)
        for index, word in (damage or {}).items():
            self.bus.ram.write(self.base + index * WORD, word)
        await self.driver.begin(job.inputs)

    async def good_job(self, job=None):
        await self.begin(job)
        return await self.right_end()

    async def right_end(self):
        outcome, program = await self.end("NONE"), self.job.program
        for layer in program.network.layers:
            placed, expected = program.tensors[layer.name], self.job.tensors[layer.name]
            written = self.bus.ram.read(self.base + placed.start * WORD, placed.words * WORD)
            assert written == placed.pack(expected), f"layer {layer.name} is wrong"
        assert await self.driver.value("pass_index") == len(program.passes)
        return outcome

    async def stops_at(self, index, error, damage):
        """All passes before that descriptor must run, and none after it."""
        await self.begin(damage=damage)
        await self.end(error)
        assert await self.driver.value("pass_index") == self.short.before(index, "run")


@scenario(2_000)
async def a_late_memory_counts_as_stalls_and_a_reset_leaves_it_idle(dut):
    system = await System.started(dut)
    system.channels["ar"].pause = True
    await system.begin()
    await clocking.cycles(dut, 300)
    system.channels["ar"].pause = False
    outcome = await system.right_end()
    assert 300 < outcome.read_stalls < outcome.cycles - 100
    await system.reset()
    system.assert_control_ready()
    assert await system.driver.value("pass_index") == 0


@scenario(40_000)
@cocotb.parametrize((("images", "stall"), [(2, 0), (1, 0.3)]))
async def one_start_runs_every_layer(dut, images, stall):
    system = await System.started(dut, stall)
    outcome = await system.good_job(Job(system, system.whole, images))
    assert system.job.program.descriptors > constant("QUEUE_DEPTH")
    assert not outcome.weights_loaded
    assert 0 < outcome.read_stalls < outcome.cycles - 500 and (stall or outcome.write_stalls == 0)


@scenario(30_000)
async def rows_longer_than_a_burst_with_values_that_saturate(dut):
    system = await System.started(dut, 0.5)
    network = long_rows(system.rng, system.engine.cu_num, 3 * settings()["BURST"] + 1)
    assert (await system.good_job(Job(system, network, bits=16))).saturated
    assert not (await system.good_job(Job(system, network))).saturated


@scenario(30_000)
async def a_slow_memory_fills_the_output_fifo(dut):
    system = await System.started(dut)
    system.channels["aw"].pause = True
    await system.begin(Job(system, long_rows(system.rng, system.engine.cu_num, 50)))
    await system.until(dut.m_axi_awvalid)
    await clocking.cycles(dut, wait := 1000)
    system.channels["aw"].pause = False
    assert 100 < (await system.right_end()).write_stalls < wait


@scenario(10_000)
async def the_driver_refuses_and_names_the_layer(dut):
    system = await System.started(dut)
    job = system.short
    assert (await system.driver.read("ports"))["address_width"] == settings()["ADDR_WIDTH"]
    with pytest.raises(InputError, match="the program is for"):
        await system.driver.load(Program(system.whole, replace(system.engine, operand_depth=64), 1), 0)
    await system.good_job()
    system.bus.ram.write(system.base + (job.program.descriptors - 1) * WORD, bytes(WORD))
    with pytest.raises(DeviceError, match=f"BAD_DESCRIPTOR in layer depthwise, pass {len(job.program.passes) - 1}"):
        await system.driver.run(job.inputs)


@scenario(10_000)
async def a_bad_arena_is_refused(dut):
    system = await System.started(dut)
    await system.good_job()
    system.readable = system.writable = range(0)
    legal = {"arena": 0, "arena_words": 4, "scratch": 2, "descriptors": 1}
    for command, name, value, error in [
        ("LOAD", "arena", 0, "EMPTY"),
        ("RUN", "descriptors", 0, "EMPTY"),
        ("RUN", "arena", 2**64 - 1, "MISALIGNED"),
        ("RUN", "arena", 2**64 - WORD, "RANGE"),
        ("RUN", "arena", 2 ** settings()["ADDR_WIDTH"] - 3 * WORD, "RANGE"),
        ("RUN", "arena_words", 2**32 - 1, "RANGE"),
        ("RUN", "scratch", 2**32 - 1, "RANGE"),
        ("RUN", "descriptors", 2**32 - 1, "OVERLAP"),
    ]:
        await system.driver.start(command, **legal | {name: value})
        await system.end(error)
        assert await system.driver.value("pass_index") == 0
    await system.good_job()


@scenario(30_000)
async def a_flipped_byte_stops_the_job_at_its_descriptor(dut):
    system = await System.started(dut)
    for kind, byte in itertools.product(("load", "setup", "run"), (1, random.randrange(WORD))):
        word = bytearray(system.short.word(index := system.short.any(kind)))
        word[byte] ^= random.randint(1, 255)
        await system.stops_at(index, "BAD_DESCRIPTOR", {index: bytes(word)})
    await system.good_job()


@scenario(30_000)
async def a_wrong_opcode_order_or_wait_stops_the_job(dut):
    system = await System.started(dut)
    job = system.short
    load, setup, run = (job.any(kind) for kind in ("load", "setup", "run"))
    for index, damage in [
        (load, job.resealed(load, opcode=0)),
        (load, job.resealed(load, opcode="run")),
        (run, job.resealed(run, opcode="setup")),
        (setup, {setup: job.word(setup + 1), setup + 1: job.word(setup)}),
        (load, job.resealed(load, after=job.before(load, "run") + 1)),
        (run, job.resealed(run, after=job.before(run, "load") + 1)),
        (run, job.resealed(run, after=-1)),
    ]:
        await system.stops_at(index, "BAD_DESCRIPTOR", damage)
    await system.good_job()


@scenario(30_000)
async def a_wrong_address_stops_the_job(dut):
    system = await System.started(dut)
    job = system.short
    for start in (job.program.scratch - 1, job.program.words - 1, -1):
        await system.stops_at(setup := job.any("setup"), "RANGE", job.resealed(setup, output_start=start))
    strays = [job.resealed(job.any("setup"), contiguous=0, output_jumps=[1 << 25] * 4)]
    for changes in ({"source": job.program.words}, {"source": -1}, {"words": -1}, {"counts": -1, "jumps": [99] * 4}):
        strays.append(job.resealed(job.any("load"), **changes))
    for damage in strays:
        await system.begin(damage=damage)
        await system.end("RANGE")
    await system.good_job()


@scenario(10_000)
async def a_program_may_end_with_a_load(dut):
    system = await System.started(dut, 0.3)
    await system.good_job()
    last = "".join(kind[0] for kind in system.short.kinds).rindex("l")
    await system.driver.start("RUN", descriptors=last + 1)
    await system.end("NONE")
    assert await system.driver.value("pass_index") == system.short.before(last, "run")
    await system.good_job()


@scenario(150_000)
async def random_fields_end_in_a_status(dut):
    """They may change the result, but the bus monitors allow nothing outside the arena or its scratch part."""
    if "icarus" in cocotb.SIM_NAME.lower():
        pytest.skip("they read buffers that no load has filled, which hold X there")
    system = await System.started(dut)
    job = Job(system, first_layers(system.whole, 1))
    for kind in ("load", "setup", "run"):
        widths = LAYOUT.package.structs[f"{kind}_t"]
        for _ in range(10):
            changes = {name: random.getrandbits(bits) for name, bits in random.sample([*widths.items()], 4)}
            if "counts" in changes:  # large ones are legal, and take their time
                changes["counts"] = [random.choice([0, 0, 1, 2]) for _ in range(widths["counts"] // 15)]
            await system.begin(job, job.resealed(job.any(kind), after=0, **changes))
            await system.end("NONE", "RANGE")
    setup = job.kinds.index("setup")
    for _ in range(8):
        await system.begin(job, job.noise(0))
        await system.end("RANGE")
        await system.begin(job, job.noise(setup, reduces=0) | job.noise(setup + 1))
        await system.end("RANGE")
    await system.begin(job, job.noise(setup, reduces=1) | job.noise(setup + 1, counts=-1))
    await clocking.cycles(dut, 500)
    await system.driver.command("ABORT")
    await system.end("ABORTED")
    await system.good_job()


@scenario(60_000)
async def a_bus_error_ends_the_job(dut):
    system = await System.started(dut, 0.1)
    await system.good_job()
    answers = {channel: system.monitors[f"m_axi_{channel}"].stats.received_transactions for channel in "rb"}
    for channel, count in answers.items():
        places = (0, random.randrange(count), random.randrange(count), count - 1)
        for after, response in zip(places, [AxiResp.SLVERR, AxiResp.DECERR] * 2, strict=True):
            system.fault = channel, after, response
            await system.begin()
            await system.end(bus_error(channel, response))
        await system.good_job()


@scenario(60_000)
async def an_abort_or_a_reset_at_any_time(dut):
    system = await System.started(dut)
    cycles = (await system.good_job()).cycles
    for number, after in enumerate(sorted(random.sample(range(1, cycles - 20), 12))):
        await system.begin()
        await clocking.cycles(dut, after)
        if number % 3:
            await system.driver.command("ABORT")
            await system.end("ABORTED")
        else:
            await system.reset()
        if number % 2:
            await system.good_job()


def test_cnn_engine(run_bench):
    run_bench()
