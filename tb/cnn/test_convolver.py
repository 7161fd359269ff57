import random

from cee_host.cnn.engine import constant
from cee_host.layout import WORD
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import STEP_MODES, Steps, dot_stages, near_miss, step_weights
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"4x4": {"VEC_SIZE": 4, "CU_NUM": 4, "DEPTH": 16}}


@scenario()
async def each_window_gives_its_sums_and_their_excess(dut):
    vec, cu, depth = settings()["VEC_SIZE"], settings()["CU_NUM"], settings()["DEPTH"]
    timetable, ram = Timetable(dut, ("rows", "s_valid")), constant("RAM_STAGES")

    def load(entry, weights):
        if random.getrandbits(1):
            for column, values in timetable.each(enumerate(weights.T.tolist())):
                timetable.drive(rows=-1, columns=1 << column, entry=entry, transposed=1, by_row=values)
        else:
            for row, values in timetable.each(enumerate(weights.tolist())):
                word, at = random_words(8, WORD), row * vec % WORD
                word[at : at + vec] = values
                timetable.drive(rows=1 << row, columns=-1, entry=entry, transposed=0, by_column=word)

    def plan(name):
        entries, weights = random.sample(range(depth), 5), step_weights(timetable.rng, name, (5, cu, vec))
        for entry, values in zip(entries, weights, strict=True):
            load(entry, values)
        timetable.hold(**STEP_MODES[name])
        planned = []
        for length in random.choices([1, 1, 2, 5], k=24):
            chosen = timetable.rng.integers(5, size=length)
            steps = Steps.drawn(timetable.rng, name, weights[chosen])
            data = beats(vector=steps.vector, beats=steps.own.flatten(1))
            sums = {"m_sums": steps.sums[-1].tolist(), "m_excess": int(steps.excess[-1])}
            planned += [(n == 0, n == length - 1, entries[chosen[n]], data[n], sums) for n in range(length)]
        for first, last, entry, data, sums in timetable.each(planned):
            timetable.drive(s_valid=1, s_first=first, s_last=last, s_entry=entry)
            timetable.drive(rows=random.getrandbits(cu), entry=near_miss(entries, depth))  # the next pass's load
            timetable.drive(ram, **data)
            if last:
                timetable.expect(ram + dot_stages(vec), m_valid=1, **sums)

    await timetable.start()
    await timetable.passes(plan, [*STEP_MODES] * 2)


def test_convolver(run_bench):
    run_bench()
