import random

from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, ReadOnly

from cee_host import registers
from cee_tb.kit import clocking
from cee_tb.kit.beats import pack
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"three-arguments": {"ARGUMENTS": 3, "FACTS": 2}, "full": {"ARGUMENTS": 8, "FACTS": 16}}
MAP = registers.registers(registers.DGCNN)
INDEX = {name: node.absolute_address // 4 for name, node in MAP.items()}
CODES = registers.codes(MAP["command"])
COUNTERS = {"cycles": "busy", "read_stalls": "read_stall", "write_stalls": "write_stall"}
CHANCES = {"write_valid": 0.5, "ending": 0.05, "weights_loaded": 0.5, "saturation": 0.02, "rst": 0.002}
CHANCES |= {"read_stall": 0.5, "write_stall": 0.5}


class Model:
    def __init__(self):
        self.arguments = [0] * settings()["ARGUMENTS"]
        self.words = dict.fromkeys(["irq_enable", "irq_pending", *COUNTERS], 0)
        self.irq = self.saturated = self.refused = 0

    def read(self, now):
        status = {**now, "saturated": self.saturated, "refused": self.refused}
        words = self.words | {"status": sum(status[f.inst_name] << f.lsb for f in MAP["status"].fields())}
        by_index = {INDEX[name]: word for name, word in words.items()}
        by_index |= dict(enumerate(self.arguments, 8)) | dict(enumerate(now["facts"], 16))
        return by_index.get(now["read_index"], 0)

    def step(self, now):
        """Takes one cycle's inputs, and returns the commands that they give."""
        index, data, busy = now["write_index"] if now["write_valid"] else None, now["write_data"], now["busy"]
        low = index if now["write_strobes"] & 1 else None
        code = data & 3 if low == INDEX["command"] else 0
        starting, changing = code in (CODES["LOAD"], CODES["RUN"]), index in range(8, 8 + len(self.arguments))
        self.irq = self.words["irq_enable"] & self.words["irq_pending"]
        if low == INDEX["irq_enable"]:
            self.words["irq_enable"] = data & 1
        cleared = low == INDEX["irq_pending"] and data & 1
        self.words["irq_pending"] = now["ending"] or (self.words["irq_pending"] and not cleared)
        if busy:
            self.saturated |= now["saturation"]
            self.refused |= starting or changing
            for counter, event in COUNTERS.items():
                self.words[counter] += now[event]
        elif starting:
            self.words |= dict.fromkeys(COUNTERS, 0)
            self.saturated = self.refused = 0
        elif changing:
            mask = pack([-(now["write_strobes"] >> byte & 1) for byte in range(4)], 32)
            self.arguments[index - 8] = self.arguments[index - 8] & ~mask | data & mask
        return [code == CODES["LOAD"] and not busy, code == CODES["RUN"] and not busy, code == CODES["ABORT"]]


@scenario()
async def every_cycle_matches_a_model(dut):
    await clocking.start(dut)
    dut.rst.value = 1
    await clocking.cycles(dut, 1)
    model, busy = Model(), False
    for cycle in range(6000):
        await FallingEdge(dut.clk)
        busy ^= random.random() < (0.002 if busy and cycle > 3000 else 0.03)
        now = {name: random.random() < chance for name, chance in CHANCES.items()} | {"busy": busy}
        now |= {name: random.getrandbits(len(dut[name])) for name in ("write_data", "write_strobes", "error")}
        now |= {name: random.randrange(random.choice([4, 8, 20, 64])) for name in ("write_index", "read_index")}
        now["facts"] = [random.getrandbits(32) for _ in range(settings()["FACTS"])]
        for name, value in now.items():
            dut[name].value = pack(value, len(dut[name]))
        await ReadOnly()
        assert dut.read_data.value == model.read(now), f"word {now['read_index']}"
        assert (dut.irq.value, dut.arguments.value) == (model.irq, pack(model.arguments, len(dut.arguments)))
        assert [dut.start_load.value, dut.start_run.value, dut.abort_job.value] == model.step(now)
        if now["rst"]:
            model = Model()


@scenario()
async def counters_carry_through_a_long_job(dut):
    for name in (*CHANCES, "busy"):
        dut[name].value = 0
    await clocking.start(dut)
    for event in COUNTERS.values():
        dut[event].value = 1
    await FallingEdge(dut.clk)
    began = get_sim_time("ns")
    for _ in range(70):
        await clocking.cycles(dut, random.randint(950, 1050))
        for counter in COUNTERS:
            dut.read_index.value = INDEX[counter]
            await FallingEdge(dut.clk)
            assert dut.read_data.value == int(get_sim_time("ns") - began) // clocking.PERIOD_NS, counter


def test_job_registers(run_bench):
    run_bench()
