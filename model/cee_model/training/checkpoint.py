"""What an interrupted training run needs in order to go on."""

import hashlib
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer

from cee_model.errors import InputError

ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class Checkpoint:
    """Files are named after `inputs`, so a run never resumes from other data or another recipe."""

    def __init__(self, folder: Path, *inputs: object) -> None:
        self.folder = folder
        self.key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]

    def read(self, stage: str) -> dict[str, Tensor] | None:
        file = self._file(stage)
        try:
            return load_file(file) if file.exists() else None
        except SafetensorError as error:
            raise InputError(f"{file}: damaged; delete it to redo that stage") from error

    def write(self, stage: str, tensors: dict[str, Tensor]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self._file(stage).with_suffix(".partial")
        try:
            save_file(tensors, partial)
        except SafetensorError as error:
            raise InputError(f"{self.folder}: cannot save there: {error}") from error
        partial.replace(self._file(stage))

    def save(self, stage: str, optimizer: Optimizer, steps_done: int) -> None:
        tensors = {"steps_done": torch.tensor(steps_done)}
        for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
            tensors[f"{index}.value"] = parameter.detach()
            tensors |= {f"{index}.{name}": optimizer.state[parameter][name] for name in ADAM_STATE}
        self.write(stage, tensors)

    @torch.no_grad()
    def restore(self, stage: str, optimizer: Optimizer) -> int:
        """The number of steps already done."""
        tensors = self.read(stage)
        if tensors is None:
            return 0
        for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
            parameter.copy_(tensors[f"{index}.value"])
            optimizer.state[parameter] = {
                name: tensors[f"{index}.{name}"].to(parameter.device, copy=True) for name in ADAM_STATE
            }
        return int(tensors["steps_done"])

    def _file(self, stage: str) -> Path:
        return self.folder / f"{stage}-{self.key}.safetensors"
