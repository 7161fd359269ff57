import random

import torch

from cee_host.cnn.engine import constant
from cee_model.cnn import integer, tables
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import load_tables, reduction_cycles
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2-lanes": {"LANES": 2}}


@scenario()
async def centres_and_values_of_each_row(dut):
    timetable = Timetable(dut, ("put", "start", "s_valid", "read"), flags=(), kept=("centre", "value", "exponent"))
    lanes = settings()["LANES"]
    await timetable.start()
    loaded = await load_tables(timetable)

    def reduce(reduction, lengths, most, **held):
        """Plans a pass over random rows, whose values are up to `most`. Returns each row's maximum or total."""
        timetable.hold(reduction=constant(f"REDUCTION_{reduction}"), **held)
        timetable.drive(start=1)
        timetable.wait()
        tops = [most >> random.choice([0, random.randrange(most.bit_length())]) for _ in lengths]
        rows = [timetable.rng.integers(top + 1, size=(n, lanes)) for n, top in zip(lengths, tops, strict=True)]
        for row, n in timetable.each([(one, n) for one in rows for n in range(1, len(one) + 1)]):
            timetable.drive(s_valid=1, s_last=n == len(row), s_values=row[n - 1].tolist())
            stored = timetable.now + reduction_cycles(lanes)
        timetable.wait(max(stored - timetable.now, 0))
        return torch.tensor([row.max() if reduction == "MAX" else row.sum() for row in rows])

    def plan(mode):
        softmax, lengths, slot = mode
        count, start, log_of_four = random.randint(1, 2 ** random.randint(1, 16) - 1), 0, random.getrandbits(16)
        if softmax:
            centre = reduce("MAX", lengths, 2**16 - 1, row_start=0, row_constant=count, slot=1 - slot)
        else:
            most, start = (2**16 - 1) * count // (max(lengths) * lanes), random.getrandbits(random.choice([4, 32]))
            totals = reduce("MEAN", lengths, most, row_start=count // 2, row_constant=count, slot=1 - slot)
            centre = integer.mean(totals, count)
        held = {"row_start": start, "row_constant": log_of_four, "slot": slot}
        totals = start + reduce("LOG" if softmax else "ROOT", lengths, 2**32 - 1, **held)
        mantissa, exponent = integer.split_total(totals)
        logarithm, root = integer.logarithm(totals, loaded[slot], log_of_four), tables.look_up(loaded[slot], mantissa)
        due = beats(centre=centre, value=-logarithm if softmax else root, exponent=exponent)
        for row in timetable.each(random.sample(range(len(due)), min(len(due), 100))):
            timetable.drive(read=1, row=row)
            timetable.expect(constant("RAM_STAGES"), **due[row])

    plan((False, [1] * constant("ROWS"), 1))
    await timetable.play()
    await timetable.passes(plan, [(n % 2, random.choices([1, 1, 2, 5], k=20), n // 2 % 2) for n in range(8)])


def test_row_unit(run_bench):
    run_bench()
