import random

from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import levels
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"4-lanes": {"LANES": 4}}
FULL = 2**32 - 1


def plan(timetable, largest, row_start, rows):
    """A row is a list of vectors."""
    timetable.hold(largest=largest, row_start=row_start)
    timetable.drive(start=1)
    timetable.wait()
    for row, n in timetable.each([(one, n) for one in rows for n in range(1, len(one) + 1)]):
        timetable.drive(s_valid=1, s_last=n == len(row), s_values=row[n - 1])
        if n == len(row):
            values = [row_start, *(value for vector in row for value in vector)]
            total = max(value % 2**16 for value in values) if largest else sum(values)
            timetable.expect(1 + levels(settings()["LANES"]), m_valid=1, m_total=total)


@scenario()
async def totals_and_maxima_of_rows_of_any_length(dut):
    timetable, lanes = Timetable(dut, ("start", "s_valid")), settings()["LANES"]

    def row(length):
        """Half the rows have only two values, which agree above a random bit, so that one comparison must decide."""
        values = random_words(random.choice([8, 16, 32, 32]), length * lanes)
        if random.getrandbits(1):
            first, bit = random.getrandbits(32), 1 << random.randrange(16)
            values = [first, first ^ bit ^ random.choice([0, random.randrange(bit)]), *[0] * (len(values) - 2)]
            random.shuffle(values)
        return [values[at : at + lanes] for at in range(0, len(values), lanes)]

    def random_rows(mode):
        largest, row_start, count = mode
        plan(timetable, largest, row_start, [row(length) for length in random.choices([1] * 8 + [2, 2, 5], k=count)])

    await timetable.start()
    await timetable.passes(random_rows, [(0, 0, 60), (1, 0xABCD0123, 60), (0, FULL, 60), (0, 0x12345678, 60)])
    random_rows((1, 0, 2000))
    await timetable.play()


@scenario()
async def the_longest_row_of_the_largest_values(dut):
    timetable, lanes = Timetable(dut, ("start", "s_valid")), settings()["LANES"]
    vectors = 2**16 // lanes
    timetable.hold(largest=0, row_start=FULL, s_values=[FULL - 1] + [FULL] * (lanes - 1), s_last=0)
    timetable.drive(start=1)
    timetable.wait()
    for n in range(vectors):
        timetable.drive(n, s_valid=1)
    timetable.wait(vectors - 1)
    timetable.drive(s_last=1)
    timetable.expect(1 + levels(lanes), m_valid=1, m_total=FULL * (2**16 + 1) - vectors)
    timetable.wait(2 + levels(lanes))
    plan(timetable, 0, 0, [[[0] * lanes]])
    await timetable.start()
    await timetable.play()


def test_row_reducer(run_bench):
    run_bench()
