"""`cee cnn`: does the CNN engine's RTL equal the integer model, and does that still compute the user's network?"""

import tempfile
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cee_cli import checked_run, cnn_report, outputs
from cee_cli.checked_run import Row
from cee_cli.cnn_report import Report
from cee_cli.terminal import json_line
from cee_host import design
from cee_host.cnn import cycles
from cee_host.cnn.compiler import Program, check_batch
from cee_host.cnn.engine import Engine
from cee_model.cnn import fidelity
from cee_model.cnn.cores import Tensors
from cee_model.cnn.graph import Port
from cee_model.cnn.importer import load_onnx
from cee_model.cnn.inputs import IMAGENET_MEAN, IMAGENET_STD, Inputs, save_encoded
from cee_model.cnn.labels import classes, load_labels, top_classes
from cee_model.cnn.network import Network
from cee_model.cnn.quantize import calibrate, outline
from cee_model.errors import InputError
from cee_tb.checked.cnn.job import CnnJob
from cee_tb.checked.job import check_stall

Layers = Sequence[np.ndarray]  # each layer's int16 output for every image, mapped from a file


def run(args: Namespace) -> bool:
    engine, simulating = Engine.sized(args.vec, args.cu), args.backend == "rtl"
    _check_options(args, simulating)
    floating, normal = load_onnx(args.network), (args.mean or IMAGENET_MEAN, args.std or IMAGENET_STD)
    inputs = Inputs(args.input, floating.inputs, *normal)
    data = Inputs(args.calibrate, floating.inputs, *normal) if args.calibrate else inputs
    outputs.check_writable(args.dump, args.network, *inputs.paths, *data.paths, args.labels, args.rtl or design.RTL)
    labels = load_labels(args.labels, len(inputs), floating.outputs[0]) if args.labels else None
    predicted = _predicted(args, outline(floating), engine, len(inputs))  # checks the limits before any value is read

    calibrated = calibrate(floating, data)
    network = calibrated.network
    with tempfile.TemporaryDirectory(prefix="cee-cnn-") as folder:
        scratch = Path(folder)
        keep = partial(_append, network, scratch) if args.dump and not simulating else None
        found = fidelity.measure(floating, network, inputs, data if args.calibrate else None, keep)
        if simulating:
            results, closing, layers = _simulated(args, network, engine, inputs, scratch)
        else:
            results = predicted | ({} if found.top is None else {"top": found.top.tolist()})
            closing, layers = [], _appended(network, scratch) if keep else []
        if args.dump and layers:
            _dump(args.dump, network, layers, scratch)
    report = cnn_report.joined({"backend": args.backend, **results}, found, args.tolerance, inputs, engine, labels)
    report["calibration_outliers"] = [data.name(index) for index in calibrated.outliers]
    print(json_line(report) if args.json else cnn_report.summary(report, inputs, closing))
    return bool(report["passed"])


def _check_options(args: Namespace, simulating: bool) -> None:
    check_batch(args.batch)
    check_stall(args.stall)
    fidelity.check_tolerance(args.tolerance)
    if not simulating and (args.stall or args.waves):
        raise InputError("--stall and --waves need a simulation, and --backend model runs none")


def _predicted(args: Namespace, network: Network, engine: Engine, images: int) -> Report:
    """The cycle model's figures, under the keys of a simulation's."""
    full, rest = divmod(images, args.batch)
    spent = sum(
        starts * np.array(cycles.predict(Program(network, engine, size, args.rtl or design.RTL)))
        for size, starts in ((args.batch, full), (rest, 1))
        if size and starts
    )
    layers = [
        {"name": layer.name, "macs": layer.macs * images, "cycles": int(each)}
        for layer, each in zip(network.layers, np.atleast_1d(spent), strict=True)
    ]
    return {"bit_exact": None, "failure": None, "error": None, "layers": layers}


def _simulated(
    args: Namespace, network: Network, engine: Engine, inputs: Inputs, scratch: Path
) -> tuple[Report, list[Row], Layers]:
    """Runs the RTL. Gives the report's keys that come from it, the summary's last rows, and what it wrote."""
    encoded, origin = scratch / "input.npy", [args.network, *args.input, "--tolerance", args.tolerance]
    for option in ("calibrate", "mean", "std"):
        origin += [f"--{option}", *values] if (values := getattr(args, option)) else []
    save_encoded(inputs, network, encoded)
    options = checked_run.job_options(args)
    job = CnnJob(network=network, input=encoded, engine=engine, batch=args.batch, origin=tuple(origin), **options)
    done = checked_run.run_job(job, args, scratch)
    report = {"bit_exact": done.report.passed, "failure": done.report.failure() or None, **checked_run.json_keys(done)}
    layers = [done.kept(f"layer{index}") for index in range(len(network.layers))] if done.report.error is None else []
    if layers and classes(network.outputs[0]):
        scores = _decoded(network, network.outputs[0], layers, scratch / "scores.npy")
        report["top"] = [top_classes(torch.tensor(each).flatten()).tolist() for each in scores]
    return report, checked_run.closing_rows(done), layers


def _append(network: Network, scratch: Path, tensors: Tensors) -> None:
    for index, layer in enumerate(network.layers):
        with (scratch / f"layer{index}.bin").open("ab") as file:
            file.write(tensors[layer.name].numpy().tobytes())


def _appended(network: Network, scratch: Path) -> Layers:
    return [
        np.memmap(scratch / f"layer{index}.bin", np.int16, "r").reshape(-1, *layer.shape)
        for index, layer in enumerate(network.layers)
    ]


def _dump(path: Path, network: Network, layers: Layers, scratch: Path) -> None:
    arrays = {f"layer{index}": values for index, values in enumerate(layers)}
    for index, port in enumerate(network.outputs):
        name = port.name if len(network.outputs) > 1 else "output"
        arrays[name] = _decoded(network, port, layers, scratch / f"output{index}.npy")
    outputs.dump(path, **arrays)


def _decoded(network: Network, port: Port, layers: Layers, file: Path) -> np.ndarray:
    """An output as floats, in the shape that the ONNX file gives it."""
    written = layers[[layer.name for layer in network.layers].index(port.tensor)]
    output: np.ndarray = np.lib.format.open_memmap(file, "w+", np.float32, (len(written), *port.dims))
    for image, values in enumerate(written):
        output[image] = port.from_engine(network.decode(port.tensor, torch.tensor(values)[None]))[0].numpy()
    return output
