"""`cee cnn`: does the CNN engine's RTL equal the integer model, and does that still compute the user's network?"""

import tempfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cee_cli import cnn_report, outputs
from cee_cli.terminal import json_line
from cee_model.cnn import fidelity
from cee_model.cnn.inputs import IMAGENET_MEAN, IMAGENET_STD, Inputs, save_encoded
from cee_model.cnn.network import Network
from cee_model.cnn.onnx_import import load_onnx
from cee_model.cnn.quantize import calibrate, outline
from cee_tb import design
from cee_tb.cnn.compiler import Program, check_batch
from cee_tb.cnn.engine import Engine
from cee_tb.cnn.job import Job
from cee_tb.cnn.simulate import simulate
from cee_tb.stalls import check_stall


def run(args: Namespace) -> bool:
    engine = Engine.sized(args.vec, args.cu)
    check_batch(args.batch)
    check_stall(args.stall)
    fidelity.check_tolerance(args.tolerance)
    outputs.check_writable(args.dump, args.network, *args.input, *(args.calibrate or []), args.rtl or design.RTL)
    floating, normal = load_onnx(args.network), (args.mean or IMAGENET_MEAN, args.std or IMAGENET_STD)
    inputs = Inputs(args.input, floating.shape, *normal)
    data = Inputs(args.calibrate, floating.shape, *normal) if args.calibrate else inputs
    Program(outline(floating), engine, min(args.batch, len(inputs)))  # checks the limits before any value is read

    calibrated = calibrate(floating, data)
    found = fidelity.measure(floating, calibrated.network, inputs, data if args.calibrate else None)
    with tempfile.TemporaryDirectory(prefix="cee-cnn-") as scratch:
        simulated = _simulated(args, calibrated.network, engine, inputs, floating.output_shape, Path(scratch))
    report = cnn_report.joined(simulated, found, args.tolerance, inputs, engine.multipliers)
    report["calibration_outliers"] = [data.name(index) for index in calibrated.outliers]
    print(json_line(report) if args.json else cnn_report.summary(report, inputs))
    return bool(report["passed"])


def _simulated(
    args: Namespace, network: Network, engine: Engine, inputs: Inputs, output_shape: tuple[int, ...], scratch: Path
) -> dict[str, Any]:
    """Runs the RTL, and gives the report's keys that come from it."""
    encoded, folder = scratch / "input.npy", scratch / scratch.name
    folder.mkdir()
    save_encoded(inputs, network, encoded)
    job = Job(network, torch.from_numpy(np.load(encoded, mmap_mode="c")), engine, args.batch, args.stall, args.seed)
    done = simulate(job, args.sim, folder, args.rtl or design.RTL, args.waves)
    waves = outputs.keep_waves(done.waves)
    report: dict[str, Any] = {
        "bit_exact": done.passed,
        "failure": None if done.passed else done.failure(),
        "first_mismatch": done.first_mismatch and asdict(done.first_mismatch),
        "error": done.error,
        "layers": [asdict(layer) for layer in done.layers],
        "waves": waves and str(waves),
    }
    if done.error is None:
        output = np.lib.format.open_memmap(scratch / "output.npy", "w+", np.float32, (len(inputs), *output_shape))
        for image in range(len(inputs)):
            output[image] = network.decode(done.output(image, len(network.layers) - 1)).view(output_shape).numpy()
        if len(output_shape) == 1:
            report["top"] = [fidelity.top_classes(torch.from_numpy(scores)).tolist() for scores in output]
        if args.dump:
            outputs.dump(args.dump, output=output)
    return report
