import itertools
import random

from cee_host.cnn.engine import constant
from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.stepping import chance, cycle, noise, short_of
from cee_tb.toolchain.settings import settings

PARAMETERS = {"small": {"DRAIN": 5}}
FLAGS = {"pass_ready", "start", "running", "pass_done", "bad_descriptor"}
PROMPT = 2  # cycles from the count of loads that a pass waits for to its start


class Sequencer(Bench):
    """Plays the queue and the datapath, and says which flags each cycle must show."""

    def __init__(self, dut):
        super().__init__(dut)
        self.forget()

    def forget(self):
        self.dut.scanning.value = self.dut.writing.value = 0
        self.done, self.held = 0, {}

    async def expect(self, *flags, **inputs):
        dut, junk = self.dut, noise(self.dut, "pass_bad", "pass_after", "pass_fields")
        await cycle(dut, **junk | {"pass_valid": "pass_ready" not in flags and chance(0.5)} | inputs)
        assert {flag for flag in FLAGS if dut[flag].value} == {*flags}
        assert dut.passes_done.value == self.done
        assert {name: dut[name].value for name in self.held} == self.held

    async def give(self, name, after=0, bad=False):
        """A SETUP or a RUN."""
        while chance(0.3):
            await self.expect("pass_ready")
        fields = random.getrandbits(constant("SETUP_BITS"))
        await self.expect("pass_ready", pass_valid=1, pass_bad=bad, pass_after=after, pass_fields=fields, loads_done=0)
        self.held[name] = fields % 2 ** len(self.dut[name])

    async def run(self, after, waits, scan, writes):
        """The scan and the writes last so many cycles."""
        await self.give("setup", random.getrandbits(26))
        await self.give("run", after)
        for loads in short_of(after) + [after - 1] * PROMPT if waits else ():
            await self.expect(loads_done=loads)
        enough = random.choice([after, random.randint(after, 2**26 - 1)])
        for _ in range(PROMPT):
            await self.expect(loads_done=enough)
        await self.expect("start")
        for at in range(max(scan + settings()["DRAIN"], writes) + 1):
            await self.expect("running", scanning=at < scan, writing=at < writes)
        await self.expect("pass_done")
        self.done += 1


@scenario(50_000)
async def a_pass_waits_for_its_loads_and_then_for_its_results(dut):
    bench, drain = Sequencer(dut), settings()["DRAIN"]
    await bench.start()
    for after in [2**26 - 1, *(1 << bit for bit in range(26)), *(random.randint(1, 2**26 - 1) for _ in range(104))]:
        scan = random.randint(1, 4)
        await bench.run(after, bench.done < 27 or chance(0.3), scan, random.choice([0, scan + drain + chance(0.5) * 3]))
    while bench.done < 1030:
        await bench.run(0, False, 1, 0)


@scenario(5_000)
async def a_bad_descriptor_stops_it_until_the_reset(dut):
    bench = Sequencer(dut)
    await bench.start()
    for good, bad in itertools.product(range(3), ("setup", "run")):
        for _ in range(good):
            await bench.run(0, False, 1, 0)
        await bench.give("setup", bad=bad == "setup")
        if bad == "run":
            await bench.give("run", bad=True)
        for _ in range(10):
            await bench.expect("bad_descriptor", loads_done=2**26 - 1)
        await clocking.reset(dut)
        bench.forget()


@scenario(20_000)
async def a_reset_at_any_cycle_of_a_pass(dut):
    bench = Sequencer(dut)
    await bench.start()
    for after in range(1, settings()["DRAIN"] + 12):
        await bench.interrupt(bench.run(0, False, 1, 0), after)
        bench.forget()
        await bench.run(0, False, 1, 0)


def test_pass_sequencer(run_bench):
    run_bench()
