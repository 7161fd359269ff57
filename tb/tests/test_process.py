"""Time-outs that a busy machine cannot set off, and tools that end with us."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from cee_tb.toolchain import process

BURN = f"{sys.executable} -Sc 'import time\nwhile time.process_time() < 0.2: pass'"


def shell(script, timeout):
    return process.capture(["sh", "-c", script], os.environ, timeout)


def test_status_and_both_streams_are_reported():
    assert shell("echo out; echo err >&2; exit 3", 60) == ("sh exited with status 3", "out\nerr\n")


def test_waiting_for_the_processor_is_not_counted(monkeypatch):
    """As on a busy machine, the tool is ready to run and gets nothing for longer than its time-out."""
    monkeypatch.setattr(psutil.Process, "status", lambda self: psutil.STATUS_RUNNING)
    assert shell("sleep 1.5", 0.5) == (None, "")


@pytest.mark.parametrize("script", ["(while :; do :; done) & wait", f"while :; do {BURN}; done"], ids=["one", "many"])
def test_the_processor_time_of_children_is_counted(script):
    assert shell(script, 1)[0] == "sh timed out after 1 s of processor time"


def test_a_tool_that_hangs_asleep_ends(monkeypatch):
    monkeypatch.setattr(process, "_IDLE_SECONDS", 1)
    assert shell("sleep 1000", 3600)[0] == "sh timed out after doing nothing for 1 s"


DIRECT = "process.capture(['make'], os.environ, 60)"
POOLED = "Pool(2, initializer=process.end_with_parent).submit(process.capture, ['make'], dict(os.environ), 60).result()"


@pytest.mark.parametrize("call", [DIRECT, POOLED], ids=["direct", "pooled"])
def test_grandchildren_end_when_we_are_killed(tmp_path, call):
    (tmp_path / "Makefile").write_text("all:\n\tsleep 1000 & echo $$! > pipe; wait\n")
    os.mkfifo(tmp_path / "pipe")
    imports = "import os; from concurrent.futures import ProcessPoolExecutor as Pool"
    program = f"{imports}; from cee_tb.toolchain import process; {call}"
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, env=os.environ | {"TMPDIR": "."}) as parent:
        grandchild = psutil.Process(int((tmp_path / "pipe").read_text()))
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if grandchild.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.1)
        grandchild.kill()
        pytest.fail("the grandchild runs on")
