import random

from cee_host.cnn.engine import constant
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import near_miss
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.toolchain.settings import settings

PARAMETERS = {"8x16": {"WIDTH": 8, "DEPTH": 16}}


@scenario()
async def a_read_gives_the_last_write_and_holds_it(dut):
    width, depth = settings()["WIDTH"], settings()["DEPTH"]
    timetable = Timetable(dut, ("write", "read"), flags=(), kept=["read_data"])

    def plan(used):
        ram = {}
        for _ in timetable.each(range(60)):
            written = random.choice([*used, near_miss(used, depth), None])
            if (readable := [address for address in ram if address != written]) and random.random() < 0.7:
                address = random.choice(readable)
                timetable.drive(read=1, read_address=address)
                timetable.expect(constant("RAM_STAGES"), read_data=ram[address])
            if written is not None:
                ram[written] = random.getrandbits(width)
                timetable.drive(write=1, write_address=written, write_data=ram[written])

    await timetable.start()
    await timetable.passes(plan, [[0, depth - 1], *(random.sample(range(depth), 3) for _ in range(6))])


def test_buffer_ram(run_bench):
    run_bench()
