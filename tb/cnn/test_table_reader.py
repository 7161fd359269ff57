import torch

from cee_host.cnn.engine import constant
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn import tables
from cee_model.cnn.network import SEGMENTS
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import packed, put_table, random_lines
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2-lanes": {"LANES": 2}}


@scenario()
async def both_ends_and_the_inside_of_every_segment(dut):
    timetable, every = Timetable(dut, ("put", "s_valid"), flags=()), torch.arange(DATA_MIN, DATA_MAX + 1)
    starts = every[tables.locate(every)[1] == 0]
    ends = torch.cat([starts[1:] - 1, every[-1:]])
    values = torch.cat([starts, ends, torch.tensor(timetable.rng.integers(starts, ends))])
    await timetable.start()
    put_table(timetable, 0, table := random_lines(timetable.rng, SEGMENTS))
    await timetable.play()

    for slot in (0, 1):
        z = values[timetable.rng.permutation(len(values))].view(-1, settings()["LANES"])
        segments, distances = tables.locate(z)
        due = beats(m_lines=packed(table)[segments], m_distances=distances)
        timetable.hold(slot=slot)
        put_table(timetable, 1 - slot, table := random_lines(timetable.rng, SEGMENTS))  # while this one is read
        for lanes, outputs in timetable.each(zip(z.tolist(), due, strict=True)):
            timetable.drive(s_valid=1, s_z=lanes)
            timetable.expect(constant("TABLE_STAGES"), **outputs)
        await timetable.play()


def test_table_reader(run_bench):
    run_bench()
