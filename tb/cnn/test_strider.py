import random

from cee_host.cnn.descriptor import jumps
from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn import loops
from cee_tb.kit.stepping import cycle, noise
from cee_tb.toolchain.settings import settings

PARAMETERS = {"small": {"LOOPS": 4, "WIDTH": 8}}


@scenario(20_000)
async def the_value_is_the_sum_of_indices_times_strides(dut):
    depth, bits = settings()["LOOPS"], settings()["WIDTH"]
    await clocking.start(dut)
    for _ in range(80):
        counts, strides = loops.random_counts(depth, 15), loops.random_strides(depth, bits)
        late = first = random.getrandbits(bits)
        await cycle(dut, start=1, first=first, jumps=jumps(counts, strides), carries=0)
        for index in loops.indices(counts):
            for step in [0] * random.choice([0, 0, 0, 1, 3]) + [1]:
                carries = [1, *loops.ends(index, counts)[:-1]] if step else random.getrandbits(depth) & ~1
                await cycle(dut, start=0, carries=carries, **noise(dut, "first"))
                assert dut.value.value == late % 2**bits, f"at {index} of {counts}"
                late = first + loops.offset(index, strides)


def test_strider(run_bench):
    run_bench()
