"""`cee bench`: text to events, the hardware, the speed of checking and this processor, each beside its peers."""

import json
import math
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from cee_cli import outputs
from cee_cli.benchmarks import checking, hardware, plots, processor, text_to_events
from cee_host import design
from cee_model.errors import InputError
from cee_model.folder import SHIPPED
from cee_tb.toolchain.runner import SimulationError


def run(args: Namespace) -> bool:
    for option, mhz in (("--mhz", args.mhz), ("--engine-mhz", args.engine_mhz)):
        if not 0 < mhz < math.inf:
            raise InputError(f"{option} must be a positive number, not {mhz}")
    if args.corpus and args.only not in (None, "text"):
        raise InputError(f"--corpus is for the part from text to events, which --only {args.only} leaves out")
    if args.plots:
        if args.only not in (None, "hardware"):
            raise InputError(f"--plots draws the hardware's figures, which --only {args.only} leaves out")
        args.plots.mkdir(parents=True, exist_ok=True)
        for figure in ("overlap.png", "throughput.png", "sigmoid.png"):
            outputs.check_writable(args.plots / figure, SHIPPED, design.RTL)
    parts: dict[str, tuple[Callable[[], Any], Callable[[Any], str]]] = {
        # These two come first, since they may lack something.
        "text": (partial(text_to_events.measure, args.engine_mhz, args.corpus), text_to_events.describe),
        "processor": (partial(processor.measure, args.mhz), processor.describe),
        "hardware": (partial(hardware.measure, args.mhz), hardware.describe),
        "checking": (checking.measure, checking.describe),
    }
    found = {}
    for name in [args.only] if args.only else parts:
        measure, describe = parts[name]
        try:
            found[name] = measure()
        except SimulationError as error:
            print(json.dumps({**found, "error": str(error)}) if args.json else f"FAIL  {error}")
            return False
        if name == "hardware" and args.plots:
            plots.overlap(found[name]["builds"], args.plots / "overlap.png")
            plots.throughput(found[name], args.plots / "throughput.png")
            plots.sigmoid_error(args.plots / "sigmoid.png")
        if not args.json:
            print(f"{describe(found[name])}\n", flush=True)
    if args.json:
        print(json.dumps(found))
    return True
