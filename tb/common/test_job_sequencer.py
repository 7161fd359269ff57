import random

from cocotb.triggers import FallingEdge

from cee_host import registers
from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario

PARAMETERS = {"plain": {}}
CODES = registers.codes(registers.registers(registers.DGCNN)["status"])
RESPONSES = {2: "SLVERR", 3: "DECERR"}


@scenario()
async def the_first_cause_stands_and_the_bus_drains(dut):
    dut.start.value = 0
    await clocking.start(dut)
    state, error = "idle", 0

    def rarely(*values):
        return random.choice(values) if random.random() < 0.1 else 0

    for _ in range(6000):
        await FallingEdge(dut.clk)
        shown = [dut.busy.value, dut.halt.value, dut.ending.value, dut.error.value]
        assert shown == [state != "idle", state in ("draining", "ending"), state == "ending", error]
        now = {
            "rst": rarely(0, 0, 1),
            "start": state == "idle" and random.random() < 0.5,
            "abort_job": rarely(1),
            "engine_error": rarely(*range(6, 16)),
            "read_fault": rarely(2, 3),
            "write_fault": rarely(2, 3),
            "finished": rarely(1),
            "bus_quiet": random.random() < 0.5,
        }
        for name, value in now.items():
            dut[name].value = value
        if now["rst"]:
            state, error = "idle", 0
        elif now["start"]:
            state, error = "working", 0
        elif state == "working":
            causes = [f"{way.upper()}_{RESPONSES[r]}" for way in ("read", "write") if (r := now[f"{way}_fault"])]
            causes += ["ABORTED"] * now["abort_job"]
            error = CODES[causes[0]] if causes else now["engine_error"]
            state = "draining" if error or now["finished"] else state
        elif state == "ending":
            state = "idle"
        elif state == "draining" and now["bus_quiet"]:
            state = "ending"


def test_job_sequencer(run_bench):
    run_bench()
