import itertools
import random

import torch

from cee_host.cnn.engine import constant
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn import integer, tables
from cee_model.cnn.network import GUARD, MAX_ALIGN, MAX_SHIFT
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2-lanes": {"LANES": 2}}
INT16, INT17 = (DATA_MIN, DATA_MAX), (2 * DATA_MIN, 2 * DATA_MAX + 1)


def plan(timetable, align, bounds, *columns):
    """The columns are the sums, the factors, the shifts and the addends. Each row goes through every lane."""
    lanes, columns = settings()["LANES"], torch.broadcast_tensors(*map(torch.as_tensor, columns))
    sums, factors, shifts, addends = (torch.stack([x.roll(lane) for lane in range(lanes)], 1) for x in columns)
    exact = integer.rescale(sums, factors, shifts, addends << align)
    z = exact.clamp(*bounds)
    given = beats(s_sums=sums, s_factors=factors, s_shifts=shifts, s_addends=addends)
    due = beats(m_z=z, m_saturated=(z != exact) & ((z == DATA_MIN) | (z == DATA_MAX)))
    timetable.hold(align=align, low=bounds[0], high=bounds[1])
    for inputs, outputs in timetable.each(zip(given, due, strict=True)):
        timetable.drive(s_valid=1, **inputs)
        timetable.expect(constant("RESCALE_STAGES"), m_valid=1, **outputs)
    timetable.wait(constant("RESCALE_STAGES"))


@scenario()
async def one_rounding_of_product_and_addend(dut):
    timetable = Timetable(dut)

    def random_values(align):
        sums, factors, addends = (corner_biased(timetable.rng, 64, bits) for bits in (constant("SUM"), 18, 16))
        # Most shifts leave a product that fits, so that its bits are seen.
        shifts = (tables.bit_length((sums * factors).abs()) - torch.tensor(timetable.rng.integers(8, 18, 64))).clamp(0)
        shifts[::4] = torch.tensor(timetable.rng.integers(MAX_SHIFT + 1, size=16))
        bounds = random.choice([INT16, INT17, INT17, sorted(corner_biased(timetable.rng, 2, 17).tolist())])
        plan(timetable, align, bounds, sums, factors, shifts, addends >> max(align - GUARD, 0))

    await timetable.start()
    await timetable.passes(random_values, range(MAX_ALIGN + 1))


@scenario()
async def ties_largest_shifts_and_large_products(dut):
    timetable, top = Timetable(dut), constant("SUM") - 1
    near_ties = torch.tensor([whole * 128 + part for whole in (-3, -1, 0, 2) for part in (0, 63, 64, 65)])
    for shift in (0, 1, 9, 22):
        for below in (0, 1):
            plan(timetable, GUARD, INT16, (near_ties << shift) - below, 1, GUARD + shift, 5)
    for bit in range(GUARD):  # each of the sum's fraction bits decides a tie with the addend's
        plan(timetable, 0, INT16, torch.tensor([0, 1 << bit]), 1, GUARD, 64 - (1 << bit))
    for total, factor in itertools.product((-(2**top), 2**top - 1), (-(2**17), 2**17 - 1)):
        plan(timetable, 0, INT17, total, factor, torch.arange(MAX_SHIFT + 1), 0)
    powers = 2 ** torch.arange(top)
    for factor in (1, -1, 2**16, -(2**17)):  # one stray bit, at each place, must count as too large
        plan(timetable, 0, INT17, torch.cat([powers, powers + 1]), factor, 0, 0)
    addends = torch.tensor([DATA_MIN, DATA_MAX, -1, 1, 12345, -23456])
    for align, result in itertools.product((10, 17, MAX_ALIGN), (DATA_MIN - 1, DATA_MIN, 3, DATA_MAX, DATA_MAX + 1)):
        plan(timetable, align, INT16, result - (addends << align - GUARD), 1, 0, addends)  # the addend brings it back
    await timetable.start()
    await timetable.play()


@scenario()
async def only_a_bound_at_a_rail_saturates(dut):
    timetable = Timetable(dut)
    for rail, flip in itertools.product(INT16, (0, *(1 << bit for bit in range(16)), -(1 << 16))):
        for bounds in ((rail ^ flip, INT17[1]), (INT17[0], rail ^ flip)):
            plan(timetable, 0, bounds, (rail ^ flip) + torch.arange(-1, 2), 1, 0, 0)
    await timetable.start()
    await timetable.play()


def test_rescale(run_bench):
    run_bench()
