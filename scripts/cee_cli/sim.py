"""`cee sim`: text or vectors through the RTL, with every layer checked."""

import tempfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from cee_cli import outputs
from cee_cli.terminal import json_line, printable
from cee_model.folder import SHIPPED, load_model
from cee_model.text import Event, load_text_model
from cee_tb import design
from cee_tb.bulk.job import Job, Report
from cee_tb.bulk.simulate import simulate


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
        job = Job(
            model=folder,
            input=args.input or scratch / "text.npy",
            origin=None if args.input else () if args.text is None else (f"--text={args.text}",),
            lanes=lanes,
            simulator=args.sim,
            top=args.top,
            stall=args.stall,
            seed=args.seed,
            rtl=args.rtl or design.RTL,
            keep_layers=args.dump is not None,
        )
        done = simulate(job, scratch, args.waves)
        if text is not None and done.report.passed:
            events = reader.decode(text, torch.tensor(np.array(done.results()["logits"])))
        if args.dump and done.report.error is None:
            outputs.dump(args.dump, layers=done.layers(), **done.results())
        waves = outputs.keep_waves(done.waves)

    report = done.report
    if args.json:
        extras = {
            "text": text,
            "events": None if events is None else [asdict(event) for event in events],
            "waves": waves and str(waves),
            "replay": job.replay_command(),
        }
        print(json_line({"passed": report.passed, **report.model_dump(), **extras}))
    else:
        for label, line in _summary(job, report, text, events, waves):
            print(f"{label:<9}{line}")
    return report.passed


def _summary(
    job: Job, report: Report, text: str | None, events: list[Event] | None, waves: Path | None
) -> list[tuple[str, str]]:
    rows = [] if text is None else [("Text", printable(text))]
    if events is not None:
        rows += [
            ("Event", f"{printable(e.type)}  {printable(e.trigger)}  [{e.start}, {e.end})  score {e.score:.2f}")
            for e in events
        ]
        rows += [] if events else [("Event", "none")]
    rows += [("RTL", f"{job.top}, {job.lanes} lanes, on {job.simulator}")]
    if report.saturated_inputs:
        rows += [("Input", f"{report.saturated_inputs:,} values saturated when quantized")]
    if report.passed:
        layers = report.layers_checked
        rows += [
            (
                "Cycles",
                f"{report.cycles_per_token:g} a token; latency {report.latency_cycles}; "
                f"one layer {report.layer_latency_cycles}"
                + (f"; {report.job_cycles:,} from DDR to DDR" if report.job_cycles else ""),
            ),
            ("PASS", f"{layers} of {layers} layers and the logits bit-exact on {report.tokens:,} tokens"),
        ]
    else:
        rows += [("FAIL", report.failure().replace("\n", "\n" + " " * 7)), ("Replay", job.replay_command())]
    return rows + ([("Waves", str(waves))] if waves else [])
