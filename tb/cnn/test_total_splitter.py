import random

import torch

from cee_host.cnn.engine import constant
from cee_model.cnn import integer
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable

PARAMETERS = {"only": {}}


@scenario()
async def totals_of_every_length(dut):
    timetable, places = Timetable(dut), range(len(dut.s_total))

    def plan(totals):
        mantissa, exponent = integer.split_total(torch.tensor(totals))
        for total, outputs in timetable.each(zip(totals, beats(m_mantissa=mantissa, m_exponent=exponent), strict=True)):
            timetable.drive(s_valid=1, s_total=total)
            timetable.expect(constant("SPLIT_STAGES"), m_valid=1, **outputs)

    drawn = [[1 << top | random.getrandbits(top) for top in random.sample(places, len(places))] for _ in range(6)]
    await timetable.start()
    await timetable.passes(plan, [[0, *(1 << top for top in places)], [(2 << top) - 1 for top in places], *drawn])


def test_total_splitter(run_bench):
    run_bench()
