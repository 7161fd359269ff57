"""How the runner tells a bench what it is running."""

import json
import os
from typing import Any

VARIABLE = "CEE_BENCH_SETTINGS"
BINS_VARIABLE = "CEE_BENCH_BINS"  # if set, the file for functional coverage


def settings() -> dict[str, Any]:
    """Inside a simulation: the build's parameters, or whatever the runner was given in their place."""
    return dict(json.loads(os.environ[VARIABLE]))
