"""Every command and its options. Nothing here imports PyTorch, so `--help` answers at once."""

import argparse
from pathlib import Path

from cee_cli import text_options


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="cee",
        description="An FPGA accelerator for Chinese event detection.",
        epilog="Exit status: 0 success, 1 a check failed, 2 bad input or a missing tool.",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("--json", action="store_true", help="print one JSON object")
        return sub

    def add_build_options(sub: argparse.ArgumentParser, default: str = "the shipped one") -> None:
        sub.add_argument("--model", type=Path, metavar="DIR", help=f"model folder (default: {default})")
        sub.add_argument("--lanes", type=int, metavar="N", help="1 to 32 (default: the most that divide the length)")

    def add_array_options(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("--vec", type=int, default=16, metavar="N", help="CNN input channels a cycle (default: 16)")
        sub.add_argument("--cu", type=int, default=32, metavar="N", help="CNN output channels a cycle (default: 32)")

    def add_rtl_option(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("--rtl", type=Path, metavar="DIR", help="use this copy of rtl/")

    def add_simulation_options(sub: argparse.ArgumentParser, dumped: str) -> None:
        sub.add_argument("--sim", choices=["verilator", "icarus"], default="verilator", type=str.lower)
        sub.add_argument("--stall", type=float, default=0.0, metavar="P", help="chance of a stall each cycle")
        sub.add_argument("--seed", type=int, default=1, metavar="S", help="draws stalls, addresses and job sizes")
        add_rtl_option(sub)
        waves = "record the failure, or all of a passing run, in build/waves/"
        sub.add_argument("--waves", action="store_true", help=waves)
        sub.add_argument("--dump", type=Path, metavar="OUT.npz", help=f"save {dumped}")

    command("setup", "install the EDA tools and print their versions")

    sim = command("sim", "run the RTL and compare every layer with the golden model")
    tops = "the accelerator (the default); its pipeline alone; or the encoder on the CNN engine as well"
    sim.add_argument(
        "--top", choices=["accelerator", "pipeline", "system"], default="accelerator", type=str.lower, help=tops
    )
    add_build_options(sim)
    for name, side in (("vec", "input"), ("cu", "output")):
        sim.add_argument(f"--{name}", type=int, metavar="N", help=f"the system's {side} channels a cycle (default: 32)")
    source = sim.add_mutually_exclusive_group()
    source.add_argument("--text", help="a sentence to encode (default: one that the model stores)")
    source.add_argument("--input", type=Path, metavar="X.npy", help="[tokens, length], int16 or float")
    add_simulation_options(sim, "the RTL's layers, logits and argmax, and the system's tokens")

    text_options.add_commands(command)

    cnn = command("cnn", "run an ONNX network on the CNN engine's RTL, and check it against integers and floats")
    cnn.add_argument("network", type=Path, metavar="NET.onnx")
    given = "images, a folder, or a float .npy in the network's shape; each as NAME=PATH if it has several inputs"
    cnn.add_argument("input", type=Path, nargs="+", metavar="INPUT", help=given)
    backends = "simulate the RTL (the default), or only run the integer model and predict the cycles"
    cnn.add_argument("--backend", choices=["rtl", "model"], default="rtl", type=str.lower, help=backends)
    cnn.add_argument("--labels", type=Path, metavar="FILE", help="each input's class, one a line or in a .npy")
    add_array_options(cnn)
    cnn.add_argument("--batch", type=int, default=1, metavar="N", help="images for each start (default: 1)")
    cnn.add_argument("--calibrate", type=Path, nargs="+", metavar="DATA", help="default: the input")
    for name in ("mean", "std"):
        cnn.add_argument(f"--{name}", type=float, nargs="+", help="of images' channels, 0 to 1 (default: ImageNet's)")
    tolerance = "an input's largest RMS error, as a share of the float network's output (default: 0.25)"
    cnn.add_argument("--tolerance", type=float, default=0.25, metavar="E", help=tolerance)
    add_simulation_options(cnn, "the backend's outputs as floats, and each layer's as integers")

    sweep = command("sweep", "predict the CNN engine's cycles, DSPs and RAM for every array size")
    sweep.add_argument("network", type=Path, metavar="NET.onnx")
    sweep.add_argument("--batch", type=int, default=1, metavar="N", help="images for each start (default: 1)")
    sweep.add_argument("--plot", type=Path, metavar="OUT.png", help="also draw them")

    export = command("export", "write the RTL, headers, weights and a known-answer job for an integrator")
    export.add_argument("out", type=Path, metavar="OUT", help="a new or empty folder")
    add_build_options(export)

    synth = command("synth", "count both engines' resources with Yosys, and route a clock with nextpnr")
    add_build_options(synth, "the paper's network")
    synth.add_argument("--classes", type=int, metavar="N", help="in place of the model's")
    add_array_options(synth)
    routes = "two PEs (the default); also the largest pipeline that fits and a CNN engine; or nothing"
    synth.add_argument("--route", choices=["pair", "all", "none"], default="pair", type=str.lower, help=routes)
    add_rtl_option(synth)

    bench = command("bench", "measure text to events, the hardware, the speed of checking and this processor")
    bench.add_argument("--only", choices=["text", "hardware", "checking", "processor"], type=str.lower, help="one part")
    bench.add_argument("--corpus", type=Path, metavar="FILE", help="time and score text to events on its sentences")
    bench.add_argument("--engine-mhz", type=float, default=120, help="the clock of that projection (default: 120)")
    bench.add_argument("--mhz", type=float, default=135, help="the clock of the other projections (default: 135)")
    bench.add_argument("--plots", type=Path, metavar="DIR", help="draw the hardware's figures there")

    report = command("report", "write build/report/ from the results of `make coverage`")
    report.add_argument("--signoff", action="store_true", help="with those of `make signoff`")

    mutate = command("mutate", "plant faults in the RTL of a checkout, and run the benches on each")
    blocks = "blocks, or folders of rtl/ such as common (default: every block)"
    mutate.add_argument("blocks", nargs="*", metavar="BLOCK", help=blocks)
    mutate.add_argument("--seed", type=int, default=1, metavar="S", help="chooses the sample of faults (default: 1)")

    add_rtl_option(command("lint", "check the RTL with verilator -Wall"))
    return top
