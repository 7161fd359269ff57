"""`cee cnn`: does the CNN engine's RTL equal the integer model, and does that still compute the user's network?"""

import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cee_cli import checked_run, cnn_report, outputs
from cee_cli.terminal import json_line
from cee_host import design
from cee_host.cnn.compiler import Program, check_batch
from cee_host.cnn.engine import Engine
from cee_model.cnn import fidelity
from cee_model.cnn.inputs import IMAGENET_MEAN, IMAGENET_STD, Inputs, save_encoded
from cee_model.cnn.network import Network
from cee_model.cnn.onnx_import import load_onnx
from cee_model.cnn.quantize import calibrate, outline
from cee_tb.checked.cnn.job import CnnJob
from cee_tb.checked.job import check_stall


def run(args: Namespace) -> bool:
    engine = Engine.sized(args.vec, args.cu)
    check_batch(args.batch)
    check_stall(args.stall)
    fidelity.check_tolerance(args.tolerance)
    outputs.check_writable(args.dump, args.network, *args.input, *(args.calibrate or []), args.rtl or design.RTL)
    floating, normal = load_onnx(args.network), (args.mean or IMAGENET_MEAN, args.std or IMAGENET_STD)
    inputs = Inputs(args.input, floating.shape, *normal)
    data = Inputs(args.calibrate, floating.shape, *normal) if args.calibrate else inputs
    # This checks the limits before any value is read.
    Program(outline(floating), engine, min(args.batch, len(inputs)), args.rtl or design.RTL)

    calibrated = calibrate(floating, data)
    found = fidelity.measure(floating, calibrated.network, inputs, data if args.calibrate else None)
    with tempfile.TemporaryDirectory(prefix="cee-cnn-") as scratch:
        simulated, closing = _simulated(args, calibrated.network, engine, inputs, floating.output_shape, Path(scratch))
    report = cnn_report.joined(simulated, found, args.tolerance, inputs, engine.multipliers)
    report["calibration_outliers"] = [data.name(index) for index in calibrated.outliers]
    print(json_line(report) if args.json else cnn_report.summary(report, inputs, closing))
    return bool(report["passed"])


def _simulated(
    args: Namespace, network: Network, engine: Engine, inputs: Inputs, output_shape: tuple[int, ...], scratch: Path
) -> tuple[dict[str, Any], list[checked_run.Row]]:
    """Runs the RTL. Gives the report's keys that come from it, and the summary's last rows."""
    encoded, origin = scratch / "input.npy", [args.network, *args.input, "--tolerance", args.tolerance]
    for option in ("calibrate", "mean", "std"):
        origin += [f"--{option}", *values] if (values := getattr(args, option)) else []
    save_encoded(inputs, network, encoded)
    options = checked_run.job_options(args)
    job = CnnJob(network=network, input=encoded, engine=engine, batch=args.batch, origin=tuple(origin), **options)
    done = checked_run.run_job(job, args, scratch)
    report = {"bit_exact": done.report.passed, "failure": done.report.failure() or None, **checked_run.json_keys(done)}
    if done.report.error is None:
        layers = {name: done.kept(name) for name in (f"layer{index}" for index in range(len(network.layers)))}
        output = np.lib.format.open_memmap(scratch / "output.npy", "w+", np.float32, (len(inputs), *output_shape))
        for image, values in enumerate([*layers.values()][-1]):
            output[image] = network.decode(torch.tensor(values)).view(output_shape).numpy()
        if len(output_shape) == 1:
            report["top"] = [fidelity.top_classes(torch.from_numpy(scores)).tolist() for scores in output]
        if args.dump:
            outputs.dump(args.dump, output=output, **layers)
    return report, checked_run.closing_rows(done)
