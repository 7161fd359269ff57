"""Every setting of training, with its default. The command line reads these, so they need no PyTorch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cee_model.arithmetic import Gate

DEFAULT_ENCODER = "google-bert/bert-base-chinese"


@dataclass(frozen=True)
class AdapterRecipe:
    layers: int = 8
    rank: int = 16
    epochs: int = 4
    batch_characters: int = 768
    peak_rate: float = 8e-4
    other_group_weight: float = 1.0  # below 1 for a corpus that labels each sentence for one group of types
    bfloat16: bool = False
    seed: int = 0


@dataclass(frozen=True)
class HeadRecipe:
    length: int = 1024
    dilations: tuple[int, ...] = (1, 2, 4) * 8
    gate: "Gate" = "highway"
    steps: int = 3000
    batch_size: int = 128
    peak_rate: float = 1.5e-3
    dropout: float = 0.1
    teacher_share: float = 0.5  # of a target that comes from the adapter's linear head, and not from the label
    seed: int = 0


@dataclass(frozen=True)
class QuantizationRecipe:
    steps: int = 200
    batch_size: int = 128
    peak_rate: float = 3e-5
    seed: int = 0
