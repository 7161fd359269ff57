import itertools
import math
import random

from cee_host.cnn.descriptor import Layout, jumps
from cee_host.cnn.engine import ceil_div, constant
from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.cnn import loops
from cee_tb.kit.cnn.stimulus import any_size
from cee_tb.kit.stepping import chance, cycle, noise
from cee_tb.kit.streams import pauses
from cee_tb.toolchain.settings import settings

LAYOUT = Layout.of()
PARAMETERS = {"four-parts": {"CU_NUM": 32, "PARTS": 4, "TAPS": 4}, "one-part": {"CU_NUM": 128, "PARTS": 1, "TAPS": 1}}
FIELDS = ("first", "last", "beat", "part", "inside", "entry", "window")


def random_pass(counts, most):
    """Its SETUP and its RUN, and its first steps, worked out from strides as the compiler thinks of them."""
    cu, parts, taps = (settings()[name] for name in ("CU_NUM", "PARTS", "TAPS"))
    what, where = (LAYOUT.unpack(struct, random.getrandbits(512)) for struct in ("setup_t", "run_t"))
    where["counts"], what["reduces"] = [count - 1 for count in counts], chance(0.2)
    counts = [*counts[:3], counts[3] + what["calibrated"], *counts[4:]]
    steps, pixels, first_part = math.prod(counts[:3]), math.prod(counts[3:6]), where["first_part"] % parts
    far = chance(0.3)  # otherwise the windows lie about the input's edges, and the channels end in a tile
    beat, entry, operand = (loops.random_strides(count, 16) for count in (7, 3, 4))
    y, x = (loops.random_strides(4, 16 if far else 1) for _ in "yx")
    live = loops.random_strides(4, 17) if far else [random.randint(-cu, 1) for _ in range(4)]
    if not far:
        what["live_start"] = random.choice([cu - 1, cu, cu + 1, any_size(4 * cu), 1 << random.randrange(17)])
        for start, size in (("y_start", "height"), ("x_start", "width")):
            where[size] = any_size(65535)
            where[start] = random.choice([0, where[size]]) - random.randint(0, 4)
    y[3] = x[3] = 0
    what["weight_jumps"] = jumps((steps, pixels, counts[6]), entry)
    what["operand_jumps"], what["live_jumps"] = jumps(counts[3:], operand), jumps(counts[3:], live)
    where["input_jumps"] = jumps((ceil_div(first_part + counts[0], parts), *counts[1:]), beat)
    where["y_jumps"], where["x_jumps"] = jumps(counts[2:6], y), jumps(counts[1:5], x)

    def step(number, index):
        (block, part), ends = divmod(first_part + index[0], parts), loops.ends(index, counts)
        row = (where["y_start"] + loops.offset(index[2:6], y)) % 2**16
        column = where["x_start"] + loops.offset(index[1:5], x)
        left = (what["live_start"] + loops.offset(index[3:], live) + 2**16) % 2**17 - 2**16
        window = {
            "slot": what["channel_start"] + index[6],
            "operand": what["operand_start"] + loops.offset(index[3:], operand),
            "live": min(max(left, 0), cu),
            "calibration": what["calibrated"] and index[3] == 0,
            "row_end": ends[3],
        }
        return {
            "first": number % steps == 0,
            "last": ends[2],
            "beat": where["input_start"] + loops.offset([block, *index[1:]], beat),
            "part": part,
            "inside": [row < where["height"] and (column + tap) % 2**16 < where["width"] for tap in range(taps)],
            "entry": what["weight_start"] + loops.offset((number % steps, number // steps % pixels, index[6]), entry),
            "window": LAYOUT.pack("window_t", window),
            "result": ends[2] and not window["calibration"] and not what["reduces"],
        }

    expected = [step(*numbered) for numbered in enumerate(itertools.islice(loops.indices(counts), most))]
    return {"setup": LAYOUT.pack("setup_t", what), "run": LAYOUT.pack("run_t", where)}, expected


async def scan(dut, expected, counts, most, stall):
    """A step must be taken in each cycle in which it may be. After `most` of them, the scan is reset."""
    descriptors, steps = random_pass(counts, most + 1)
    await cycle(dut, **noise(dut, "setup", "run"))
    await cycle(dut, **descriptors)
    await cycle(dut, start=1)
    assert not dut.scanning.value and not dut.finishing.value
    expected.extend(steps[:most])
    full, rest, taken = pauses(stall), 0, [False] * constant("SCAN_STAGES")
    for step in steps[:most]:
        while True:
            await cycle(dut, start=0, may_finish=(has_place := not next(full)))
            taken.append(not step["last"] or (has_place and rest <= 0))
            assert dut.scanning.value and dut.finishing.value == (taken[-1] and step["result"])
            assert dut.m_valid.value == taken.pop(0)
            rest = settings()["PARTS"] - 1 if taken[-1] and step["last"] else rest - 1
            if taken[-1]:
                break
    if len(steps) > most:
        await clocking.reset(dut)
        assert dut.scanning.value
        expected.clear()
    for _ in range(max(rest - 3, 0) + constant("SCAN_STAGES") + 1):
        await cycle(dut, may_finish=chance(0.5))
        assert not dut.scanning.value and not dut.finishing.value
    assert not expected


async def started(dut):
    bench = Bench(dut)
    dut.start.value = dut.may_finish.value = 0
    expected = bench.monitor("m_", *FIELDS)
    await bench.start()
    return expected


@scenario(100_000)
async def every_step_has_its_addresses(dut):
    expected = await started(dut)
    for _ in range(70):
        await scan(dut, expected, loops.random_counts(7, 15, random.choice([6, 48])), 96, random.choice([0, 0.4]))


@scenario(30_000)
async def long_loops_do_not_end_early_and_a_reset_stops_them(dut):
    expected = await started(dut)
    for counts in [*loops.long_counts(7, 15), *[[1, 1, 1, 2**15, 1, 1, 1]] * 8]:
        await scan(dut, expected, counts, random.randint(3, 5), 0)


def test_scanner(run_bench):
    run_bench()
