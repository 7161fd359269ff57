from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"64-parts": {"WIDTH": 3, "PARTS": 64}}


@scenario()
async def a_part_each_cycle_the_lowest_first(dut):
    timetable, width, parts = Timetable(dut), settings()["WIDTH"], settings()["PARTS"]

    def plan(count):
        for _ in timetable.each(range(count), parts):
            value = random_words(width, parts)
            timetable.drive(s_valid=1, s_data=value)
            for part, data in enumerate(value):
                timetable.expect(1 + part, m_valid=1, m_part=part, m_data=data)

    await timetable.start()
    await timetable.passes(plan, [2, 3, 12])


def test_part_splitter(run_bench):
    run_bench()
