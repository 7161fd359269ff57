"""`cee sweep`: the cycle model's answer for every size of the CNN engine's array."""

import json
from argparse import Namespace
from itertools import combinations_with_replacement
from typing import Any

from tabulate import tabulate

from cee_cli import outputs
from cee_cli.benchmarks import plots
from cee_cli.terminal import printable
from cee_host.cnn import cycles
from cee_host.cnn.compiler import Program, check_batch
from cee_host.cnn.engine import SIZES, Engine
from cee_model.cnn.onnx_import import load_onnx
from cee_model.cnn.quantize import outline
from cee_model.errors import InputError


def run(args: Namespace) -> bool:
    outputs.check_writable(args.plot, args.network)
    check_batch(args.batch)
    network = outline(load_onnx(args.network))
    macs, rows = sum(layer.macs for layer in network.layers), []
    for vec, cu in combinations_with_replacement(SIZES, 2):
        row: dict[str, Any] = {"vec": vec, "cu": cu}
        try:
            each = sum(cycles.predict(Program(network, Engine.sized(vec, cu), args.batch))) // args.batch
            rows.append(row | {"cycles_per_image": each, "utilization": macs / (vec * cu * each)})
        except InputError as error:
            rows.append(row | {"refused": printable(str(error))})
    if not (possible := [row for row in rows if "refused" not in row]):
        raise InputError(rows[-1]["refused"])
    if args.plot:
        plots.sweep(possible, f"{args.network.stem}, batch {args.batch}", args.plot)
    print(json.dumps({"arrays": rows}) if args.json else tabulate(rows, "keys", floatfmt=".1%", intfmt=","))
    return True
