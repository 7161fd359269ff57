import itertools
import random

import torch

from cee_host.cnn.engine import constant
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2x4": {"LANES": 2, "PARTS": 4}}


@scenario()
async def excess_calibration_bias_and_centre(dut):
    timetable, lanes, parts = Timetable(dut), settings()["LANES"], settings()["PARTS"]

    def plan(mode):
        calibrated, centred = mode
        timetable.hold(calibrated=calibrated, centred=centred)
        zeros = torch.zeros(parts, lanes, dtype=torch.long)
        windows = [calibrated and (n == 0 or random.random() < 0.2) for n in range(80 // parts)]
        for calibration, part in timetable.each(itertools.product(windows, range(parts))):
            sums, biases, (excess, *_) = corner_biased(timetable.rng, (3, lanes), constant("SUM"))
            centre = random.getrandbits(16)
            timetable.drive(s_valid=1, s_calibration=calibration, s_part=part, s_sums=sums.tolist())
            if calibration:
                zeros[part] = sums
            else:
                timetable.drive(s_excess=int(excess))
                timetable.drive(constant("RAM_STAGES"), biases=biases.tolist(), centre=centre)
                true = sums - zeros[part] - excess + biases - centre * centred  # it wraps
                timetable.expect(constant("CORRECTION_STAGES"), m_valid=1, m_sums=true.tolist())

    await timetable.start()
    await timetable.passes(plan, [(1, 0), (0, 0), (1, 1), (0, 1)])


def test_sum_corrector(run_bench):
    run_bench()
