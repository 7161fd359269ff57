"""`cee cnn`: an ONNX network through the CNN engine's RTL, with every layer checked."""

import tempfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from tabulate import tabulate
from torch import Tensor

from cee_cli import outputs
from cee_cli.terminal import json_line, printable
from cee_model import arithmetic
from cee_model.cnn.floating import FloatNetwork
from cee_model.cnn.inputs import IMAGENET_MEAN, IMAGENET_STD, load_inputs
from cee_model.cnn.onnx_import import load_onnx
from cee_model.cnn.quantize import quantize
from cee_tb import design
from cee_tb.cnn.compare import Run
from cee_tb.cnn.compiler import check_batch
from cee_tb.cnn.engine import Engine
from cee_tb.cnn.job import Job
from cee_tb.cnn.simulate import simulate

_TOP_CLASSES = 5
_HEADINGS = {
    "cycles": "cycles",
    "utilization": "utilization",
    "read_bytes": "bytes read",
    "written_bytes": "bytes written",
    "error": "error vs float",
    "mismatches": "wrong",
}


def run(args: Namespace) -> bool:
    engine = Engine.sized(args.vec, args.cu)
    check_batch(args.batch)
    outputs.check_writable(args.dump, args.network, *args.input, *(args.calibrate or []), args.rtl or design.RTL)
    floating, normal = load_onnx(args.network), (args.mean or IMAGENET_MEAN, args.std or IMAGENET_STD)
    images = load_inputs(args.input, floating.shape, *normal)
    network = quantize(floating, load_inputs(args.calibrate, floating.shape, *normal) if args.calibrate else images)
    given = arithmetic.quantize(images, network.frac)
    job = Job(network, given.value.short(), engine, args.batch, args.stall, args.seed)

    with tempfile.TemporaryDirectory(prefix="cee-cnn-") as scratch:
        done = simulate(job, args.sim, Path(scratch), args.rtl or design.RTL, args.waves)
        report = _totals(done)
        report["saturated_inputs"] = int(given.saturated.sum())
        if done.error is None:
            errors, output, reference = _against_floats(done, floating, images)
            for layer, error in zip(report["layers"], errors, strict=True):
                layer["error"] = error
            if output.dim() == 2:
                report |= {"top": _top_classes(output), "float_top": _top_classes(reference)}
            if args.dump:
                outputs.dump(args.dump, output=output.numpy())
        waves = outputs.keep_waves(done.waves)
    report["waves"] = waves and str(waves)
    print(json_line(report) if args.json else _summary(report, done))
    return done.passed


def _totals(done: Run) -> dict[str, Any]:
    def utilization(macs: int, cycles: int) -> float | None:
        return macs / (done.job.engine.multipliers * cycles) if cycles else None

    macs, cycles = sum(layer.macs for layer in done.layers), sum(layer.cycles for layer in done.layers)
    return {
        "passed": done.passed,
        "mismatches": sum(layer.mismatches for layer in done.layers),
        "first_mismatch": done.first_mismatch and asdict(done.first_mismatch),
        "error": done.error,
        "cycles": cycles,
        "macs": macs,
        "utilization": utilization(macs, cycles),
        "layers": [asdict(layer) | {"utilization": utilization(layer.macs, layer.cycles)} for layer in done.layers],
    }


def _against_floats(done: Run, floating: FloatNetwork, images: Tensor) -> tuple[list[float], Tensor, Tensor]:
    """Each layer's RMS error as a share of its RMS value; then the RTL's output, and the float network's."""
    layers, output, reference = done.job.network.layers, [], []
    sums = torch.zeros(len(layers), 2, dtype=torch.float64)
    for index, image in enumerate(images.split(1)):
        for number, exact in enumerate(floating.run(image)[1:]):
            actual = done.output(index, number)[: exact.shape[1]] * 2.0 ** -layers[number].frac
            sums[number] += torch.stack([(actual - exact).double().square().sum(), exact.double().square().sum()])
        output.append(actual.view(floating.output_shape))
        reference.append(exact.view(floating.output_shape))
    errors = (sums[:, 0] / sums[:, 1].clamp(min=1e-300)).sqrt()
    return errors.tolist(), torch.stack(output), torch.stack(reference)


def _top_classes(scores: Tensor) -> list[list[int]]:
    return scores.argsort(dim=1, descending=True, stable=True)[:, :_TOP_CLASSES].tolist()


def _summary(report: dict[str, Any], done: Run) -> str:
    lines = []
    if done.error is None:
        rows = [[printable(layer["name"]), *(layer[key] for key in _HEADINGS)] for layer in report["layers"]]
        heads = ["layer", *_HEADINGS.values()]
        lines += [tabulate(rows, heads, floatfmt=".2%", intfmt=",", disable_numparse=[0]), ""]
        for image, (top, exact) in enumerate(zip(report.get("top", []), report.get("float_top", []), strict=True)):
            lines.append(f"Image {image}  top classes {top}; the float network's {exact}")
        if report["saturated_inputs"]:
            lines.append(f"Input    {report['saturated_inputs']:,} values saturated when quantized")
        lines.append(
            f"Cycles   {report['cycles']:,} for {report['macs']:,} multiply-adds: {report['utilization']:.1%} busy"
        )
    count = len(done.layers)
    lines.append(
        f"PASS     {count} of {count} layers bit-exact" if done.passed else f"FAIL     {printable(done.failure())}"
    )
    lines += [f"Waves    {report['waves']}"] if report["waves"] else []
    return "\n".join(lines)
