import itertools
import random

from cocotb.triggers import FallingEdge

from cee_tb import clocking
from cee_tb.bench import scenario
from cee_tb.host import registers

PARAMETERS = {"plain": {"ADDR_WIDTH": 14, "IMAGE_BYTES": 100, "TOKEN_BYTES": 24, "RESULT_WORDS": 1}}
CODES = registers.codes(registers.registers(registers.DGCNN)["status"])
UPSETS = {
    "NONE": {},
    "ABORTED": {"abort_job": 1},
    "READ_SLVERR": {"read_fault": 2},
    "WRITE_DECERR": {"write_fault": 3},
    "reset": {"rst": 1},
}
CALM = {"rst": 0, "start_load": 0, "start_run": 0, "abort_job": 0, "read_fault": 0, "write_fault": 0, "working": 0}
LAUNCH, WORK = 4, 3  # the cycle of the launch, and how long the datapath then works


@scenario()
async def every_upset_in_every_cycle(dut):
    def drive(**values):
        for name, value in values.items():
            dut[name].value = value

    drive(**CALM, weights_loaded=1, bus_quiet=1, output_address=4096, tokens=5)
    await clocking.start(dut)
    for kind, aligned, upset, when in itertools.product(["load", "run"], [True, False], UPSETS, range(1, 12)):
        drive(weights_address=128 + (not aligned), input_address=256 + (not aligned))
        decided = LAUNCH + WORK + 1 if aligned else LAUNCH
        struck = upset != "NONE" and when <= decided
        launches, forgets, ends = [], [], []
        for cycle in range(30):
            await FallingEdge(dut.clk)
            launches += [(name, cycle) for name in ("load", "run") if dut[f"launch_{name}"].value]
            forgets += [cycle] * bool(dut.forget_weights.value)
            ends += [cycle] * bool(dut.ending.value)
            if dut[f"launch_{kind}"].value:
                assert (dut.read_word.value, dut.read_count.value) == (2 if kind == "load" else 4, 2)
                assert kind == "load" or (dut.write_word.value, dut.write_count.value) == (64, 5)
            working = bool(launches and dut.busy.value) and LAUNCH < cycle <= LAUNCH + WORK
            now = {f"start_{kind}": cycle == 0, "working": working, "bus_quiet": cycle > 20 or random.random() < 0.6}
            drive(**CALM | now | (UPSETS[upset] if cycle == when else {}))

        assert not dut.busy.value and not dut.halt.value
        assert launches == [(kind, LAUNCH)] * (aligned and not (struck and when < LAUNCH - (upset != "reset")))
        if upset == "reset":
            assert dut.error.value == 0 and not forgets
        else:
            assert dut.error.value == CODES[upset if struck else "NONE" if aligned else "MISALIGNED"]
            assert len(ends) == 1 and forgets == ends * (struck and kind == "load")


def test_controller(run_bench):
    run_bench()
