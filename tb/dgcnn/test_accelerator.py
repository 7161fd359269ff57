"""The accelerator through its driver: good jobs, every fault, and a soak of them all mixed."""

import itertools
import random
from dataclasses import replace

import cocotb
import numpy as np
import pytest
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiResp

from cee_host import design, layout, registers
from cee_host.device import DeviceError
from cee_host.dgcnn.driver import Accelerator
from cee_host.layout import WORD
from cee_model.errors import InputError
from cee_tb.kit import clocking, stimulus
from cee_tb.kit.axi.system import AxiSystem, bus_error
from cee_tb.kit.bench import scenario
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build
from cee_tb.toolchain.settings import settings

SMALL_BUS = {"ADDR_WIDTH": 14, "BURST": 4, "READ_DEPTH": 8, "WRITE_DEPTH": 4}
PARAMETERS = {
    # Tokens of 24 bytes straddle words, and a result leaves most of its word empty.
    "ragged": {"LENGTH": 12, "LANES": 4, "LAYERS": 2, "DILATIONS": "16'h0501", "CLASSES": 3, **SMALL_BUS},
    "two-word-results": {
        **{"LENGTH": 2, "LANES": 2, "LAYERS": 1, "DILATIONS": "8'h01", "CLASSES": 33, "GATE": 2, "FC_FRAC": 5},
        **{"ADDR_WIDTH": 14, "BURST": 64, "READ_DEPTH": 64, "WRITE_DEPTH": 64},
    },
}
ERRORS = (AxiResp.SLVERR, AxiResp.DECERR)
ARGUMENT_BITS = {"weights": 64, "input": 64, "output": 64, "tokens": 32, "layer_select": 32}
MOST_MEMORY = 1 << 19  # bytes; in a larger address space, each test puts them somewhere else


class System(AxiSystem):
    """Keeps its own copy of the memory that jobs use, so that after each one every byte can be accounted for."""

    def __init__(self, dut):
        super().__init__(dut)
        self.config, self.top = design.network(settings()), 1 << settings()["ADDR_WIDTH"]
        self.beats = self.config.length // settings()["LANES"]
        self.stride = 1 + self.config.length // 16  # a sweep over a long job tries only some of its moments
        self.size = min(self.top, MOST_MEMORY)
        self.base = random.choice([self.top - self.size, random.randrange(0, self.top, self.size)])
        self.nothing = range(self.base, self.base)
        self.plain_run = {"input": 0, "output": self.size // 2, "tokens": 1}
        self.driver, self.model = Accelerator(self.bus), None
        self.models = [draw(self.rng, self.config) for draw in [stimulus.live_model] * 3 + [stimulus.wild_model]]
        self.bus.ram.write(self.base, self.rng.bytes(self.size))

    def memory(self):
        return self.bus.ram.read(self.base, self.size)

    def place(self, *sizes):
        """Random buffers that do not overlap; often they touch each other, a 4 KiB boundary or the top."""
        sizes = [layout.whole_words(size) for size in sizes]
        while True:
            starts = []
            for size in sizes:
                anywhere = random.randrange(0, self.size - size + 1, WORD)
                touching = starts[0] + random.choice([sizes[0], -size]) if starts else 0
                starts.append(random.choice([anywhere, anywhere, touching, self.size - size, 4096 - WORD]))
            spans = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
            apart = all(a.stop <= b.start or b.stop <= a.start for a, b in itertools.combinations(spans, 2))
            if apart and all(span.start >= 0 and span.stop <= self.size for span in spans):
                return [range(self.base + span.start, self.base + span.stop) for span in spans]

    async def start_job(self, command, **arguments):
        """The arguments that the command does not use hold noise."""
        noise = {name: random.getrandbits(bits) for name, bits in ARGUMENT_BITS.items()}
        await self.driver.start(command, **noise | arguments)

    async def begin_load(self):
        self.coming = random.choice(self.models)
        image = layout.weight_image(self.coming)
        (self.readable,), self.writable = self.place(len(image)), self.nothing
        self.bus.ram.write(self.readable.start, image)
        self.before, self.due, self.saturates = self.memory(), b"", False
        await self.start_job("LOAD", weights=self.readable.start)

    async def begin_run(self, count):
        tokens = stimulus.live_tokens(self.rng, self.config, count)
        if random.random() < 0.25:
            tokens = stimulus.corner_biased(self.rng, tokens.shape)
        trace, self.coming = self.model.trace(tokens), None
        self.due, self.saturates = layout.result_image(trace), bool(trace.saturated.any())
        self.readable, self.writable = self.place(2 * tokens.numel(), len(self.due))
        self.bus.ram.write(self.readable.start, layout.token_bytes(tokens))
        self.before = self.memory()
        await self.start_job("RUN", input=self.readable.start, output=self.writable.start, tokens=count)

    async def end(self, *allowed):
        """The job must also change nothing but its output."""
        outcome = await super().end(*allowed)
        self.check_memory(whole=outcome.error == "NONE")
        assert outcome.saturated == self.saturates or (outcome.error != "NONE" and not outcome.saturated)
        if outcome.error == "NONE":
            # No word is there at first, and a cycle that moves a word is no stall.
            assert 0 < outcome.read_stalls <= outcome.cycles - len(self.readable) // WORD
            assert outcome.write_stalls <= (outcome.cycles - len(self.writable) // WORD if self.writable else 0)
        if self.coming:
            self.model = self.coming if outcome.error == "NONE" else None
        assert outcome.weights_loaded == (self.model is not None)
        return outcome

    def check_memory(self, whole):
        now, start, stop = self.memory(), self.writable.start - self.base, self.writable.stop - self.base
        assert now[:start] + now[stop:] == self.before[:start] + self.before[stop:], "a guard byte changed"
        for at in range(0, stop - start, WORD):
            word = slice(start + at, start + at + WORD)
            right = now[word] == self.due[at : at + WORD]
            assert right or (not whole and now[word] == self.before[word]), f"a wrong result at {self.writable[at]:#x}"

    async def good_job(self, count=5):
        if self.model is None:
            await self.begin_load()
            await self.end()
        await self.begin_run(count)
        return await self.end()

    async def refused_job(self, error, command, **arguments):
        self.readable = self.writable = self.nothing
        self.before, self.coming, self.saturates = self.memory(), None, False
        await self.start_job(command, **arguments)
        await self.end(error)

    async def begin(self, kind, count=10, fault=None):
        if kind == "run" and self.model is None:
            await self.good_job()
        self.fault = fault
        await (self.begin_load() if kind == "load" else self.begin_run(count))

    async def job_with_bus_error(self, kind, channel, after, response, count=10):
        """False if the job was over before the error was due."""
        await self.begin(kind, count, (channel, after, response))
        await self.bus.wait_for_interrupt()
        struck = self.fault is None
        await self.end(bus_error(channel, response) if struck else "NONE")
        return struck

    async def aborted_job(self, kind, after, count=10):
        await self.begin(kind, count)
        await clocking.cycles(self.dut, after)
        await self.driver.command("ABORT")
        return (await self.end("ABORTED", "NONE")).error == "ABORTED"

    async def reset_job(self, kind, after, count=10):
        await self.begin(kind, count)
        await clocking.cycles(self.dut, after)
        await self.reset()
        self.model = None
        self.check_memory(whole=False)
        assert not any((await self.driver.read("status")).values())

    def bad_jobs(self):
        top, result = self.top, layout.result_bytes(self.config)
        run = self.plain_run | {"tokens": 40}
        for bit in range(6):
            yield "MISALIGNED", "LOAD", {"weights": 1 << bit}
            yield "MISALIGNED", "RUN", run | {random.choice(["input", "output"]): 8192 + (1 << bit)}
        yield "EMPTY", "RUN", run | {"tokens": 0}
        yield "RANGE", "LOAD", {"weights": top - WORD * (len(layout.weight_image(self.models[0])) > WORD)}
        yield "RANGE", "RUN", run | {"input": top - WORD}
        yield "RANGE", "RUN", run | {"output": top - 40 * result + WORD}
        for far in (top, 1 << 32, 2**64 - WORD):
            yield "RANGE", "LOAD", {"weights": far}
            yield "RANGE", "RUN", run | {random.choice(["input", "output"]): far}
        yield "RANGE", "RUN", run | {"tokens": 2**32 - 1}
        yield "OVERLAP", "RUN", run | {"output": 0}
        yield "OVERLAP", "RUN", run | {"output": WORD}
        yield "OVERLAP", "RUN", run | {"input": run["output"] + 40 * result - WORD}


@scenario(10_000)
async def registers_follow_the_map(dut):
    system = await System.started(dut)
    bus, known = system.bus, {node.absolute_address: node for node in registers.registers(registers.DGCNN).values()}

    async def snapshot():
        return {offset: await bus.read_register(offset) for offset in range(0, 256, 4)}

    def mask(offset, which):
        return sum((1 << f.width) - 1 << f.lsb for f in known[offset].fields() if which(f)) if offset in known else 0

    state = await snapshot()
    await clocking.cycles(dut, 2)
    system.assert_control_ready()
    for offset, word in state.items():
        assert word & ~mask(offset, lambda field: field.is_sw_readable) == 0, f"{offset:#x} has bits outside the map"
    for offset, node in known.items():
        for field in node.fields():
            assert field.get_property("reset") in (None, registers.fields(node, state[offset])[field.inst_name])
    assert await system.driver.network() == system.config
    assert await system.driver.read("ports") == {"lanes": settings()["LANES"], "address_width": len(dut.m_axi_araddr)}
    for layer in (system.config.layers, *(1 << bit for bit in range(system.config.layers.bit_length(), 32))):
        await system.driver.write("layer_select", layer)
        assert await system.driver.value("dilation") == 0

    state = await snapshot()
    for pattern in (random.getrandbits(32) | 1, 0xFFFFFFFF, 0):
        for offset in random.sample(range(4, 256, 4), 63):
            value = pattern and pattern ^ offset << 8
            await bus.write_register(offset, value)
            stored = mask(offset, lambda f: f.is_sw_writable and f.is_sw_readable and not f.get_property("onwrite"))
            state[offset] = state[offset] & ~stored | value & stored
        state[system.driver.registers["dilation"].absolute_address] = 0 if pattern else system.config.dilations[0]
        assert await snapshot() == state


@scenario()
async def a_write_changes_only_its_bytes(dut):
    system = await System.started(dut)
    offset, held = system.driver.registers["tokens"].absolute_address, bytearray(4)
    for first, stop in [*itertools.combinations(range(5), 2)] * 2:
        held[first:stop] = data = random.randbytes(stop - first)
        await system.bus.master.write(offset + first, data)
        assert await system.driver.value("tokens") == int.from_bytes(held, "little")


@scenario(50_000)
@cocotb.parametrize(stall=[0, 0.5])
async def jobs_of_many_sizes(dut, stall):
    system = await System.started(dut, stall)
    most = system.size // (2 * system.config.length + layout.result_bytes(system.config)) - 1
    for count in (1, 2, 3, 8, 17, 70 if stall else most):
        await system.good_job(count)
        system.model = random.choice([system.model, None])


@scenario()
async def the_driver_runs_and_refuses(dut):
    system = await System.started(dut)
    driver, model = system.driver, system.models[0]
    system.readable = system.writable = range(system.size)
    output = system.plain_run["output"]
    tokens = stimulus.live_tokens(system.rng, system.config, 7)
    with pytest.raises(DeviceError, match="NO_WEIGHTS"):
        await driver.run(tokens.numpy(), 0, output)
    for change in (
        {"data_frac": 6 + model.config.data_frac % 7},
        {"dilations": (2,) * model.config.layers},
        {"gate": "input"},
    ):
        with pytest.raises(InputError, match=f"{next(iter(change))} is .* in the model"):
            await driver.load(replace(model, config=model.config.model_copy(update=change)), 0)
    await driver.load(model, 0)
    for wrong in (tokens.float(), tokens[:, 1:], tokens[0]):
        with pytest.raises(InputError, match="int16"):
            await driver.run(wrong.numpy(), 0, output)
    with pytest.raises(DeviceError, match="does not fit"):
        await driver.start("RUN", tokens=2**32)
    results, trace = await driver.run(tokens.numpy(), 0, output), model.trace(tokens)
    np.testing.assert_array_equal(results.logits, trace.logits)
    np.testing.assert_array_equal(results.argmax, trace.argmax)
    await driver.start("RUN", tokens=60)
    with pytest.raises(DeviceError, match="still running"):
        await driver.run(tokens.numpy(), 0, output)
    assert (await driver.abort()).error == "ABORTED"


@scenario()
async def bad_jobs_touch_nothing(dut):
    system = await System.started(dut)
    await system.refused_job("NO_WEIGHTS", "RUN", **system.plain_run)
    await system.good_job()
    for error, command, arguments in system.bad_jobs():
        await system.refused_job(error, command, **arguments)
        await system.good_job(1)


@scenario()
async def every_high_bit_of_an_argument_is_out_of_range(dut):
    system = await System.started(dut)
    await system.good_job()
    run = system.plain_run
    for bit in range(settings()["ADDR_WIDTH"], 64):
        await system.refused_job("RANGE", "LOAD", weights=1 << bit)
        for name in ["input", "output"] + ["tokens"] * (bit < 32):
            await system.refused_job("RANGE", "RUN", **run | {name: run[name] | 1 << bit})


@scenario()
@cocotb.parametrize((("kind", "channel"), [("load", "r"), ("run", "r"), ("run", "b")]))
async def a_bus_error_on_any_beat(dut, kind, channel):
    system = await System.started(dut, 0.2)
    for response in ERRORS:
        for after in itertools.count(0, system.stride if channel == "r" else 1):
            struck = await system.job_with_bus_error(kind, channel, after, response, count=18)
            if struck and kind == "load":
                await system.refused_job("NO_WEIGHTS", "RUN", **system.plain_run)
            await system.good_job(2)
            if not struck:
                break
        assert after > 0


@scenario(300_000)
@cocotb.parametrize(kind=["load", "run"])
async def an_abort_at_any_cycle(dut, kind):
    system = await System.started(dut)
    for after in itertools.count(1, system.stride):
        aborted = await system.aborted_job(kind, after, count=6)
        if kind == "run":
            await system.good_job(1)
        if not aborted:
            break
    assert after > 10
    assert (await system.driver.abort()).error == "NONE", "an abort must do nothing when idle"
    await system.good_job()


@scenario()
async def a_start_or_a_change_while_busy_is_refused(dut):
    system = await System.started(dut)
    arguments = [name for name, node in system.driver.registers.items() if node.type_name.startswith("argument")]
    for name, value in [("command", 1), ("command", 2), *((name, 4096 + WORD) for name in arguments)]:
        await system.begin("run", 30)
        kept = await system.driver.value(name) if name in arguments else None
        await system.driver.write(name, value)
        assert (await system.end()).refused
        assert name == "command" or await system.driver.value(name) == kept
    assert not (await system.good_job()).refused


@scenario()
async def any_channel_may_stall_for_long(dut):
    system = await System.started(dut)
    # Long enough for the results to fill the output FIFO, even after one burst has left it.
    results_in_a_word = WORD / layout.result_bytes(system.config)
    filling = int((settings()["WRITE_DEPTH"] + settings()["BURST"]) * results_in_a_word)
    count, long = max(70, filling + 6), 600 + filling * system.beats
    free = await system.good_job(count)
    for name, channel in system.channels.items():
        system.pause(channel, itertools.chain([True] * long, itertools.repeat(False)))
        held = await system.good_job(count)
        assert (held.read_stalls > free.read_stalls + 400) == (name in ("ar", "r"))
        assert held.write_stalls > 100 or name not in ("aw", "w")
        assert held.write_stalls <= free.write_stalls + 70 or name in ("aw", "w", "b")
        system.pause(channel, None)
    system.pause(system.channels["w"], itertools.chain([True] * long, itertools.repeat(False)))
    held = await system.good_job(int(settings()["WRITE_DEPTH"] * results_in_a_word))
    assert held.write_stalls == 0, "a full FIFO is a stall only if a result waits for it"


@scenario()
async def memory_may_want_data_or_address_first(dut):
    system = await System.started(dut)
    await system.good_job()
    for waits in ("aw", "w"):
        seen = system.monitors["m_axi_w" if waits == "aw" else "m_axi_aw"].stats
        before = seen.received_transactions
        system.channels[waits].pause = True
        await system.begin("run", 9)
        while seen.received_transactions == before:
            await RisingEdge(dut.clk)
        system.channels[waits].pause = False
        await system.end()


@scenario()
async def the_cycle_counter_and_the_interrupt(dut):
    system = await System.started(dut)
    await system.good_job()
    await system.begin_run(20)
    cycles = 0
    while not dut.irq.value:
        await RisingEdge(dut.clk)
        cycles += 1
    assert abs((await system.end()).cycles - cycles) <= 2
    assert not dut.irq.value


@scenario(3_000_000)
async def soak(dut):
    system = await System.started(dut)
    for _ in range(settings().get("JOBS", 40 if system.stride == 1 else 12)):
        system.stall(random.choice([0, 0, 0.2, 0.7]))
        kind, count = random.choice(["load", "run", "run"]), random.choice([1, 2, random.randint(3, 50)])
        match random.choice(["good", "good", "bus error", "abort", "reset", "refused"]):
            case "good":
                await system.begin(kind, count)
                await system.end()
            case "bus error":
                fault = random.choice("rb"), random.randrange(4), random.choice(ERRORS)
                await system.job_with_bus_error(kind, *fault, count)
            case "abort":
                await system.aborted_job(kind, random.randint(1, 40 + max(3, system.beats) * count), count)
            case "reset":
                await system.reset_job(kind, random.randint(1, 40 + max(3, system.beats) * count), count)
            case "refused":
                error, command, arguments = random.choice(list(system.bad_jobs()))
                await system.refused_job(error, command, **arguments)
    await system.good_job()


def test_accelerator(run_bench):
    run_bench()


@pytest.mark.signoff
@pytest.mark.only("verilator")
def test_a_soak_of_1000_jobs(simulator, request, seed, tmp_path):
    given = PARAMETERS["ragged"]
    build = Build(simulator, "accelerator", given)
    ran = runner.run(build, request.path, tmp_path, seed=seed, settings=given | {"JOBS": 1000}, only="soak")
    assert ran == ["soak"]
