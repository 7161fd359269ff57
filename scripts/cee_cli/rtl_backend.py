"""Logits from the simulated accelerator, or from the whole simulated system, for `cee eval` and `cee extract`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cee_host import design, system
from cee_model.text import TextModel
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.report import Report
from cee_tb.checked.simulate import simulate
from cee_tb.checked.system.job import SystemJob

SIMULATED = ("rtl", "system")


class RtlMismatchError(Exception):
    """The RTL and the golden model disagree. The message says where."""


def rtl_logits(
    model: TextModel, folder: Path, backend: str, texts: Sequence[str], title: str | None = None
) -> tuple[Tensor, Report]:
    """`model` is the one in `folder`, and `backend` is one of SIMULATED. Every layer is checked on the way."""
    with tempfile.TemporaryDirectory(prefix="cee-rtl-") as name:
        scratch, config = Path(name), model.network.config
        if backend == "system":
            build = {"engine": system.choose_engine(), "lanes": system.choose_lanes(config)}
            job: DgcnnJob = SystemJob.reading(model, texts, scratch, model=folder, **build)
        else:
            tokens = scratch / "tokens.npy"
            np.save(tokens, model.tokens(model.encode(texts, title)).numpy())
            job = DgcnnJob(model=folder, input=tokens, lanes=design.choose_lanes(config), top="accelerator")
        run = simulate(job, scratch)
        if not run.report.passed:
            raise RtlMismatchError(run.report.failure())
        return model.scale(torch.tensor(np.array(run.kept("logits")))), run.report
