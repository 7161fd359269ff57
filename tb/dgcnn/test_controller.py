import itertools
import random

from cocotb.triggers import FallingEdge

from cee_host import registers
from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"plain": {"ADDR_WIDTH": 14, "IMAGE_BYTES": 100, "TOKEN_BYTES": 24, "RESULT_WORDS": 1}}
CODES = registers.codes(registers.registers(registers.DGCNN)["status"])
UPSETS = {
    "NONE": {},
    "ABORTED": {"abort_job": 1},
    "READ_SLVERR": {"read_fault": 2},
    "READ_DECERR": {"read_fault": 3},
    "WRITE_SLVERR": {"write_fault": 2},
    "WRITE_DECERR": {"write_fault": 3},
    "reset": {"rst": 1},
}
CALM = {"rst": 0, "start_load": 0, "start_run": 0, "abort_job": 0, "read_fault": 0, "write_fault": 0, "working": 0}
LAUNCH, WORK = 4, 3  # the cycle of the launch, and how long the datapath then works


def drive(dut, **values):
    for name, value in values.items():
        dut[name].value = value


@scenario()
async def every_upset_in_every_cycle(dut):
    drive(dut, **CALM, weights_loaded=1, bus_quiet=1)
    await clocking.start(dut)
    given = settings()
    half = 2 ** given["ADDR_WIDTH"] // 128  # of memory, in words
    most_tokens = min(half * 64 // given["TOKEN_BYTES"], half // given["RESULT_WORDS"])
    for kind, aligned, upset, when in itertools.product(["load", "run"], [True, False], UPSETS, range(1, 12)):
        # Input and output lie in opposite halves of memory.
        tokens = random.randint(1, max(1, most_tokens >> random.randrange(most_tokens.bit_length())))
        read = -(-(given["IMAGE_BYTES"] if kind == "load" else tokens * given["TOKEN_BYTES"]) // 64)
        written, side = tokens * given["RESULT_WORDS"], random.choice([0, half])
        source, target = side + random.randint(0, half - read), half - side + random.randint(0, half - written)
        unused = random.getrandbits(64)
        offset = 0 if aligned else 1 << random.randrange(6)
        weights, inputs = (64 * source + offset, unused) if kind == "load" else (unused, 64 * source + offset)
        drive(dut, weights_address=weights, input_address=inputs)
        drive(dut, output_address=64 * target, tokens=tokens)
        decided = LAUNCH + WORK + 1 if aligned else LAUNCH
        struck = upset != "NONE" and when <= decided
        launches, forgets, ends = [], [], []
        for cycle in range(30):
            await FallingEdge(dut.clk)
            launches += [(name, cycle) for name in ("load", "run") if dut[f"launch_{name}"].value]
            forgets += [cycle] * bool(dut.forget_weights.value)
            ends += [cycle] * bool(dut.ending.value)
            assert dut.bus_quiet.value or not dut.ending.value, "the job ended with a burst under way"
            if dut[f"launch_{kind}"].value:
                assert (dut.read_word.value, dut.read_count.value) == (source, read)
                assert kind == "load" or (dut.write_word.value, dut.write_count.value) == (target, written)
            working = bool(launches and dut.busy.value) and LAUNCH < cycle <= LAUNCH + WORK
            now = {f"start_{kind}": cycle == 0, "working": working, "bus_quiet": cycle > 20 or random.random() < 0.6}
            drive(dut, **CALM | now | (UPSETS[upset] if cycle == when else {}))

        assert not dut.busy.value and not dut.halt.value
        assert launches == [(kind, LAUNCH)] * (aligned and not (struck and when < LAUNCH - (upset != "reset")))
        if upset == "reset":
            assert dut.error.value == 0 and not forgets
        else:
            assert dut.error.value == CODES[upset if struck else "NONE" if aligned else "MISALIGNED"]
            assert len(ends) == 1 and forgets == ends * (struck and kind == "load")


@scenario()
async def every_bit_of_an_argument_is_checked(dut):
    width = settings()["ADDR_WIDTH"]
    good = {"weights_address": 0, "input_address": 0, "output_address": 4096, "tokens": 1, "weights_loaded": 1}
    jobs = [("run", {"weights_loaded": 0}, "NO_WEIGHTS")]
    jobs += [("run", {"tokens": 1 << bit | 1}, "RANGE") for bit in range(width - 6, 32)]
    for kind, name in [("load", "weights_address"), ("run", "input_address"), ("run", "output_address")]:
        jobs += [(kind, {name: good[name] | 1 << bit}, "MISALIGNED") for bit in range(6)]
        jobs += [(kind, {name: good[name] | 1 << bit}, "RANGE") for bit in range(width, 64)]
    drive(dut, **CALM, bus_quiet=1)
    await clocking.start(dut)
    for kind, flaw, error in jobs:
        drive(dut, **good | flaw | {f"start_{kind}": 1})
        await clocking.cycles(dut, 1)
        drive(dut, **CALM)
        await clocking.cycles(dut, LAUNCH + 4)
        assert (dut.busy.value, dut.error.value) == (0, CODES[error]), flaw


def test_controller(run_bench):
    run_bench()
