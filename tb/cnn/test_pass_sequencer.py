import itertools
import random

from cocotb.triggers import FallingEdge, ReadOnly

from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario

PARAMETERS = {"4-bit": {"BITS": 4}}
FLAGS = {"fetching", "loading", "running", "draining", "clear_reader", "finished", "bad_descriptor"}


def program(now):
    """Yields each cycle's flags, pass and newly asked range. It goes on with that cycle's inputs in `now`."""

    def until(signal, count, flags, index, ask=None):
        while count:
            yield flags, index, ask
            count, ask = count - now[signal], None

    yield from until("launch", 1, set(), None)
    for index in range(now["passes"]):
        yield from until("word_valid", 1, {"fetching"}, index, (index, 1))
        yield from [(set(), index, None)] * 4
        if not now["legal"]:
            yield from itertools.repeat(({"bad_descriptor"}, index, None))
        yield from until(
            "word_valid", now["parameter_words"], {"loading"}, index, (now["parameters"], now["parameter_words"])
        )
        yield from until("written", 1, {"running"}, index)
        yield from until("reader_quiet", 1, {"draining"}, index)
        yield {"draining", "clear_reader"}, index, None
    yield from itertools.repeat(({"finished"}, index, None))


@scenario(40_000)
async def passes_follow_each_other(dut):
    await clocking.start(dut)
    bits = len(dut.passes)
    for episode in range(70):
        now = {name: random.randint(1, random.choice([2, 15])) for name in ("passes", "parameter_words")}
        cycles = random.choice([random.randint(1, 40), 40 * now["passes"]])
        now[random.choice([*now])] |= random.choice([0, 1 << random.randrange(bits)])  # a count may be far too long
        if episode < 2:  # and a few long ones run to their end
            now = {"passes": 1, "parameter_words": 1, [*now][episode]: min(300, 2**bits - 1)}
            cycles = 25 * now["passes"] + 2 * now["parameter_words"]
        now["parameters"], rejects = random.getrandbits(bits), 0.05 * (episode >= 2)
        steps, asking = program(now), None
        for _ in range(cycles):
            flags, index, ask = next(steps)
            asking = ask or asking
            await FallingEdge(dut.clk)
            now |= {name: random.random() < 0.5 for name in ("launch", "ask_ready", "written", "reader_quiet")}
            now |= {"word_valid": not asking and random.random() < 0.8, "legal": random.random() >= rejects, "rst": 0}
            for name, value in now.items():
                dut[name].value = value
            await ReadOnly()
            assert {flag for flag in FLAGS if dut[flag].value} == flags
            assert index is None or dut.pass_index.value == index
            assert dut.ask_valid.value == bool(asking)
            assert not asking or (dut.ask_word.value, dut.ask_count.value) == asking
            asking = None if now["ask_ready"] else asking
        await FallingEdge(dut.clk)
        dut.rst.value, dut.launch.value, kept = 1, 1, dut.pass_index.value
        await clocking.cycles(dut, 2)
        await ReadOnly()
        assert dut.pass_index.value == kept, "a reset, even with a launch in it, keeps the index"


def test_pass_sequencer(run_bench):
    run_bench()
