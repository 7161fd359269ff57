"""Logits from the simulated accelerator, for `cee eval` and `cee extract`."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cee_host import design
from cee_model.text import TextModel
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.report import Report
from cee_tb.checked.simulate import simulate


class RtlMismatchError(Exception):
    """The RTL and the golden model disagree. The message says where."""


def rtl_logits(model: TextModel, folder: Path, vectors: Tensor) -> tuple[Tensor, Report]:
    """`model` is the one in `folder`. Every layer is checked on the way."""
    with tempfile.TemporaryDirectory(prefix="cee-rtl-") as name:
        tokens = Path(name, "tokens.npy")
        np.save(tokens, model.tokens(vectors).numpy())
        lanes = design.choose_lanes(model.network.config)
        run = simulate(DgcnnJob(model=folder, input=tokens, lanes=lanes, top="accelerator"), Path(name))
        if not run.report.passed:
            raise RtlMismatchError(run.report.failure())
        return model.scale(torch.tensor(np.array(run.kept("logits")))), run.report
