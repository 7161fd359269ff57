import itertools
import random

from cocotb.triggers import FallingEdge

from cee_host.cnn import descriptor
from cee_host.cnn.engine import Engine
from cee_model.cnn.network import LRN_SEGMENTS, MAX_OPERAND_SHIFT, Window
from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

LAYOUT = descriptor.Layout.of()
PARAMETERS = {"16x32": Engine.sized(16, 32).parameters, "2x2": Engine.sized(2, 2).parameters}
COUNTS = ["images", "parts", "height", "width", "conv_height", "conv_width", "pool_height", "pool_width"]


def sizes(f, engine):
    kernel_height, _, _, _, kernel_width, *_ = f["conv_window"].to_bytes(8)
    row_words = -(-(f["first_part"] + f["parts"]) // engine.parts) * f["width"]
    return row_words, kernel_height * kernel_width * f["parts"]


def fewest_rows(f, stage):
    kernel, _, dilation, *_ = f[f"{stage}_window"].to_bytes(8)
    return min((kernel - 1) * dilation + 1, f["height" if stage == "conv" else "conv_height"])


def legal(f, engine):
    row_words, entries = sizes(f, engine)
    numbers = [
        byte for stage in ("conv", "pool") for at, byte in enumerate(f[f"{stage}_window"].to_bytes(8)) if at % 4 < 3
    ]
    return (
        all(numbers + [f[name] for name in COUNTS])
        and all(f[f"{stage}_rows"] >= fewest_rows(f, stage) for stage in ("conv", "pool"))
        and f["conv_rows"] * row_words <= engine.input_depth
        and f["pool_rows"] * f["conv_width"] <= engine.pool_depth
        and entries <= engine.weight_depth
        and (f["magic"], f["add"] & f["gate"]) == (LAYOUT.magic, 0)
        and f["lrn_reach"] <= 2
        and f["operand_shift"] <= MAX_OPERAND_SHIFT
    )


def random_pass(engine):
    """A legal pass, which often fills some buffer or just spans its window."""

    def number(bits):
        size = random.choice([1, 2, random.randint(1, bits)])
        return random.choice([1 << size - 1, random.randint(1, 2**size - 1)])

    while True:
        f = {name: random.getrandbits(bits) for name, bits in LAYOUT.widths.items()}
        f |= {name: number(16) for name in COUNTS} | {"magic": LAYOUT.magic, "gate": f["gate"] & ~f["add"]}
        f |= {"lrn_reach": random.randint(0, 2), "operand_shift": random.randint(0, MAX_OPERAND_SHIFT)}
        f |= {f"{stage}_window": int.from_bytes(number(8) for _ in range(8)) for stage in ("conv", "pool")}
        if random.random() < 0.2:
            f["parts"] = max(1, engine.weight_depth * f["parts"] // sizes(f, engine)[1])
        most = {"conv": engine.input_depth // sizes(f, engine)[0], "pool": engine.pool_depth // f["conv_width"]}
        f |= {f"{stage}_rows": random.choice([fewest_rows(f, stage), most[stage]]) for stage in most}
        if legal(f, engine):
            return f


async def check(dut, f, engine):
    dut.descriptor.value = LAYOUT.pack(f)
    await clocking.cycles(dut, 3)
    await FallingEdge(dut.clk)
    verdict = legal(f, engine)
    assert dut.legal.value == verdict, f
    if verdict:
        row_words, entries = sizes(f, engine)
        words = LRN_SEGMENTS if f["lrn"] else engine.cu_num + entries * -(-engine.multipliers // 64)
        assert (dut.row_words.value, dut.parameter_words.value) == (row_words, words), f
    return verdict


@scenario(40_000)
async def passes_on_each_side_of_every_limit(dut):
    engine, verdicts = Engine.of(settings()), []
    fields = [*COUNTS, "magic", "lrn_reach", "operand_shift", "add", "gate", "first_part", "conv_rows", "pool_rows"]
    await clocking.start(dut)
    for _ in range(5000):
        f, name = random_pass(engine), random.choice(fields + ["conv_window", "pool_window"] * 4)
        bits = LAYOUT.widths[name]
        changes = [
            f[name] + 1,
            f[name] - 1,
            f[name] ^ 1 << random.randrange(bits),
            f[name] & ~(255 << random.randrange(0, bits, 8)),
        ]
        f[name] = random.choice([f[name], 0, -1, *changes, *changes]) % 2**bits
        verdicts.append(await check(dut, f, engine))
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


@scenario(10_000)
async def one_high_bit_alone_breaks_a_limit(dut):
    def window(height, width=1, dilation=1):
        return descriptor.pack_window(Window((1, 1), (height, width), dilation=(dilation, 1)))

    engine, powers = Engine.of(settings()), [1 << bit for bit in range(16)]
    least = dict.fromkeys(LAYOUT.widths, 0) | dict.fromkeys([*COUNTS, "conv_rows", "pool_rows"], 1)
    least |= {"magic": LAYOUT.magic, "conv_window": window(1), "pool_window": window(1)}
    await clocking.start(dut)
    assert await check(dut, least, engine)
    for height, width, parts in itertools.product(powers[:8], (1, 128), powers):
        await check(dut, least | {"conv_window": window(height, width), "parts": parts}, engine)
    for power, (stage, height) in itertools.product(powers, [("conv", "height"), ("pool", "conv_height")]):
        too_few_rows = {f"{stage}_window": window(2, dilation=255), height: power + 1}
        assert not await check(dut, least | too_few_rows, engine)


def test_pass_checker(run_bench):
    run_bench()
