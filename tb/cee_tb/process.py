"""Runs a tool with a log and a time-out, and leaves none of its children behind."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path


def run(
    command: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str],
    log: Path,
    timeout: float,
    tick: Callable[[], object] = lambda: None,
) -> str | None:
    """Append the command's output to `log`. Returns what went wrong, if anything did."""
    name, deadline = Path(command[0]).name, time.monotonic() + timeout
    with log.open("ab") as output:
        child = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
        )
    try:
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(timeout=0.25)
                return f"{name} exited with status {status}" if status else None
            tick()
        return f"{name} timed out after {timeout:.0f} s"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def explain(problem: str, log: Path) -> str:
    """What went wrong, with the log's errors or else its last lines."""
    lines = log.read_text(errors="replace").splitlines()
    said = [line for line in lines if "error:" in line.lower()]
    return "\n".join([problem, *(said[:10] or lines[-5:])])
