"""What every command does when its reader or its terminal goes away. A stand-in takes the place of `cee lint`."""

import os
import signal
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, sys, tempfile, types
from cee_cli.main import main
def run(args):
    {}
sys.modules["cee_cli.commands.lint"] = types.SimpleNamespace(run=run)
sys.exit(main())
"""


def command(body, *options, imports="", **streams):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    program = [sys.executable, "-c", imports + PROGRAM.format(body), "lint", *options]
    return subprocess.run(program, env=env, **{"stderr": subprocess.PIPE} | streams)


@pytest.fixture
def unread():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(
    ("body", "options", "status"),
    [
        ("print('PASS'); return True", [], 0),
        ("print('FAIL'); return False", [], 1),
        ("print('row' * 10**5); return True", [], 141),
        ("pass", ["--help"], 0),
    ],
    ids=["pass", "fail", "no verdict", "help"],
)
def test_a_closed_pipe_is_quiet_and_hides_no_failure(unread, body, options, status):
    done = command(body, *options, stdout=unread)
    assert (done.returncode, done.stderr) == (status, b"")


def test_a_command_that_reads_rtl_ends_quietly():
    assert command("return True", imports="import pyslang").stderr == b""


def test_bad_input_keeps_its_status_when_nobody_reads_the_message(unread):
    assert command("open('')", stderr=unread).returncode == 2


@pytest.mark.parametrize(("handler", "status"), [(signal.SIG_DFL, 130), (signal.SIG_IGN, 0)], ids=["plain", "nohup"])
def test_a_closed_terminal_leaves_no_temporary_files(tmp_path, handler, status):
    body = "with tempfile.TemporaryDirectory(dir='.'): signal.raise_signal(signal.SIGHUP); return True"
    done = command(body, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGHUP, handler))
    assert (done.returncode, list(tmp_path.iterdir())) == (status, [])
