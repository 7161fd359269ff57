import random

import torch

from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import STEP_MODES, Steps, dot_stages, step_weights
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.toolchain.settings import settings

PARAMETERS = {"16": {"VEC_SIZE": 16}}


@scenario()
async def sums_and_maxima_after_every_step(dut):
    size, timetable = settings()["VEC_SIZE"], Timetable(dut, ["accumulate"], flags=(), kept=["sum"])
    stages = dot_stages(size)

    def plan(mode):
        name, lengths, fill = mode
        weights, planned = step_weights(timetable.rng, name, (50, 1, size)), []
        for length in lengths:
            chosen = weights[timetable.rng.integers(50 if fill is None else 2, size=length)]
            steps, first = Steps.drawn(timetable.rng, name, chosen, fill), torch.arange(length) == 0
            data = beats(vector=steps.vector, own=steps.own[..., 0], weights=chosen[:, 0])
            planned += zip(data, first.tolist(), steps.sums[:, 0].tolist(), strict=True)
        timetable.hold(**STEP_MODES[name])
        for data, first, total in timetable.each(planned):
            timetable.drive(**data)
            timetable.drive(stages - 1, accumulate=1, first=first)
            timetable.expect(stages, sum=total)

    # Windows of rails give the largest products of each sign, and are long enough for the sum to wrap.
    rails = [torch.tensor([a, b] * (size // 2)) for a in (DATA_MIN, DATA_MAX) for b in (DATA_MIN, DATA_MAX)]
    await timetable.start()
    await timetable.passes(plan, [(name, random.choices([1, 2, 3, 9], k=60), None) for name in STEP_MODES])
    await timetable.passes(plan, [("dense", [1200 // size], fill) for fill in rails])


def test_dot_unit(run_bench):
    run_bench()
