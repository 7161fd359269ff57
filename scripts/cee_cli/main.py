"""Parses the command line and hands over to one module for each command.

Commands are imported only when they run, so that `--help` never waits for PyTorch.
"""

import gc
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import cast

from cee_cli.options import parser
from cee_cli.terminal import printable
from cee_model.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # not every locale has Chinese
    # A termination or a closed terminal unwinds like Ctrl-C, which stops the simulator and removes temporary files.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, signal.default_int_handler)
    try:
        command = import_module(f"cee_cli.{args.command}")
        gc.freeze()  # or the collector walks all of PyTorch, now and then and again at exit
        passed = command.run(args)
    except (InputError, OSError) as error:
        print("cee:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0 if passed else 1
