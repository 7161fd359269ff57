"""Synthesizes a block into Xilinx 7-series cells, as a design that a bench can run on."""

from pathlib import Path

from cee_tb import design, yosys


def synthesize(top: str, parameters: design.Parameters, rtl: Path = design.RTL) -> tuple[str, str]:
    """The block's netlist, with its parameters built in, and Yosys's simulation models of the cells."""
    paths = design.sources(top, rtl)
    script = f"""
        read_verilog -sv -defer {" ".join(path.name for path in paths if not design.is_header(path))}
        hierarchy -top {top} {" ".join(f"-chparam {name} {value}" for name, value in parameters.items())}
        synth_xilinx -family xc7 -flatten -noiopad -noclkbuf
        rename -top {top}
        check -assert
        # Single-bit nets simulate faster: a change to one bit wakes only its readers.
        splitnets
        opt_clean -purge
        write_verilog -noattr netlist.v
        write_file cells.v +/xilinx/cells_sim.v
    """
    folder = yosys.run(script, yosys.snapshot(paths))
    return (folder / "netlist.v").read_text(), (folder / "cells.v").read_text()
