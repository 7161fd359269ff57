from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"4-pieces": {"WIDTH": 3, "COUNT": 4}}


@scenario()
async def the_latest_pieces_lie_side_by_side(dut):
    timetable, count = Timetable(dut, ["valid"], flags=()), settings()["COUNT"]
    pieces = random_words(settings()["WIDTH"], 200)
    for given, piece in timetable.each(enumerate(pieces, 1)):
        timetable.drive(valid=1, piece=piece)
        if given >= count:
            timetable.expect(0, whole=pieces[given - count : given])
    await timetable.start()
    await timetable.play()


def test_gatherer(run_bench):
    run_bench()
