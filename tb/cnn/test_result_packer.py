import cocotb
from cocotb.triggers import FallingEdge, RisingEdge

from cee_host.cnn.engine import Engine
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"16x64": {"VEC_SIZE": 16, "CU_NUM": 64, "DEPTH": 4}}


async def watch_places(dut, words):
    """A place is in use from the end of its window until its beat's last word has left."""
    taken = left = 0
    while True:
        await RisingEdge(dut.clk)
        if dut.rst.value:
            taken = left = 0
        else:
            assert dut.may_finish.value == (taken - left // words < settings()["DEPTH"])
            taken, left = taken + int(dut.finishing.value), left + int(dut.m_valid.value & dut.m_ready.value)


@scenario()
async def beats_keep_their_places_and_leave_as_words(dut):
    bench, engine = Bench(dut), Engine.sized(settings()["VEC_SIZE"], settings()["CU_NUM"])
    source, expected = bench.source("s_", "last", "vector"), bench.sink("m_", "word")
    dut.finishing.value = 0
    cocotb.start_soon(watch_places(dut, engine.beat_words))

    async def take_every_place():
        taken = 0
        try:
            while await FallingEdge(dut.clk) and dut.may_finish.value:
                dut.finishing.value, taken = 1, taken + 1
        finally:
            dut.finishing.value = 0
        await RisingEdge(dut.clk)
        return taken

    async def traffic(idle):
        bench.back_pressure = {0: 0, 0.3: 0.85}.get(idle, 0.3)
        for _ in range(12):
            vectors = []
            for _ in range(await take_every_place()):
                beat = random_words(16, engine.cu_num)
                expected.extend(beats(word=[(beat[at:] + [0] * 32)[:32] for at in range(0, len(beat), 32)]))
                for end in range(engine.vec_size, len(beat) + 1, engine.vec_size):
                    vectors.append({"vector": beat[end - engine.vec_size : end], "last": end == len(beat)})
            await source.send(vectors, idle)

    await stream_scenarios(bench, traffic)


def test_result_packer(run_bench):
    run_bench()
