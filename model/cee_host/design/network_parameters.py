"""The parameters that build the pipeline for a network, and the network that they describe."""

from typing import get_args

from cee_host.design.elaboration import Parameters
from cee_model.arithmetic import Gate
from cee_model.config import Config
from cee_model.errors import InputError

LANE_COUNTS = (1, 2, 4, 8, 16, 32)
GATES: tuple[Gate, ...] = get_args(Gate)  # in the order of the RTL's GATE parameter


def packed_dilations(dilations: tuple[int, ...]) -> str:
    return f"{8 * len(dilations)}'h{bytes(reversed(dilations)).hex()}"


def parameters(config: Config, lanes: int) -> Parameters:
    """The parameters of a pipeline that runs this network."""
    return {
        "LENGTH": config.length,
        "LANES": choose_lanes(config, lanes),
        "LAYERS": config.layers,
        "DILATIONS": packed_dilations(config.dilations),
        "CLASSES": config.classes,
        "GATE": GATES.index(config.gate),
        "DATA_FRAC": config.data_frac,
        "WEIGHT_FRAC": config.weight_frac,
        "FC_FRAC": config.fc_frac,
    }


def network(given: Parameters) -> Config:
    """The network that these parameters build. What a block does not have takes a plain default."""
    packed = str(given.get("DILATIONS", "8'h01")).partition("'h")[2]
    return Config(
        length=int(given.get("LENGTH", 1)),
        dilations=tuple(reversed(bytes.fromhex(packed))),
        gate=GATES[int(given.get("GATE", 0))],
        data_frac=int(given.get("DATA_FRAC", 8)),
        weight_frac=int(given.get("WEIGHT_FRAC", 6)),
        fc_frac=int(given.get("FC_FRAC", 10)),
        classes=int(given.get("CLASSES", 1)),
    )


def choose_lanes(config: Config, asked: int | None = None) -> int:
    """The lane count that was asked for, or else the most that divide the length."""
    if asked is None:
        return max(lanes for lanes in LANE_COUNTS if config.length % lanes == 0)
    if asked not in LANE_COUNTS:
        raise InputError(f"the lane count must be 1, 2, 4, 8, 16 or 32, not {asked}")
    if config.length % asked:
        raise InputError(f"{asked} lanes do not divide the model's length of {config.length}")
    return asked
