"""What `cee sim` and `cee cnn` share: the options of a checked run, and how its verdict is shown."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cee_cli.terminal import printable
from cee_host import design
from cee_tb.checked.job import Job, R
from cee_tb.checked.simulate import Run, simulate

Row = tuple[str, str]  # a label and its paragraph


def job_options(args: Namespace) -> dict[str, Any]:
    return {"simulator": args.sim, "stall": args.stall, "seed": args.seed, "rtl": args.rtl or design.RTL}


def run_job(job: Job[R], args: Namespace, scratch: Path) -> Run[R]:
    return simulate(job, scratch, Path("build", "waves", f"{scratch.name}.fst") if args.waves else None)


def json_keys(done: Run[Any]) -> dict[str, Any]:
    files = {"waves": done.waves and str(done.waves), "waves_view": done.view and str(done.view)}
    return {**done.report.model_dump(), **files, "replay": done.job.replay_command()}


def closing_rows(done: Run[Any]) -> list[Row]:
    """A failure with its replay command, and the waves."""
    rows = [] if done.report.passed else [*done.report.findings(), ("Replay", printable(done.job.replay_command()))]
    rows += [("Waves", str(done.waves))] if done.waves else []
    return rows + ([("View", f"gtkwave {done.view}")] if done.view else [])


def lay_out(rows: Iterable[Row]) -> str:
    indent = "\n" + " " * 9
    return "\n".join(f"{label:<8} " + indent.join(map(printable, text.split("\n"))) for label, text in rows)
