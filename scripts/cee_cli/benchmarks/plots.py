"""The manual's figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cee_model import arithmetic


def overlap(builds: list[dict[str, Any]], path: Path) -> None:
    """When each layer works on a lone token, at the fewest and the most lanes."""
    with _panels(2, "One token through the fused layers (simulated)", path) as panels:
        for axes, build in zip(panels, (builds[0], builds[-1]), strict=True):
            for layer, (first, last) in enumerate(build["layer_spans"]):
                axes.barh(layer, last - first + 1, left=first, color="C0")
            axes.axvline(build["latency_cycles"], color="C1")
            title = f"{build['lanes']} lanes: logits out at cycle {build['latency_cycles']}"
            axes.set(title=title, xlabel="cycles from the first beat in", ylabel="layer")
            axes.set_xlim(0, 1.05 * builds[0]["latency_cycles"])
            axes.invert_yaxis()


def throughput(hardware: dict[str, Any], path: Path) -> None:
    def point(row: dict[str, Any]) -> tuple[int, float]:
        return row["dsp"], 1000 / row["cycles_per_token"]

    with _panels(1, "Throughput (simulated) against DSPs (synthesized)", path) as (axes,):
        ours = {row["lanes"]: point(row) for row in hardware["builds"]}
        axes.plot(*zip(*ours.values(), strict=True), "o-", label="here")
        axes.plot(*point(hardware["paper"]), "o", label="the paper (derived)")
        for lanes, place in ours.items():
            axes.annotate(f"{lanes} lanes", place, (-6, 6), textcoords="offset points", ha="right")
        axes.margins(0.1)
        axes.set(xlabel="DSPs", ylabel="tokens in 1,000 cycles", xlim=(0, None), ylim=(0, None))
        axes.legend()


def sigmoid_error(path: Path, data_frac: int = 10) -> None:
    values = torch.arange(-8 << data_frac, 8 << data_frac)
    x = values / 2**data_frac
    error = arithmetic.sigmoid(values, data_frac) / 2**arithmetic.SIGMOID_FRAC - x.sigmoid()
    inside, beyond = (error[part].abs().max() for part in (x.abs() <= 4, x.abs() > 4))
    with _panels(1, f"The table's error: at most {inside:.4f} within ±4, and {beyond:.4f} beyond", path) as (axes,):
        axes.plot(x, error, linewidth=0.6)
        axes.set(xlabel=f"input, with {data_frac} fraction bits", ylabel="table − exact sigmoid")


def sweep(rows: list[dict[str, Any]], title: str, path: Path) -> None:
    """The CNN engine's cycles, utilization and RAM against its DSPs, with a line for each CU_NUM."""
    with _panels(3, f"{title} (predicted)", path) as (speed, busy, ram):
        for cu in sorted({row["cu"] for row in rows}):
            own = [row for row in rows if row["cu"] == cu]
            dsps = [row["dsps"] for row in own]
            speed.plot(dsps, [row["cycles_per_image"] for row in own], "o-", label=f"CU_NUM {cu}")
            busy.plot(dsps, [100 * row["utilization"] for row in own], "o-")
            ram.plot(dsps, [row["ram_bytes"] / 1e6 for row in own], "o-")
        for axes in (speed, busy, ram):
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set_xlabel("DSPs")
        speed.set(yscale="log", ylabel="cycles an image")
        busy.set(ylim=(0, 100), ylabel="utilization (%)")
        ram.set(ylim=(0, None), ylabel="RAM (MB)")
        speed.legend()


@contextmanager
def _panels(count: int, title: str, path: Path) -> Iterator[list[Axes]]:
    figure = Figure(figsize=(3 + 3 * count, 3.6), layout="constrained")
    figure.suptitle(title, parse_math=False)
    yield list(figure.subplots(1, count, squeeze=False)[0])
    figure.savefig(path, format="png", dpi=110)
