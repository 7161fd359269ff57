import random

from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.cnn.stimulus import any_size
from cee_tb.kit.stepping import chance, cycle, noise
from cee_tb.toolchain.settings import settings

PARAMETERS = {"small": {"BITS": 6, "DEPTH": 8, "WORDS": 2}}
PROMPT = 1  # cycles in which it acts on what it knows


@scenario(100_000)
async def the_whole_program_is_fetched_as_room_comes(dut):
    bench, (bits, depth, words) = Bench(dut), (settings()[name] for name in ("BITS", "DEPTH", "WORDS"))
    expected, followed = bench.sink("fetch_", "word", "count"), 8 * depth
    dut.launch.value = dut.retired.value = 0
    await bench.start()
    totals = [2**bits - 1, *(1 << bit for bit in range(bits)), *(any_size(followed - 1) for _ in range(20))]
    for total in totals + [depth + 1] * 20:
        bench.back_pressure, pace = random.choice([0, 0.5]), random.choice([0.1, 0.1, 0.5, 1])
        for _ in range(3):
            await cycle(dut, retired=0, **noise(dut, "descriptors"))
            assert not dut.fetch_valid.value and not dut.exhausted.value
        await cycle(dut, launch=1, descriptors=total)
        expected[:] = [{"word": at, "count": min(words, total - at)} for at in range(0, min(total, followed), words)]
        asked = retired = overdue = over = 0
        while over < PROMPT + 3 and asked < followed - 4 * words * (total > followed):
            leaving = random.sample([1, 2], min(asked - retired, chance(pace) + chance(pace)))
            await cycle(dut, launch=0, retired=sum(leaving), **noise(dut, "descriptors"))
            has_room = asked < total and asked - retired + words <= depth
            assert has_room or not dut.fetch_valid.value, "a queue could overflow"
            overdue = overdue + 1 if has_room and not dut.fetch_valid.value else 0
            over += retired == total
            assert overdue <= PROMPT and dut.exhausted.value == (over > PROMPT)
            asked += int(dut.fetch_count.value) if dut.fetch_valid.value and dut.fetch_ready.value else 0
            retired += len(leaving)
        await clocking.reset(dut)


def test_descriptor_fetcher(run_bench):
    run_bench()
