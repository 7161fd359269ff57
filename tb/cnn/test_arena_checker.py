import random

from cocotb.triggers import FallingEdge

from cee_host import registers
from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"40-bit": {"ADDR_WIDTH": 40}, "64-bit": {"ADDR_WIDTH": 64}}
CODES = registers.codes(registers.registers(registers.CNN)["status"])


def near(limit, bits):
    anything = random.getrandbits(random.randint(1, bits))
    stray = anything % (limit + 1) ^ 1 << random.randrange(bits)
    return random.choice([limit, limit - 1, limit + 1, anything, stray, *[random.randint(0, limit)] * 4]) % 2**bits


def verdict(job):
    if job["start_load"] or not job["passes"]:
        return "EMPTY"
    if job["arena"] % 64:
        return "MISALIGNED"
    outside = job["arena"] + 64 * job["arena_words"] > 2 ** settings()["ADDR_WIDTH"]
    if outside or job["arena_words"] > 2**26 or job["scratch"] > job["arena_words"]:
        return "RANGE"
    return "OVERLAP" if job["passes"] > job["scratch"] else "NONE"


@scenario(10_000)
async def arenas_on_each_side_of_every_limit(dut):
    await clocking.start(dut)
    await FallingEdge(dut.clk)
    seen = set()
    for _ in range(8000):
        command = random.choice(["run"] * 18 + ["load", None])
        job = {"start_run": command == "run", "start_load": command == "load", "rst": random.random() < 0.03}
        job["arena_words"] = near(2**26, 32)
        job["scratch"] = near(job["arena_words"], 32)
        job["passes"] = near(job["scratch"], 32) if random.random() < 0.9 else 1 << random.randrange(32)
        job["arena"] = 64 * near(max(0, 2 ** (settings()["ADDR_WIDTH"] - 6) - job["arena_words"]), 58)
        job["arena"] += (random.random() < 0.05) << random.randrange(6)
        for name, value in job.items():
            dut[name].value = value
        await FallingEdge(dut.clk)
        seen.add(error := verdict(job) if command and not job["rst"] else None)
        assert (dut.launch.value, dut.check_error.value) == (error == "NONE", CODES.get(error, 0)), job
    assert seen == {None, "NONE", "EMPTY", "MISALIGNED", "RANGE", "OVERLAP"}


def test_arena_checker(run_bench):
    run_bench()
