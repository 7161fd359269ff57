"""Cover points, kept in cocotb-coverage's database."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from cocotb_coverage.coverage import CoverCross, CoverPoint, coverage_db

_NAMES: list[str] = []


def point(
    name: str, impossible: Sequence[tuple[Hashable, ...]] = (), **axes: Iterable[Hashable]
) -> Callable[..., None]:
    """Declare a bin for each combination of the axes' values, and return the function that samples one.

    `impossible` lists combinations that cannot exist; None in one stands for any value.
    """

    def sample(seen: tuple[Hashable, ...]) -> None:
        pass

    items = [f"{name}.{axis}" for axis in axes]
    axis_points = [
        CoverPoint(item, xf=lambda seen, at=at: seen[at], bins=list(values))
        for at, (item, values) in enumerate(zip(items, axes.values(), strict=True))
    ]
    for decorate in [CoverCross(f"{name}.cross", items, list(impossible)), *axis_points]:
        sample = decorate(sample)
    _NAMES.append(name)
    return lambda *seen: sample(seen)


def hits() -> dict[str, dict[str, int]]:
    """How often each bin of each point has been seen in this process."""
    return {
        name: {", ".join(map(str, key)): count for key, count in coverage_db[f"{name}.cross"].detailed_coverage.items()}
        for name in _NAMES
    }
