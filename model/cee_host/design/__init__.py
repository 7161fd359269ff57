"""What Python knows of the RTL: its files, its elaborated form, and the parameters for a network."""

from cee_host.design.elaboration import Package, Parameters, declared_names, instances, package, ports
from cee_host.design.files import RTL, is_header, is_module, modules, sources
from cee_host.design.network_parameters import GATES, LANE_COUNTS, choose_lanes, network, packed_dilations, parameters

__all__ = [
    "GATES",
    "LANE_COUNTS",
    "RTL",
    "Package",
    "Parameters",
    "choose_lanes",
    "declared_names",
    "instances",
    "is_header",
    "is_module",
    "modules",
    "network",
    "package",
    "packed_dilations",
    "parameters",
    "ports",
    "sources",
]
