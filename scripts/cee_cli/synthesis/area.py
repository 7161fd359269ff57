"""The accelerator's resources, and what follows from them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cee_cli.synthesis.resources import XCKU115, Block, Resources, by_block, total
from cee_host import design
from cee_model.config import MAX_CLASSES, Config

BUDGET = 0.75  # of each resource, which leaves room for a memory controller and for routing


def within_budget(resources: Resources) -> bool:
    return all(used <= BUDGET * limit for used, limit in zip(resources, XCKU115, strict=True))


@dataclass(frozen=True)
class Area:
    config: Config
    lanes: int
    blocks: dict[str, Block]

    @classmethod
    def of(cls, config: Config, lanes: int, rtl: Path = design.RTL) -> Self:
        return cls(config, lanes, by_block("accelerator", design.parameters(config, lanes), rtl))

    @property
    def whole(self) -> Resources:
        return total(self.blocks.values())

    @property
    def fits(self) -> bool:
        return within_budget(self.whole)

    @property
    def dsp_per_lane_layer(self) -> float:
        return self._inside("pe").dsp / (self.lanes * self.config.layers)

    @property
    def most_classes(self) -> int:
        """That fit the budget, if the classifier grows in proportion and the rest stays."""
        classes = self.config.classes
        limits = list(zip(self.whole, self._inside("classifier"), XCKU115, strict=True))

        def fit(count: int) -> bool:
            return all(used + own * (count - classes) / classes <= BUDGET * limit for used, own, limit in limits)

        return max(filter(fit, range(1, MAX_CLASSES + 1)), default=0)

    def _inside(self, module: str) -> Resources:
        return total(block for name, block in self.blocks.items() if module in (name, *block.inside))
