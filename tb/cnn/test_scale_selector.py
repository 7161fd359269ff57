import itertools
import random

from cee_host.cnn.engine import constant
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import corner_biased, random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2x4": {"LANES": 2, "PARTS": 4}}


@scenario()
async def every_factor_with_every_addend(dut):
    timetable, lanes, parts = Timetable(dut, flags=()), settings()["LANES"], settings()["PARTS"]
    stages = constant("CORRECTION_STAGES") - constant("RAM_STAGES")  # its results must meet the corrected sums

    def plan(mode):
        factor, addend = mode
        timetable.hold(factor=constant(f"FACTOR_{factor}"), addend=constant(f"ADDEND_{addend}"))
        for value, *beat in timetable.each(corner_biased(timetable.rng, (40, 1 + parts * lanes)).tolist()):
            part, exponent, scalings = random.randrange(parts), random.getrandbits(5), random_words(24, lanes)
            timetable.drive(s_valid=1, s_part=part, s_scalings=scalings, s_operands=beat)
            timetable.drive(s_row_value=value, s_row_exponent=exponent)
            operands, shifts = beat[part * lanes :][:lanes], [scaling % 64 for scaling in scalings]
            factors, shifts = {
                "CHANNEL": ([scaling // 64 for scaling in scalings], shifts),
                "OPERAND": (operands, shifts),
                "ROW": ([2 * value] * lanes, [exponent] * lanes),
                "ONE": ([1] * lanes, 0),
            }[factor]
            addends = {"NONE": 0, "OPERAND": operands, "ROW": [value] * lanes}[addend]
            timetable.expect(stages, m_factors=factors, m_shifts=shifts, m_addends=addends)

    await timetable.start()
    await timetable.passes(plan, [*itertools.product(("CHANNEL", "OPERAND", "ROW", "ONE"), ("NONE", "OPERAND", "ROW"))])


def test_scale_selector(run_bench):
    run_bench()
