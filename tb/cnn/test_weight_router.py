import random

from cee_host.cnn.engine import Engine
from cee_host.layout import WORD
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"4x64": {"VEC_SIZE": 4, "CU_NUM": 64}}
PUTS = ("put_weights", "put_keys", "put_values")


@scenario()
async def weights_keys_and_values_find_their_places(dut):
    vec, cu = settings()["VEC_SIZE"], settings()["CU_NUM"]
    engine, timetable, rows_a_word = Engine.sized(vec, cu), Timetable(dut, PUTS, flags=["rows"]), WORD // vec

    for put in timetable.each(random.choices(PUTS, k=600)):
        place, part = random.getrandbits(24), random.randrange(engine.parts)
        word, beat, pixel = random.getrandbits(8 * WORD), random_words(16, cu), place // engine.beat_words
        timetable.drive(**{put: 1}, place=place, part=part, word=word, beat=beat)
        if put == "put_weights":
            entry, share = divmod(place, engine.entry_words)
            timetable.expect(1, rows=[row // rows_a_word == share for row in range(cu)], columns=-1, by_column=word)
        elif put == "put_keys":
            entry, row = divmod(pixel, cu)
            timetable.expect(1, rows=1 << row, columns=-1, by_column=beat[part * vec :][:vec] * rows_a_word)
        else:
            entry, column = divmod(pixel, vec)
            timetable.expect(1, rows=-1, columns=1 << column if column else -1, by_row=beat)
        timetable.expect(1, entry=entry, transposed=put == "put_values")
    await timetable.start()
    await timetable.play()


def test_weight_router(run_bench):
    run_bench()
