import itertools
import math
import random

from cee_tb.kit import clocking
from cee_tb.kit.beats import pack
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn import loops
from cee_tb.kit.stepping import chance, cycle
from cee_tb.toolchain.settings import settings

PARAMETERS = {"small": {"LOOPS": 4, "WIDTH": 4}}


@scenario(20_000)
async def loops_end_in_turn_and_start_over(dut):
    nest = settings()["LOOPS"], settings()["WIDTH"]
    await clocking.start(dut)
    for counts in [*(loops.random_counts(*nest) for _ in range(50)), *loops.long_counts(*nest)]:
        await cycle(dut, start=1, step=chance(0.5), counts=[count - 1 for count in counts])
        twice = itertools.chain(loops.indices(counts), loops.indices(counts))
        for index in itertools.islice(twice, min(math.prod(counts), 40) + random.randint(1, 20)):
            for step in [0] * random.choice([0, 0, 0, 1, 2]) + [1]:
                await cycle(dut, start=0, step=step)
                assert dut.ends.value == pack(loops.ends(index, counts), len(counts)), f"at {index} of {counts}"


def test_loop_nest(run_bench):
    run_bench()
