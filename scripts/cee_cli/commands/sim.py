"""`cee sim`: text or vectors through the RTL, with every layer checked."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cee_cli import checked_run, outputs
from cee_cli.checked_run import Row
from cee_cli.terminal import json_line, printable
from cee_host import design, system
from cee_model.config import Config
from cee_model.errors import InputError
from cee_model.folder import SHIPPED, load_model
from cee_model.text import Event, TextModel, load_text_model
from cee_model.text.model import not_blank
from cee_model.text.sentences import split_sentences
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.dgcnn.report import DgcnnReport
from cee_tb.checked.job import check_stall
from cee_tb.checked.system.job import SystemJob
from cee_tb.checked.system.report import SystemReport


def run(args: Namespace) -> bool:
    folder = args.model or SHIPPED
    options = {"model": folder, "keep_layers": args.dump is not None, **_build(args, load_model(folder).config)}
    options |= checked_run.job_options(args)
    check_stall(args.stall)
    outputs.check_writable(args.dump, folder, args.input, options["rtl"])

    with tempfile.TemporaryDirectory(prefix="cee-sim-") as name:
        scratch, text, events = Path(name), None, None
        if args.input:
            job = DgcnnJob(input=args.input, **options)
        else:
            reader = load_text_model(folder)
            text, job = _reading(reader, args.text, scratch, options)
        done = checked_run.run_job(job, args, scratch)
        report = done.report
        if text is not None and report.passed:
            events = reader.decode(text, torch.tensor(np.array(done.kept("logits"))))
        if args.dump and report.error is None:
            kept = ["logits", "argmax", *["tokens"] * isinstance(job, SystemJob)]
            outputs.dump(args.dump, layers=done.kept("layers").swapaxes(0, 1), **{key: done.kept(key) for key in kept})

    if args.json:
        found = {"text": text, "events": None if events is None else [asdict(event) for event in events]}
        print(json_line({"passed": report.passed, **checked_run.json_keys(done), **found}))
    else:
        rows = [*_text_rows(text, events), _design_row(job), *_saturation_rows(report), *_passing_rows(job, report)]
        print(checked_run.lay_out(rows + checked_run.closing_rows(done)))
    return report.passed


def _build(args: Namespace, config: Config) -> dict[str, Any]:
    """The job's fields that say which hardware it runs on."""
    if args.top != "system":
        if (args.vec, args.cu) != (None, None):
            raise InputError("--vec and --cu size the CNN engine, which only --top system has")
        return {"top": args.top, "lanes": design.choose_lanes(config, args.lanes)}
    if args.input:
        raise InputError("--top system starts from text, so it takes --text and not --input")
    return {"engine": system.choose_engine(args.vec, args.cu), "lanes": system.choose_lanes(config, args.lanes)}


def _reading(reader: TextModel, given: str | None, scratch: Path, options: dict[str, Any]) -> tuple[str, DgcnnJob]:
    """The given text or a stored one, and the job for it."""
    text, vectors = reader.samples()[0] if given is None else (not_blank(given), None)
    options = options | {"origin": () if given is None else (f"--text={given}",)}
    if "engine" in options:
        if not split_sentences(text):
            raise InputError("the text holds no sentence for the encoder to read")
        return text, SystemJob.reading(reader, [text], scratch, **options)
    np.save(scratch / "text.npy", (reader.embed(text) if vectors is None else vectors).numpy())
    return text, DgcnnJob(input=scratch / "text.npy", **options)


def _design_row(job: DgcnnJob) -> Row:
    lanes = f"{job.lanes} lanes (values a cycle)"
    if isinstance(job, SystemJob):
        lanes = f"a {job.engine.vec_size}x{job.engine.cu_num} array and {lanes}"
    return "RTL", f"The {job.top} ran on {job.simulator}, with {lanes}."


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


def _passing_rows(job: DgcnnJob, report: DgcnnReport) -> Iterator[Row]:
    if not report.passed:
        return
    cycles = [
        f"A result comes out every {report.cycles_per_token:g} cycles.",
        f"A lone token takes {report.latency_cycles} cycles to pass all layers, "
        f"and {report.layer_latency_cycles} to pass the first.",
    ]
    if report.job_cycles:
        cycles += [f"All tokens take {report.job_cycles:,} cycles, with reading them and writing the results."]
    layers = f"{report.layers_checked} of {report.layers_checked} layers"
    if isinstance(job, SystemJob) and isinstance(report, SystemReport):
        work = f"The engine takes {report.encoder_cycles:,} cycles for {report.encoder_macs:,} multiply-adds"
        rate = report.encoder_macs / report.encoder_cycles / job.engine.dsps
        yield "Encoder", f"{work},\nwhich is {rate:.2f} for each of its {job.engine.dsps:,} DSPs and each cycle."
        layers = f"The encoder's {len(report.encoder_layers)} tensors, {layers}"
    yield "Cycles", "\n".join(cycles)
    yield "PASS", f"{layers} and the logits equal the model bit for bit, on {report.tokens:,} tokens."
