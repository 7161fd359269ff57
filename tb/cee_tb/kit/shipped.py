"""The parameters that the default builds of the two engines give each block, read from the elaborated design."""

from functools import cache
from pathlib import Path

from cee_host import design
from cee_host.cnn.engine import Engine
from cee_model.folder import SHIPPED, load_model


def builds() -> dict[str, design.Parameters]:
    """Each engine's top module, and its parameters."""
    config = load_model(SHIPPED).config
    return {
        "accelerator": design.parameters(config, design.choose_lanes(config)),
        "cnn_engine": Engine.sized().parameters,
    }


@cache
def parameter_sets(rtl: Path = design.RTL) -> dict[str, dict[str, design.Parameters]]:
    """By block, its distinct sets. Each is named for what tells it from the others, as in "shipped-dilation4"."""
    found: dict[str, list[design.Parameters]] = {}
    for top, given in builds().items():
        for block, parameters in design.instances(top, given, rtl):
            if parameters not in found.setdefault(block, []):
                found[block].append(parameters)
    return {block: {_name(parameters, sets): parameters for parameters in sets} for block, sets in found.items()}


def _name(parameters: design.Parameters, sets: list[design.Parameters]) -> str:
    varying = [name for name, value in parameters.items() if any(other[name] != value for other in sets)]
    return "-".join(["shipped", *(f"{name.lower()}{parameters[name]}" for name in varying)])
