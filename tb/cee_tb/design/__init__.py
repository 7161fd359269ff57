"""What Python knows of the RTL: its files, its elaborated form, and the parameters for a network."""

from cee_tb.design.elaboration import Parameters, instances
from cee_tb.design.files import HARNESSES, RTL, code, is_header, modules, sources
from cee_tb.design.network_parameters import GATES, LANE_COUNTS, choose_lanes, network, packed_dilations, parameters

__all__ = [
    "GATES",
    "HARNESSES",
    "LANE_COUNTS",
    "RTL",
    "Parameters",
    "choose_lanes",
    "code",
    "instances",
    "is_header",
    "modules",
    "network",
    "packed_dilations",
    "parameters",
    "sources",
]
