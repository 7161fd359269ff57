"""Synthesizes a block into Xilinx 7-series cells, as a design that a bench can run on."""

from pathlib import Path

from cee_host import design
from cee_tb.toolchain import yosys


def synthesize(top: str, parameters: design.Parameters, rtl: Path = design.RTL) -> tuple[str, str]:
    """The block's netlist, with its parameters built in, and Yosys's simulation models of the cells."""
    script = """
        synth_xilinx -family xc7 -flatten -noiopad -noclkbuf
        check -assert
        # Single-bit nets simulate faster: a change to one bit wakes only its readers.
        splitnets
        opt_clean -purge
        write_verilog -noattr netlist.v
        write_file cells.v +/xilinx/cells_sim.v
    """
    folder = yosys.run_on(top, parameters, script, rtl)
    return (folder / "netlist.v").read_text(), (folder / "cells.v").read_text()
