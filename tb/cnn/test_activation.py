import itertools
import random

import torch

from cee_host.cnn.engine import constant
from cee_model.cnn import tables
from cee_model.cnn.network import SLOPE_FRAC
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import load_tables, packed, random_lines
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2-lanes": {"LANES": 2}}
KINDS = ("NONE", "TABLE", "LINES", "LEAKY", "SQUARE")


@scenario()
async def every_kind_with_and_without_a_reduction(dut):
    timetable, shape = Timetable(dut, ("put", "s_valid")), (80, settings()["LANES"])
    await timetable.start()
    loaded = await load_tables(timetable)

    def plan(mode):
        kind, reduces, slot = mode
        bare = reduces and kind != "TABLE"
        z, lines = corner_biased(timetable.rng, shape, 17 if bare else 16), random_lines(timetable.rng, shape)
        own = torch.tensor(kind == "LINES") | (z < 0) & (kind == "LEAKY")
        plain = z if kind == "SQUARE" else 1 if bare else 1 << SLOPE_FRAC
        base, slope, distance = lines.base * own, lines.slope.where(own, plain), z
        if kind == "TABLE":
            segment, distance = tables.locate(z)
            base, slope = loaded[slot].base[segment], loaded[slot].slope[segment]
        y = tables.along(base, slope, distance)
        due = beats(m_y=slope * distance if bare else y.value % 2**16, m_saturated=y.saturated & (not bare))
        timetable.hold(kind=constant(f"ACTIVATION_{kind}"), reduces=reduces, slot=slot)
        for values, own_lines, outputs in timetable.each(zip(z.tolist(), packed(lines).tolist(), due, strict=True)):
            timetable.drive(s_valid=1, s_z=values)
            timetable.drive(constant("TABLE_STAGES"), channel_lines=own_lines)
            timetable.expect(constant("ACTIVATION_STAGES"), m_valid=1, **outputs)

    modes = [(kind, reduces, random.getrandbits(1)) for kind, reduces in itertools.product(KINDS, (0, 1))]
    await timetable.passes(plan, [*modes, ("TABLE", 0, 0), ("TABLE", 0, 1)])


def test_activation(run_bench):
    run_bench()
