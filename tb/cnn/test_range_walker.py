import itertools
import math
import random

from cee_host.cnn.descriptor import jumps
from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.cnn import loops
from cee_tb.kit.stepping import cycle, noise
from cee_tb.toolchain.settings import settings

PARAMETERS = {"small": {"COUNT": 3, "OFFSET": 8}}
PACE = 3
FOLLOWED = 24  # a longer walk is reset


@scenario(30_000)
async def every_range_once_and_at_its_pace(dut):
    bench, bits, offset_bits = Bench(dut), settings()["COUNT"], settings()["OFFSET"]
    expected = bench.sink("m_", "word", "last")
    dut.start.value = 0
    await bench.start()
    for counts in [*(loops.random_counts(4, bits, 30) for _ in range(50)), *loops.long_counts(4, bits)]:
        first, strides = random.getrandbits(offset_bits), loops.random_strides(4, offset_bits)
        bench.back_pressure, ranges = random.choice([0, 0.4]), math.prod(counts)
        for _ in range(random.randint(1, 4)):
            await cycle(dut, **noise(dut, "first", "counts", "jumps"))
            assert not dut.walking.value and not dut.m_valid.value
        expected[:] = [
            {"word": first + loops.offset(index, strides), "last": loops.ends(index, counts)[-1]}
            for index in itertools.islice(loops.indices(counts), FOLLOWED)
        ]
        await cycle(dut, start=1, first=first, counts=[count - 1 for count in counts], jumps=jumps(counts, strides))
        for number in range(min(ranges, FOLLOWED)):
            for waited in itertools.count(1):
                await cycle(dut, start=0, **noise(dut, "first"))
                assert dut.walking.value and dut.m_valid.value == (number == 0 or waited >= PACE)
                if dut.m_valid.value and dut.m_ready.value:
                    break
        if ranges > FOLLOWED:
            for _ in range(random.randrange(PACE)):
                await cycle(dut)
            await clocking.reset(dut)
    await bench.finish()


def test_range_walker(run_bench):
    run_bench()
