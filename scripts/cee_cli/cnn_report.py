"""What `cee cnn` reports: the keys of its JSON, and the summary that is printed from them."""

from collections.abc import Iterator
from typing import Any

import torch
from tabulate import tabulate
from torch import Tensor

from cee_cli.checked_run import Row, lay_out
from cee_cli.terminal import printable
from cee_host.cnn.engine import Engine
from cee_model.cnn.fidelity import Fidelity
from cee_model.cnn.inputs import Inputs

Report = dict[str, Any]

_LISTED = 10  # inputs that the summary names; the JSON has them all
_TOTALS = ("mismatches", "cycles", "macs", "saturated")
_HEADINGS = {
    "cycles": "cycles",
    "utilization": "utilization",
    "read_bytes": "bytes read",
    "written_bytes": "bytes written",
    "error": "error vs float",
    "saturated": "saturated",
    "mismatches": "wrong",
}


def joined(
    results: Report, found: Fidelity, tolerance: float, inputs: Inputs, engine: Engine, labels: Tensor | None
) -> Report:
    """The backend's keys, with their totals and with the comparison against the float network."""

    def utilization(part: Report) -> Report:
        return {"utilization": part["macs"] / (engine.macs_per_cycle * part["cycles"]) if part["cycles"] else None}

    saturated_inputs, *saturated = found.saturated.sum(0).tolist()
    layers = [
        layer | utilization(layer) | {"error": error, "saturated": count}
        for layer, error, count in zip(results["layers"], found.layer_errors, saturated, strict=True)
    ]
    totals = {key: sum(layer[key] for layer in layers) for key in _TOTALS if key in layers[0]}
    places = ["the input", *(f"layer {index} ({layer['name']})" for index, layer in enumerate(layers))]
    worst, beyond = found.worst, found.beyond(tolerance)
    report = {
        "passed": results["bit_exact"] is not False and not beyond,
        **results,
        **totals,
        **utilization(totals),
        "layers": layers,
        "saturated_inputs": saturated_inputs,
        "tolerance": tolerance,
        "beyond_tolerance": beyond,
        "worst_input": {
            "index": worst,
            "name": inputs.name(worst),
            "error": found.errors[worst].item(),
            "saturates_in": [place for place, count in zip(places, found.saturated[worst], strict=True) if count],
        },
        **({} if found.float_top is None else {"float_top": found.float_top.tolist()}),
    }
    for network, key in (("float", "float_top"), ("integer", "top")):
        if labels is not None and key in report:
            hits = torch.tensor(report[key]) == labels[:, None]
            report[f"{network}_accuracy"] = hits[:, 0].sum().item() / len(hits)
            report[f"{network}_top5_accuracy"] = hits.sum().item() / len(hits)
    return report


def summary(report: Report, inputs: Inputs, closing: list[Row]) -> str:
    lines = []
    if report["error"] is None:
        headings = {key: heading for key, heading in _HEADINGS.items() if key in report["layers"][0]}
        rows = [[printable(layer["name"]), *(layer[key] for key in headings)] for layer in report["layers"]]
        lines += [tabulate(rows, ["layer", *headings.values()], floatfmt=".2%", intfmt=",", disable_numparse=[0]), ""]
    labelled = [(label, printable(text)) for label, text in (*_findings(report, inputs), *_verdicts(report))]
    return "\n".join([*lines, lay_out(labelled + closing)])


def _findings(report: Report, inputs: Inputs) -> Iterator[tuple[str, str]]:
    for image, top in enumerate(report.get("top", [])[:_LISTED]):
        yield f"Image {image}", f"top classes {top}; the float network's {report['float_top'][image]}"
    if "top" in report:
        same = sum(ours[0] == theirs[0] for ours, theirs in zip(report["top"], report["float_top"], strict=True))
        yield "Classes", f"the top class is the float network's for {same:,} of {len(inputs):,} inputs"
    if "integer_accuracy" in report:
        for label, key in (("Accuracy", "accuracy"), ("Top 5", "top5_accuracy")):
            yield label, f"{report[f'integer_{key}']:.2%} in integers, and {report[f'float_{key}']:.2%} in floats"
    if names := report["calibration_outliers"]:
        listed = ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED:,} more" if names[_LISTED:] else "")
        yield "Outliers", f"far larger than the other inputs, and so left out of the calibration: {listed}"
    if report["saturated_inputs"]:
        yield "Input", f"values saturated when quantized: {report['saturated_inputs']:,}"
    if report["saturated"]:
        yield "Layers", f"values saturated: {report['saturated']:,}"
    if report["error"] is None:
        cycles, macs, busy = (report[key] for key in ("cycles", "macs", "utilization"))
        how = " (predicted)" if report["backend"] == "model" else ""
        yield "Cycles", f"{cycles:,}{how} for {macs:,} multiply-adds: {busy:.1%} busy"
    worst = report["worst_input"]
    yield "Worst", f"{_named(worst)} is {worst['error']:.2%} from the float network"


def _verdicts(report: Report) -> Iterator[tuple[str, str]]:
    exact = "{0} of {0} layers bit-exact".format(len(report["layers"]))
    tolerance = f"{100 * report['tolerance']:g}%"
    close = f"every input is within {tolerance} of the float network"
    if report["passed"]:
        yield "PASS", f"{exact}, and {close}" if report["bit_exact"] else f"{close}; the RTL was not simulated"
    elif report["bit_exact"]:
        yield "RTL", exact
    if beyond := report["beyond_tolerance"]:
        inputs = "1 input is" if beyond == 1 else f"{beyond:,} inputs are"
        yield "FAIL", f"after quantization, {inputs} over {tolerance} from the float network. {_cause(report)}"


def _cause(report: Report) -> str:
    worst = report["worst_input"]
    if worst["saturates_in"]:
        remedy = "" if worst["name"] in report["calibration_outliers"] else "; calibrate on data more like it"
        return f"The worst, {_named(worst)}, first saturates in {worst['saturates_in'][0]}{remedy}."
    return f"The worst, {_named(worst)}, saturates nowhere, so its error comes from rounding."


def _named(worst: Report) -> str:
    return f"image {worst['index']} ({worst['name']})"
