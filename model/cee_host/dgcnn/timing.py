"""The pipeline's cycle counts, derived from the stage constants in the RTL's package."""

import math
from dataclasses import dataclass
from pathlib import Path

from cee_host import design
from cee_model.config import Config
from cee_model.errors import InputError

_FRAMER = 1
_RESULT_FIFO = 2


@dataclass(frozen=True)
class Timing:
    cycles_per_token: float
    latency_cycles: int  # a lone token's first beat in to its logits out
    layer_latency_cycles: int  # the same beat to the first layer's last beat out


def stages(rtl: Path = design.RTL) -> dict[str, int]:
    constants = design.package("dgcnn_pkg", rtl).constants
    return {name.removesuffix("_STAGES"): count for name, count in constants.items() if name.endswith("_STAGES")}


def predict(config: Config, lanes: int, rtl: Path = design.RTL) -> Timing:
    depth = stages(rtl)
    if missing := sorted({"MAPPING", "MAC", "SIGMOID", "GATE", "LOGIT"} - depth.keys()):
        raise InputError(f"dgcnn_pkg in {rtl} must declare {missing[0]}_STAGES")
    beats = config.length // lanes
    pe = depth["MAPPING"] + depth["MAC"] + depth["SIGMOID"] + depth["GATE"]
    layers = [math.ceil(dilation / lanes) + pe for dilation in config.dilations]
    argmax = math.ceil(math.log2(config.classes) / 2)
    classifier = 2 + int(math.log2(lanes)) + depth["LOGIT"] + argmax
    last_beat_in = beats - 1 + _FRAMER
    return Timing(beats, last_beat_in + sum(layers) + classifier + _RESULT_FIFO, last_beat_in + layers[0])
