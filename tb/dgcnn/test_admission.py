import random

from cocotb.triggers import FallingEdge

from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"depth4": {"DEPTH": 4}}


@scenario()
async def tokens_and_weights_take_turns(dut):
    """Plays the rest of the pipeline: tokens start, reach the FIFO and leave it, and images come and go."""
    for name in ("flush", "started", "delivered", "results", "weights_valid", "weights_last"):
        getattr(dut, name).value = 0
    await clocking.start(dut)
    inside = waiting = fullest = 0
    phase, loaded, offered = "open", False, False

    def sometimes(chance):
        return random.random() < chance

    for cycle in range(6000):
        await FallingEdge(dut.clk)
        may_start = loaded and phase == "open" and inside + waiting < settings()["DEPTH"]
        assert dut.may_start.value == may_start
        assert dut.weights_ready.value == (phase == "loading")
        assert dut.weights_loaded.value == loaded

        offered = offered or sometimes(0.03 if loaded else 0.6)
        started, last = may_start and sometimes(0.6), sometimes(0.3)
        delivered = waiting > 0 and sometimes(0.8 if cycle % 200 < 100 else 0.1)
        reset, flush = sometimes(0.01), sometimes(0.02)
        dut.started.value, dut.delivered.value, dut.results.value = started, delivered, waiting
        dut.weights_valid.value, dut.weights_last.value = offered, last
        dut.rst.value, dut.flush.value = reset, flush

        if reset or flush:
            inside = waiting = 0
            phase, loaded, offered = "open", loaded and not reset, False
            continue
        if phase == "open" and offered:
            phase = "draining"
        elif phase == "draining" and inside == 0:
            phase, loaded = "loading", False
        elif phase == "loading" and offered:
            phase, loaded, offered = "open" if last else "loading", last, False
        arrived = inside > 0 and sometimes(0.4)
        inside, waiting = inside + started - arrived, waiting + arrived - delivered
        fullest = max(fullest, inside + waiting)
    assert fullest == settings()["DEPTH"]


def test_admission(run_bench):
    run_bench()
