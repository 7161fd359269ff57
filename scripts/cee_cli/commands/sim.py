"""`cee sim`: text or vectors through the RTL, with every layer checked."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from cee_cli import checked_run, outputs
from cee_cli.checked_run import Row
from cee_cli.terminal import json_line, printable
from cee_host import design
from cee_model.folder import SHIPPED, load_model
from cee_model.text import Event, load_text_model
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.dgcnn.report import DgcnnReport


def run(args: Namespace) -> bool:
    folder = args.model or SHIPPED
    config = load_model(folder).config
    lanes = design.choose_lanes(config, args.lanes)
    outputs.check_writable(args.dump, folder, args.input, args.rtl or design.RTL)

    with tempfile.TemporaryDirectory(prefix="cee-sim-") as name:
        scratch, text, events = Path(name), None, None
        if args.input is None:
            reader = load_text_model(folder)
            text, vectors = reader.samples()[0] if args.text is None else (args.text, reader.embed(args.text))
            np.save(scratch / "text.npy", vectors.numpy())
        job = DgcnnJob(
            model=folder,
            input=args.input or scratch / "text.npy",
            origin=None if args.input else () if args.text is None else (f"--text={args.text}",),
            lanes=lanes,
            top=args.top,
            keep_layers=args.dump is not None,
            **checked_run.job_options(args),
        )
        done = checked_run.run_job(job, args, scratch)
        report = done.report
        if text is not None and report.passed:
            events = reader.decode(text, torch.tensor(np.array(done.kept("logits"))))
        if args.dump and report.error is None:
            layers = done.kept("layers").swapaxes(0, 1)
            outputs.dump(args.dump, layers=layers, logits=done.kept("logits"), argmax=done.kept("argmax"))

    if args.json:
        found = {"text": text, "events": None if events is None else [asdict(event) for event in events]}
        print(json_line({"passed": report.passed, **checked_run.json_keys(done), **found}))
    else:
        design_row = ("RTL", f"The {job.top} ran on {job.simulator}, with {lanes} lanes (values a cycle).")
        rows = [*_text_rows(text, events), design_row, *_saturation_rows(report), *_passing_rows(report)]
        print(checked_run.lay_out(rows + checked_run.closing_rows(done)))
    return report.passed


def _text_rows(text: str | None, events: list[Event] | None) -> Iterator[Row]:
    if text is not None:
        yield "Text", printable(text)
    for event in events or []:
        span = f"[{event.start}, {event.end})"
        yield "Event", printable(f"{event.type}  {event.trigger}  {span}  score {event.score:.2f}")
    if events == []:
        yield "Event", "none"


def _saturation_rows(report: DgcnnReport) -> Iterator[Row]:
    if report.saturated_inputs:
        yield "Input", f"{report.saturated_inputs:,} values saturated: they were too large for 16 bits."
    if total := report.saturated_values:
        most, tokens = max(report.saturated_by_layer), f"{report.saturated_tokens:,} of {report.tokens:,} tokens"
        worst = report.saturated_by_layer.index(most)
        where = "the logits" if worst == report.layers_checked else f"layer {worst}"
        clamped = f"{total:,} values saturated inside the network, in {tokens}: they were clamped to 16 bits."
        yield "Range", f"{clamped}\nOf those, {most:,} are in {where}, which is the most."


def _passing_rows(report: DgcnnReport) -> Iterator[Row]:
    if not report.passed:
        return
    cycles = [
        f"A result comes out every {report.cycles_per_token:g} cycles.",
        f"A lone token takes {report.latency_cycles} cycles to pass all layers, "
        f"and {report.layer_latency_cycles} to pass the first.",
    ]
    if report.job_cycles:
        cycles += [f"All tokens take {report.job_cycles:,} cycles, with reading them and writing the results."]
    yield "Cycles", "\n".join(cycles)
    layers = f"{report.layers_checked} of {report.layers_checked} layers"
    yield "PASS", f"{layers} and the logits equal the model bit for bit, on {report.tokens:,} tokens."
