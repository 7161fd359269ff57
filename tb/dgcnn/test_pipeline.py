"""The pipeline's protocol, beat by beat through cocotbext-axi. test_every_layer.py has the long runs."""

import itertools
import logging
import math

import cocotb
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from cee_host import design, layout
from cee_tb.kit import clocking, stimulus
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.streams import pauses
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    name: design.parameters(design.network({**given, "DILATIONS": design.packed_dilations(dilations)}), lanes)
    for name, lanes, dilations, given in [
        ("six-beats", 2, (1, 5), {"LENGTH": 12, "CLASSES": 3}),
        ("one-beat-far-taps", 4, (16, 2), {"LENGTH": 4, "CLASSES": 2, "GATE": 2}),
    ]
}


class PipelineBench(Bench):
    def __init__(self, dut):
        super().__init__(dut)
        self.config, self.lanes = design.network(settings()), settings()["LANES"]
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        dut.flush.value = 0
        self.expected = self.monitor("m_axis_t", "user", "data")

    async def start(self, stall=0):
        for signal in (self.dut.s_axis_weights_tvalid, self.dut.s_axis_tvalid, self.dut.m_axis_tready):
            signal.value = 0
        await super().start()
        self.weights, self.tokens, self.results = self.ports = [
            kind(AxiStreamBus.from_prefix(self.dut, prefix), self.dut.clk)
            for kind, prefix in [
                (AxiStreamSource, "s_axis_weights"),
                (AxiStreamSource, "s_axis"),
                (AxiStreamSink, "m_axis"),
            ]
        ]
        for port in self.ports if stall else []:
            port.set_pause_generator(pauses(stall))

    def offer_weights(self, draw=stimulus.live_model):
        model = draw(self.rng, self.config)
        self.weights.send_nowait(layout.padded(layout.weight_image(model), self.lanes))
        return model

    async def load(self, draw=stimulus.live_model):
        model = self.offer_weights(draw)
        await self.weights.wait()
        return model

    def offer_tokens(self, count):
        tokens = stimulus.live_tokens(self.rng, self.config, count)
        for token in tokens:
            self.tokens.send_nowait(token.numpy().tobytes())
        return tokens

    def expect(self, model, tokens, flags=0):
        rows = layout.result_rows(model.trace(tokens))
        self.expected.extend(beats(data=rows[:, :-1], user=rows[:, -1] | flags))

    async def pulse(self, reset):
        for port in (self.weights, self.tokens):
            port.clear()
            port.assert_reset()
        reset.value = 1
        await RisingEdge(self.dut.clk)
        reset.value = 0
        self.expected.clear()


@scenario(15_000)
@cocotb.parametrize(stall=[0, 0.3, 0.7])
async def results_match_the_model(dut, stall):
    bench = PipelineBench(dut)
    await bench.start(stall)
    for draw in (stimulus.live_model, stimulus.wild_model):
        bench.expect(await bench.load(draw), bench.offer_tokens(20))
        await bench.finish()


@scenario(20_000)
async def tokens_wait_for_weights(dut):
    bench = PipelineBench(dut)
    await bench.start()
    tokens = bench.offer_tokens(3)
    for _ in range(50):
        await RisingEdge(dut.clk)
        assert not dut.s_axis_tready.value and not dut.weights_loaded.value
    bench.expect(bench.offer_weights(), tokens)
    await bench.finish()
    assert dut.weights_loaded.value


@scenario(20_000)
async def full_rate_and_a_long_stall(dut):
    bench = PipelineBench(dut)
    await bench.start()
    model = await bench.load()
    bench.expect(model, bench.offer_tokens(80))
    while not bench.tokens.idle():
        await RisingEdge(dut.clk)
        assert dut.s_axis_tready.value, "a token had to wait although results were being taken"
    bench.results.pause = True
    bench.expect(model, bench.offer_tokens(80))
    await clocking.cycles(dut, 400)
    assert not dut.s_axis_tready.value
    bench.results.pause = False
    await bench.finish()


@scenario(20_000)
async def wrong_tlast_is_flagged(dut):
    bench = PipelineBench(dut)
    await bench.start(0.2)
    model, length = await bench.load(), bench.config.length
    for size in range(bench.lanes, 2 * length + 1, bench.lanes):
        values = stimulus.live_tokens(bench.rng, bench.config, 2).flatten()
        values[size:] = 0
        bench.tokens.send_nowait(values[:size].numpy().tobytes())
        tokens = values.view(2, -1)
        bench.expect(model, tokens[:1], layout.MISFRAMED * (size != length))
        if size > length:
            bench.expect(model, tokens[1:], layout.MISFRAMED * (size != 2 * length))
        bench.expect(model, bench.offer_tokens(1))
    await bench.finish(patience=15_000)


@scenario(40_000)
async def new_weights_wait_for_tokens_in_flight(dut):
    """A token that starts by the cycle in which an image is offered sees the old weights; later ones the new."""
    bench = PipelineBench(dut)
    await bench.start(0.2)
    old, token_beats = await bench.load(), bench.config.length // bench.lanes
    for delay in range(1, 16):
        tokens, taken = bench.offer_tokens(100 // token_beats), 0
        bench.expect(old, tokens)
        for cycle in itertools.count():
            await RisingEdge(dut.clk)
            taken += bool(dut.s_axis_tvalid.value and dut.s_axis_tready.value)
            if dut.s_axis_weights_tvalid.value:
                break
            if cycle == delay:
                new = bench.offer_weights()
        later = tokens[math.ceil(taken / token_beats) :]
        del bench.expected[len(bench.expected) - len(later) :]
        bench.expect(new, later)
        await bench.finish()
        old = new


@scenario(20_000)
async def weights_load_while_results_wait(dut):
    bench = PipelineBench(dut)
    await bench.start()
    for waiting in (1, 2, 4, 7, 8):  # the result FIFO has at least 8 places
        bench.results.pause = True
        bench.expect(await bench.load(), bench.offer_tokens(waiting))
        await bench.tokens.wait()
        bench.expect(await bench.load(), bench.offer_tokens(2))
        bench.results.pause = False
        await bench.finish()


@scenario(40_000)
@cocotb.parametrize(signal=["rst", "flush"])
async def reset_in_mid_token_and_mid_image(dut, signal):
    bench = PipelineBench(dut)
    await bench.start()
    for after in range(1, 48, 3):
        bench.offer_weights()
        await RisingEdge(dut.s_axis_weights_tready)
        await clocking.cycles(dut, 1 + after % 3)
        await bench.pulse(dut[signal])
        await clocking.cycles(dut, 2)
        assert not dut.weights_loaded.value

        model = await bench.load()
        bench.expect(model, bench.offer_tokens(20))
        await clocking.cycles(dut, after * max(1, bench.config.layers // 4))
        await bench.pulse(dut[signal])
        await clocking.cycles(dut, 2)
        assert dut.weights_loaded.value == (signal == "flush")
        bench.expect(model if signal == "flush" else await bench.load(), bench.offer_tokens(2))
        await bench.finish()


def test_pipeline(run_bench):
    run_bench()
