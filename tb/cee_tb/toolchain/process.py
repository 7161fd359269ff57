"""Runs a tool with a log and a time-out, and leaves none of its children behind."""

import multiprocessing
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_POLL_SECONDS = 0.25
_IDLE_SECONDS = 300


def run(
    command: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str],
    log: Path,
    timeout: float,
    tick: Callable[[], object] = lambda: None,
) -> str | None:
    """Append the command's output to `log`. Returns what went wrong, if anything did.

    `timeout` is in seconds of processor time, the children's included, so a busy machine changes no verdict.
    A tool that hangs asleep uses none, so the time in which it does not even ask for a processor is limited too.
    """
    name, used, idle = Path(command[0]).name, 0.0, 0.0
    with _process_group() as group, log.open("ab") as output:
        child = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=group
        )
        try:
            while used < timeout:
                with suppress(subprocess.TimeoutExpired):
                    status = child.wait(_POLL_SECONDS)
                    return f"{name} exited with status {status}" if status else None
                tick()
                before, (used, awake) = used, _activity(group)
                idle += 0 if awake or used != before else _POLL_SECONDS
                if idle >= min(timeout, _IDLE_SECONDS):
                    return f"{name} timed out after doing nothing for {idle:.0f} s"
            return f"{name} timed out after {timeout:.0f} s of processor time"
        finally:
            child.kill()
            child.wait()


def capture(command: Sequence[str | Path], env: Mapping[str, str], timeout: float) -> tuple[str | None, str]:
    """`run` in the working directory. Returns what went wrong, and all that the command printed."""
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        return run(command, Path(), env, Path(log.name), timeout), log.read()


def explain(problem: str, log: Path) -> str:
    """What went wrong, with the log's errors or else its last lines."""
    lines = log.read_text(errors="replace").splitlines()
    said = [line for line in lines if "error:" in line.lower()]
    return "\n".join([problem, *(said[:10] or lines[-5:])])


def end_with_parent() -> None:
    """The `initializer` of a pool of processes, whose workers would otherwise wait forever for a killed parent."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _process_group() -> Iterator[int]:
    """Its leader waits on a pipe from us and then kills the group, so not even our SIGKILL leaves a tool running."""
    with subprocess.Popen(
        ["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0
    ) as leader:
        try:
            yield leader.pid
        finally:
            os.killpg(leader.pid, signal.SIGKILL)


def _activity(group: int) -> tuple[float, bool]:
    """The processor seconds of the group and its finished children, and whether any member wants to run."""
    seconds, awake = 0.0, False
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):  # it has just ended
            if os.getpgid(pid) == group:
                member = psutil.Process(pid)
                times = member.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
                awake |= member.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return seconds, awake
