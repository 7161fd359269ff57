import random

from cee_host.cnn.engine import constant
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"4x8": {"VEC_SIZE": 4, "DEPTH": 8}}


@scenario()
async def a_write_changes_only_its_columns(dut):
    size, depth = settings()["VEC_SIZE"], settings()["DEPTH"]
    timetable = Timetable(dut, ["write"], flags=())
    entries = [0, *(1 << bit for bit in range(len(dut.read_entry))), depth - 1]
    stored, row, entry = {}, [0] * size, None

    for n in timetable.each(range(400)):
        if readable := [other for other in stored if other != entry]:  # the last write may still be on its way
            read = random.choice(readable)
            timetable.drive(read_entry=read)
            timetable.expect(constant("RAM_STAGES"), weights=stored[read])
        columns = random_words(1, size) if n else [1] * size
        entry, transposed, one, whole = random.choice(entries), n % 3 == 1, random.getrandbits(8), random_words(8, size)
        timetable.drive(write=1, columns=columns, transposed=transposed, one=one, all=whole)
        timetable.drive(1, write_entry=entry)
        stored[entry] = row = [(one if transposed else whole[i]) if columns[i] else row[i] for i in range(size)]
    await timetable.start()
    await timetable.play()


def test_weight_row(run_bench):
    run_bench()
