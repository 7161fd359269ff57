import random

from cocotb.triggers import FallingEdge

from cee_host import registers
from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"32-bit": {"ADDR_WIDTH": 32}, "64-bit": {"ADDR_WIDTH": 64}}
CODES = registers.codes(registers.registers(registers.CNN)["status"])
LATENCY = 2


def near(limit, bits):
    anything = random.getrandbits(random.randint(1, bits))
    stray = anything % (limit + 1) ^ 1 << random.randrange(bits)
    return random.choice([limit, limit - 1, limit + 1, anything, stray, *[random.randint(0, limit)] * 4]) % 2**bits


def verdict(job):
    if job["start_load"] or not job["descriptors"]:
        return "EMPTY"
    if job["arena"] % 64:
        return "MISALIGNED"
    outside = job["arena"] + 64 * job["arena_words"] > 2 ** settings()["ADDR_WIDTH"]
    if outside or job["arena_words"] > 2**26 or job["scratch"] > job["arena_words"]:
        return "RANGE"
    return "OVERLAP" if job["descriptors"] > job["scratch"] else "NONE"


@scenario(10_000)
async def arenas_on_each_side_of_every_limit(dut):
    dut.start_run.value = dut.start_load.value = 0
    await clocking.start(dut)
    await FallingEdge(dut.clk)
    seen, coming = set(), [None] * (LATENCY - 1)
    for _ in range(5000):
        command = random.choice(["run"] * 18 + ["load", None])
        job = {"start_run": command == "run", "start_load": command == "load", "rst": random.random() < 0.03}
        job["arena_words"] = near(2**26, 32)
        job["scratch"] = near(job["arena_words"], 32)
        job["descriptors"] = near(job["scratch"], 32) if random.random() < 0.9 else 1 << random.randrange(32)
        job["arena"] = 64 * near(max(0, 2 ** (settings()["ADDR_WIDTH"] - 6) - job["arena_words"]), 58)
        job["arena"] += (random.random() < 0.05) << random.randrange(6)
        for name, value in job.items():
            dut[name].value = value
        await FallingEdge(dut.clk)
        coming = [None] * LATENCY if job["rst"] else [*coming, command and verdict(job)]
        seen.add(error := coming.pop(0))
        assert (dut.launch.value, dut.check_error.value) == (error == "NONE", CODES.get(error, 0)), job
    assert seen == {None, "NONE", "EMPTY", "MISALIGNED", "RANGE", "OVERLAP"}


def test_arena_checker(run_bench):
    run_bench()
