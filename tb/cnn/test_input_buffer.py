import random

from cee_host.cnn.engine import Engine, constant
from cee_model.arithmetic import DATA_MIN
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import STEP_MODES, near_miss
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"8x16": {"VEC_SIZE": 8, "CU_NUM": 16, "DEPTH": 32}}


@scenario()
async def vectors_taps_and_padding(dut):
    engine, depth = Engine.sized(settings()["VEC_SIZE"], settings()["CU_NUM"]), settings()["DEPTH"]
    timetable, stages = Timetable(dut, ("write", "s_valid"), flags=()), constant("INPUT_STAGES")

    def plan(mode):
        name, first = mode
        ring = [(first + n) % depth for n in range(12)]
        beats = [random_words(16, engine.cu_num) for _ in ring]
        padding = [DATA_MIN if name == "largest" else 0] * engine.cu_num
        for address, beat in timetable.each(zip(ring, beats, strict=True)):
            timetable.drive(write=1, write_address=address, write_data=beat)
        timetable.hold(**STEP_MODES[name])
        for _ in timetable.each(range(60)):
            at, part = random.randrange(len(ring)), random.randrange(engine.parts)
            inside = [at + tap < len(ring) and random.random() < 0.7 for tap in range(engine.taps)]
            taps = [beats[at + tap] if loaded else padding for tap, loaded in enumerate(inside)]
            timetable.drive(s_valid=1, s_beat=ring[at], s_part=part, s_inside=inside)
            timetable.drive(write=random.getrandbits(1), write_address=near_miss(ring, depth))  # the next pass's load
            if name == "dense":
                timetable.expect(stages, vector=taps[0][part * engine.vec_size :][: engine.vec_size])
            else:
                timetable.expect(stages, vector=0, beats=[value for beat in taps for value in beat])

    await timetable.start()
    await timetable.passes(plan, [(name, first) for first in (-5, 9, random.randrange(depth)) for name in STEP_MODES])


def test_input_buffer(run_bench):
    run_bench()
