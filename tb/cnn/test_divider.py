import random

from cee_host.cnn.engine import constant
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.toolchain.settings import settings

PARAMETERS = {"as-built": {"BITS": constant("DIVIDER_STAGES")}}


@scenario()
async def quotients_round_down(dut):
    timetable, bits = Timetable(dut), settings()["BITS"]
    most = 2**bits - 1

    def plan(divisor):
        timetable.hold(divisor=divisor)
        for quotient in timetable.each([0, most, 0, most, *(random.getrandbits(bits) for _ in range(36))]):
            remainder = random.choice([0, divisor - 1, random.randrange(divisor)])
            timetable.drive(s_valid=1, s_dividend=quotient * divisor + remainder)
            timetable.expect(bits, m_valid=1, m_quotient=quotient)

    await timetable.start()
    await timetable.passes(plan, [most, 2 ** (bits - 1), *(random.randrange(2**n, 2 ** (n + 1)) for n in range(bits))])


def test_divider(run_bench):
    run_bench()
