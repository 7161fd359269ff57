"""Small designs drawn at random, every layer against the golden model and the cycle formula."""

import random

import pytest

from cee_host import design
from cee_host.dgcnn import timing

DRAWS = [
    pytest.param(n, "icarus" if n % 3 else "verilator", marks=[pytest.mark.signoff] * (n >= 6)) for n in range(200)
]


@pytest.mark.parametrize(("draw", "simulator"), DRAWS)
def test_a_random_configuration(check, live_job, seed, draw):
    pick = random.Random(f"{seed}/{draw}")
    lanes = pick.choice(design.LANE_COUNTS)
    model, folder, tokens = live_job(
        count=pick.randint(1, 12),
        length=lanes * pick.randint(1, 6),
        dilations=tuple(pick.randint(1, 16) for _ in range(pick.randint(1, 4))),
        gate=pick.choice(design.GATES),
        data_frac=pick.randint(6, 12),
        weight_frac=pick.randint(0, 7),
        fc_frac=pick.randint(0, 15),
        classes=pick.choice([1, 2, pick.randint(3, 40)]),
    )
    top, stall = pick.choice(["pipeline", "accelerator"]), pick.choice([0, 0.3, 0.8])
    report = check(folder, tokens, lanes, top=top, stall=stall).report
    predicted = timing.predict(model.config, lanes)
    assert report.latency_cycles == predicted.latency_cycles
    assert report.layer_latency_cycles == predicted.layer_latency_cycles
