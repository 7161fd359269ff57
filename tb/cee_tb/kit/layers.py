"""The bench of a PE, and of a stack of them: both take tokens in and give tokens out."""

from typing import Any

import torch

from cee_host.layout import SATURATED
from cee_model.config import Config
from cee_tb.kit import stimulus
from cee_tb.kit.beats import adding, drive, token_beats
from cee_tb.kit.bench import Bench, stream_scenarios


async def check_layers(dut: Any, network: Config, lanes: int, biases: Any) -> None:
    bench = Bench(dut)
    lively: list[bool] = []
    source = bench.source("s_", "last", "flags", "data")
    expected = bench.monitor("m_", "last", "flags", "data")

    async def traffic(idle: float) -> None:
        config = network.model_copy(update={"length": lanes * int(bench.rng.choice([1, 2, 5, 18]))})
        count = 2 + 50 * lanes // config.length
        if len(lively) % 4 == 3:
            model = stimulus.wild_model(bench.rng, config)
            x = stimulus.corner_biased(bench.rng, (count, config.length))
        else:
            model = stimulus.live_model(bench.rng, config)
            x = stimulus.live_tokens(bench.rng, config, count)
        drive(dut.taps, model.conv_weight.flatten().tolist())
        drive(biases, model.conv_bias.tolist())
        layers = model.trace(x).layers
        lively.append(min(map(stimulus.alive, layers)) >= 0.5)

        sent = token_beats(lanes, data=x)
        flags = torch.tensor(bench.rng.choice([0, 0, 0, 1, 2, 3], len(sent)))
        clamped = torch.stack([layer.saturated.reshape(-1, lanes).any(1) for layer in layers]).any(0)
        expected.extend(adding(token_beats(lanes, data=layers[-1].y, x=x), flags=flags | clamped * SATURATED))
        await source.send(adding(sent, flags=flags), idle)

    await stream_scenarios(bench, traffic, idles=[0, 0.3, 0.7] * 4)
    assert sum(lively) > len(lively) / 2, "most runs must keep half of every layer's outputs alive"
