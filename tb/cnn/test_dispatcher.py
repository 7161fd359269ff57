import random

from cee_host.cnn.descriptor import Layout
from cee_host.cnn.engine import constant
from cee_host.layout import WORD
from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.stepping import chance, cycle, noise
from cee_tb.toolchain.settings import settings

LAYOUT = Layout.of()
PARAMETERS = {"shipped": {"DEPTH": constant("QUEUE_DEPTH")}}
LOAD, SETUP, RUN = (constant(f"OPCODE_{name}") for name in ("LOAD", "SETUP", "RUN"))


def program(length, damage):
    """Yields each descriptor, whether it is a good load, and what its queue must give. `damage` is a chance."""
    loads = runs = others = 0
    for _ in range(length):
        due = RUN if others % 2 else SETUP
        opcode = random.randrange(4) if chance(damage) else random.choice([LOAD, due])
        most = runs if opcode == LOAD else loads
        after = random.choice([most, random.randint(0, most)])
        if chance(damage):
            after = random.choice([most + 1, most ^ 1 << random.randrange(26), 1 << random.randrange(26)])
        body, flip = random.getrandbits(8 * WORD - constant("HEADER_BITS")), chance(damage) << random.randrange(8)
        word = body << constant("HEADER_BITS") | LAYOUT.pack("header_t", {"after": after, "opcode": opcode})
        word = int.from_bytes(LAYOUT.sealed(word.to_bytes(WORD, "little")), "little") ^ flip
        good = not flip and after <= most and opcode in (LOAD, due)
        yield word, good and opcode == LOAD, {"bad": not good, "after": after, "fields": body}
        loads, runs, others = loads + (opcode == LOAD), runs + (opcode == RUN), others + (opcode != LOAD)


@scenario(20_000)
async def good_loads_go_one_way_and_all_else_the_other(dut):
    bench = Bench(dut)
    loads, passes = bench.sink("load_", "after", "fields"), bench.sink("pass_", "bad", "after", "fields")
    dut.descriptor_valid.value = 0
    await bench.start()
    for length, damage, stall in [(1100, 0.1, 0), (300, 0, 0.7), *[(20, 0.2, 0.3)] * 10, (200, 0.5, 0.7)]:
        bench.back_pressure = stall
        for word, is_load, beat in program(length, damage):
            queue = loads if is_load else passes
            while len(queue) == settings()["DEPTH"] or chance(0.1):
                await cycle(dut, descriptor_valid=0, **noise(dut, "descriptor"))
            await cycle(dut, descriptor_valid=1, descriptor=word)
            queue.append(beat)
        if length > 20:
            dut.descriptor_valid.value = 0
            await bench.finish()
        await clocking.reset(dut)
        dut.descriptor_valid.value = 0
        loads[:] = passes[:] = []


def test_dispatcher(run_bench):
    run_bench()
