"""Stands in for a bench inside the simulator, which forks here once for each mutant before any test starts.

So Python starts only once, and yet every mutant meets a fresh design. The parent goes last, as the control.
"""

import atexit
import gc
import importlib
import json
import os
import resource
import sys
from pathlib import Path

import cocotb
from cocotb.handle import Immediate


def _become_mutant(number: int, seconds: int) -> None:
    with Path(f"{number}.log").open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ["COCOTB_RESULTS_FILE"] = f"{number}.xml"
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    atexit.register(os._exit, 0)  # a tidy exit is slow, and waits for threads that a fork does not copy


def _fork_for_each(numbers: list[int], seconds: int) -> int:
    """Returns the mutant's number in each child, one after another, and at last 0 in the parent."""
    gc.freeze()  # or a child's first collection copies the whole heap
    for number in numbers:
        if (child := os.fork()) == 0:
            _become_mutant(number, seconds)
            return number
        os.waitpid(child, 0)
    return 0


_plan = json.loads(Path("plan.json").read_text())
_bench = Path(_plan["bench"])
sys.path.insert(0, str(_bench.parent))
globals().update({f"bench_{name}": value for name, value in vars(importlib.import_module(_bench.stem)).items()})
getattr(cocotb.top, _plan["select"]).value = Immediate(_fork_for_each(_plan["mutants"], _plan["seconds"]))
