"""Neither engine fits an ECP5 at full size. These smaller builds of the same RTL do."""

from typing import NamedTuple

from cee_cli.synthesis.clock import Placer
from cee_host import design
from cee_host.cnn.engine import Engine
from cee_model.config import Config

LANES = 8


class Slice(NamedTuple):
    name: str
    top: str
    parameters: design.Parameters
    seeds: tuple[int, ...] = (1,)
    placer: Placer = "heap"


def two_pes(network: Config) -> Slice:
    return _pipeline(network, (2, 4))._replace(seeds=(1, 2, 3))


def largest(network: Config) -> Slice:
    """152 of the device's 156 multipliers."""
    return _pipeline(network, (1, 2, 4) * 2)


def cnn() -> Slice:
    """Every unit is there, with two vectors to a beat and two banks of input."""
    engine = Engine(vec_size=4, cu_num=8, weight_depth=512, input_depth=1024, operand_depth=512)
    return Slice(f"CNN engine, {engine.vec_size}x{engine.cu_num}", "cnn_engine", engine.parameters, (1, 2, 3), "static")


def _pipeline(network: Config, dilations: tuple[int, ...]) -> Slice:
    """With its framer, admission, weight loader, a classifier and the result FIFO, so every PE path is timed."""
    config = network.model_copy(update={"length": 1024, "dilations": dilations, "classes": 1})
    return Slice(f"pipeline, {len(dilations)} PEs of {LANES} lanes", "pipeline", design.parameters(config, LANES))
