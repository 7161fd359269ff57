import random

from cocotb.triggers import RisingEdge

from cee_host import registers
from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "32-bit": {"ADDR_WIDTH": 32, "IMAGE_BYTES": 1000, "TOKEN_BYTES": 24, "RESULT_WORDS": 3},
    "64-bit": {"ADDR_WIDTH": 64, "IMAGE_BYTES": 64, "TOKEN_BYTES": 32766, "RESULT_WORDS": 17},
}
CODES = registers.codes(registers.registers(registers.DGCNN)["status"])


def buffers(job):
    """The bytes that the job reads and, unless it loads weights, writes."""
    if job["loading"]:
        return [(job["weights_address"], settings()["IMAGE_BYTES"])]
    written = job["tokens"] * settings()["RESULT_WORDS"] * 64
    return [(job["input_address"], job["tokens"] * settings()["TOKEN_BYTES"]), (job["output_address"], written)]


def verdict(job):
    spans = buffers(job)
    if any(start % 64 for start, _ in spans):
        return "MISALIGNED"
    if any(start + size > 2 ** settings()["ADDR_WIDTH"] for start, size in spans):
        return "RANGE"
    if job["loading"]:
        return "NONE"
    if job["tokens"] == 0:
        return "EMPTY"
    if max(start for start, _ in spans) < min(start + size for start, size in spans):
        return "OVERLAP"
    return "NONE" if job["weights_loaded"] else "NO_WEIGHTS"


def random_job():
    """Most jobs are within a word of some limit."""
    width = settings()["ADDR_WIDTH"]
    job = {"loading": random.random() < 0.25, "weights_loaded": random.random() < 0.9}
    job["tokens"] = random.getrandbits(random.randint(0, 32)) if random.random() < 0.8 else 1 << random.randrange(32)
    names = ["weights_address", "input_address", "output_address"]
    job |= {name: random.getrandbits(random.choice([width, width, random.randint(0, 64)])) & -64 for name in names}
    used = names[:1] if job["loading"] else names[1:]
    spans = [(name, start, size + -size % 64) for name, (start, size) in zip(used, buffers(job), strict=True)]
    random.shuffle(spans)
    (name, start, size), (_, other, other_size) = spans[0], spans[-1]
    limit = random.choice([start, 2**width - size, other - size, other + other_size])
    step = random.choice([-64, 0, 0, 64, 1 << random.randrange(64), 1 << random.randrange(6)])
    return job | {name: (limit + step) % 2**64}


@scenario()
async def jobs_on_each_side_of_every_limit(dut):
    dut.start.value = 0
    await clocking.start(dut)
    seen = set()
    for _ in range(2500):
        job, reset_at = random_job(), random.randrange(40)
        for name, value in job.items():
            dut[name].value = value
        for cycle in range(4):
            dut.start.value, dut.rst.value = cycle == 0, cycle == reset_at
            await RisingEdge(dut.clk)
            error = verdict(job) if cycle == 3 and reset_at > 2 else None
            assert (dut.launch.value, dut.check_error.value) == (error == "NONE", CODES.get(error, 0)), job
        seen.add(error)
        ports = [(dut.read_word, dut.read_count), (dut.write_word, dut.write_count)]
        for (start, size), (word, count) in zip(buffers(job), ports, strict=False) if error == "NONE" else ():
            assert (word.value, count.value) == (start // 64, -(-size // 64)), job
    assert seen == {None, "NONE", "MISALIGNED", "RANGE", "EMPTY", "OVERLAP", "NO_WEIGHTS"}


def test_job_checker(run_bench):
    run_bench()
