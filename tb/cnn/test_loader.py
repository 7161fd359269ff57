import itertools
import random

import cocotb

from cee_host.cnn.commands import Load
from cee_host.cnn.descriptor import Layout
from cee_tb.kit import clocking
from cee_tb.kit.beats import difference
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.cnn import loops
from cee_tb.kit.cnn.stimulus import any_size
from cee_tb.kit.stepping import cycle, noise, short_of
from cee_tb.kit.streams import Port, StreamMonitor, pauses

LAYOUT = Layout.of()
PARAMETERS = {"only": {}}
TURN = 5  # cycles from one load's last range to the next load's first, beside the walker's own


class Loader(Bench):
    """Loads' ranges and fetches each keep their own order."""

    def __init__(self, dut):
        super().__init__(dut)
        self.loads, self.fetches = self.source("load_", "after", "fields"), self.source("fetch_", "word", "count")
        self.port = Port(dut, "m_", ("word", "count", "fetch", "target", "place", "part", "last"))
        self.due = [], []
        StreamMonitor(self.port, [dut.rst]).add_callback(self.compare)

    async def begin(self):
        self.dut.passes_done.value, self.dut.m_ready.value = 0, 1
        await self.start()
        await self.loads.send([self.load([1] * 4)])  # so that no field of a fetch's ticket is X
        await self.drain()

    def compare(self, actual):
        assert self.due[actual["fetch"]], f"{actual} was not expected"
        for name, value in self.due[actual["fetch"]].pop(0).items():
            assert not (wrong := difference(value, actual[name], len(self.port.fields[name]))), f"m_{name}: {wrong}"

    def load(self, counts, after=0):
        """A random one, whose first ranges become due."""
        given, strides = noise(self.dut, "m_target", "m_place", "m_word", "m_part"), loops.random_strides(4, 26)
        target, place, source, part = given.values()
        words = random.choice([1, 2**20, any_size(2**20), random.randint(1, 2**20)])
        for number, index in enumerate(itertools.islice(loops.indices(counts), 40)):
            ticket = {"target": target, "place": place + number * words, "part": part}
            span = {"word": source + loops.offset(index, strides), "count": words}
            self.due[0].append(ticket | span | {"last": loops.ends(index, counts)[-1]})
        fields = Load(target, place, source, words, after, tuple(zip(counts, strides, strict=True)), part).fields(0)
        return {"after": after, "fields": LAYOUT.pack("load_t", fields)}

    async def fetch(self, count, idle):
        asked = [{"word": random.getrandbits(26), "count": random.getrandbits(20)} for _ in range(count)]
        self.due[1].extend(asked)
        await self.fetches.send(asked, idle)

    async def drain(self, stall=0):
        """Returns the cycles that it took."""
        spent, refusals = 0, pauses(stall)
        while any(self.due):
            await cycle(self.dut, m_ready=not next(refusals))
            spent += 1
        self.dut.m_ready.value = 1
        return spent


@scenario(10_000)
async def fetches_slip_between_the_ranges_of_loads(dut):
    bench = Loader(dut)
    await bench.begin()
    for stall, idle in itertools.product((0, 0.5), repeat=2):
        cocotb.start_soon(bench.loads.send([bench.load(loops.random_counts(4, 15, 16)) for _ in range(12)], idle))
        cocotb.start_soon(bench.fetch(40, 0.3 + idle))
        await bench.drain(stall)
    await bench.finish()


@scenario(10_000)
async def a_load_waits_for_its_passes_and_a_fetch_does_not(dut):
    bench = Loader(dut)
    await bench.begin()
    for after in [*(1 << bit for bit in range(26)), 2**26 - 1, *(random.randint(1, 2**26 - 1) for _ in range(10))]:
        await cycle(dut, passes_done=0)
        await bench.loads.send([bench.load([1] * 4, after)])
        await bench.fetch(1, 0)
        for done in short_of(after) + [after - 1] * 2 * TURN:
            await cycle(dut, passes_done=done)
        assert [len(due) for due in bench.due] == [1, 0] and not dut.load_ready.value
        dut.passes_done.value = random.choice([after, random.randint(after, 2**26 - 1)])
        assert await bench.drain() <= TURN + 1


@scenario(1_000)
async def loads_follow_each_other_closely(dut):
    bench = Loader(dut)
    await bench.begin()
    cocotb.start_soon(bench.loads.send([bench.load([4, 1, 1, 1]) for _ in range(20)]))
    assert await bench.drain() <= 20 * (TURN + 1 + 3 * 3) + 3


@scenario(10_000)
async def long_loads_do_not_end_early_and_a_reset_drops_them(dut):
    bench = Loader(dut)
    await bench.begin()
    for counts in loops.long_counts(4, 15):
        await bench.loads.send([bench.load(counts)])
        await clocking.cycles(dut, random.randint(12, 17))
        assert len(bench.due[0]) <= min(max(counts), 40) - 2
        await clocking.reset(dut)
        bench.due[0].clear()
    await bench.finish()


def test_loader(run_bench):
    run_bench()
