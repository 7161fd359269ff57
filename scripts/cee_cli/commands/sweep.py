"""`cee sweep`: the predicted cycles, DSPs and RAM of every size of the CNN engine's array."""

import json
from argparse import Namespace
from typing import Any

from tabulate import tabulate

from cee_cli import outputs
from cee_cli.benchmarks import plots
from cee_cli.terminal import printable
from cee_host.cnn import cycles
from cee_host.cnn.compiler import Program, check_batch
from cee_host.cnn.engine import SIZES, Engine
from cee_model.cnn.importer import load_onnx
from cee_model.cnn.network import Network
from cee_model.cnn.quantize import outline
from cee_model.errors import InputError
from cee_model.support.progress import progress

SKETCHED_BELOW = 512  # multiply-adds a cycle: smaller arrays take many passes, and seldom wait for memory


def run(args: Namespace) -> bool:
    outputs.check_writable(args.plot, args.network)
    check_batch(args.batch)
    network = outline(load_onnx(args.network))
    rows = [_row(network, vec, cu, args.batch) for vec, cu in progress(SIZES, "Compiling for each array")]
    if not (possible := [row for row in rows if "refused" not in row]):
        raise InputError(rows[-1]["refused"])
    if args.plot:
        plots.sweep(possible, f"{args.network.stem}, batch {args.batch}", args.plot)
    print(json.dumps({"arrays": rows}) if args.json else tabulate(rows, "keys", floatfmt=".1%", intfmt=","))
    return True


def _row(network: Network, vec: int, cu: int, batch: int) -> dict[str, Any]:
    engine = Engine.sized(vec, cu)
    row = {"vec": vec, "cu": cu, "dsps": engine.dsps, "ram_bytes": engine.ram_bytes}
    try:
        program = Program(network, engine, batch, sketch=engine.macs_per_cycle < SKETCHED_BELOW)
        each = sum(cycles.predict(program)) // batch
    except InputError as error:
        return row | {"refused": printable(str(error))}
    return row | {"cycles_per_image": each, "utilization": network.macs / (engine.macs_per_cycle * each)}
