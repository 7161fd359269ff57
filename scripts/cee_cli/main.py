"""Parses the command line and hands over to one module for each command.

Commands are imported only when they run, so that `--help` never waits for PyTorch.
"""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import cast

from cee_cli.options import parser
from cee_cli.terminal import printable
from cee_model.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # not every locale has Chinese
    # A termination or a closed terminal unwinds like Ctrl-C, which removes temporary files.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, signal.default_int_handler)
    status = 128 + signal.SIGPIPE  # if the reader leaves before there is a verdict, as `head` may
    try:
        args = parser().parse_args(arguments)
        command = import_module(f"cee_cli.commands.{args.command}")
        gc.freeze()  # or the collector walks all of PyTorch, now and then and again at exit
        status = 0 if command.run(args) else 1
        sys.stdout.flush()
    except BrokenPipeError:
        pass
    except (InputError, OSError) as error:
        status = 2
        with suppress(OSError):
            print("cee:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    finally:
        _discard_unwritable_output()
    return status


def _discard_unwritable_output() -> None:
    """Or Python tries it again at exit, complains, and changes the exit status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
