import torch

from cee_host.cnn.engine import constant
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn import tables
from cee_model.cnn.network import SLOPE_FRAC, Lines
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import packed
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2-lanes": {"LANES": 2}}
ONE, HALF = 1 << SLOPE_FRAC, 1 << SLOPE_FRAC - 1

# Each is a base, a slope and a distance.
TIES = [(7, whole * ONE + part, 1) for whole in (-2, -1, 0, 1) for part in (0, HALF - 1, HALF, HALF + 1)]
RAILS = [(rail, ONE, step) for rail in (DATA_MIN, DATA_MAX) for step in (-1, 0, 1)]
STRAY_BITS = [(0, sign << bit, distance) for sign in (1, -1) for bit in range(17) for distance in (2**15, -(2**16))]
LARGEST = [(base, slope, -(2**16)) for base in (DATA_MIN, DATA_MAX) for slope in (-(2**17), 2**17 - 1)]


@scenario()
async def rounded_lines_and_bare_products(dut):
    timetable, lanes = Timetable(dut), settings()["LANES"]

    def plan(bare):
        drawn = torch.stack([corner_biased(timetable.rng, 150, bits) for bits in (16, 18, 17)], 1)
        rows = torch.cat([drawn, torch.tensor(TIES + RAILS + STRAY_BITS + LARGEST)])
        base, slope, distance = torch.stack([rows.roll(lane, 0) for lane in range(lanes)], 1).unbind(2)
        y = tables.along(base, slope, distance)
        given = beats(s_lines=packed(Lines(base, slope)), s_distances=distance)
        due = beats(m_y=slope * distance if bare else y.value % 2**16, m_saturated=y.saturated & (not bare))
        timetable.hold(bare=bare)
        for inputs, outputs in timetable.each(zip(given, due, strict=True)):
            timetable.drive(s_valid=1, **inputs)
            timetable.expect(constant("LINE_STAGES"), m_valid=1, **outputs)

    await timetable.start()
    await timetable.passes(plan, [0, 1, 0])


def test_line_evaluator(run_bench):
    run_bench()
