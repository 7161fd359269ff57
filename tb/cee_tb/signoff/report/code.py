"""Verilator's code coverage, merged by source position.

`verilator_coverage` keeps each parameterization of a module apart, and its LCOV export counts toggles as
lines, so the data files are read here.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple, get_args

Kind = Literal["line", "branch", "expression", "toggle"]
KINDS: tuple[str, ...] = get_args(Kind)


class Point(NamedTuple):
    file: str  # below rtl/
    line: int
    column: int
    kind: str
    what: str


def merge(data_files: Iterable[Path]) -> Counter[Point]:
    """Every point that some build has, with its hits in all of them."""
    raw: Counter[str] = Counter()
    for path in data_files:
        for key, count in re.findall(r"^C '(.*)\x01h\x02.*' (\d+)$", path.read_text(), re.MULTILINE):
            raw[key] += int(count)
    hits: Counter[Point] = Counter()
    for key, count in raw.items():
        keys = dict(pair.split("\x02") for pair in key.split("\x01")[1:])
        kind = keys["t"].replace("expr", "expression")
        if keys["f"].startswith("rtl/"):
            hits[Point(keys["f"][4:], int(keys["l"]), int(keys["n"]), kind, _plain(kind, keys["o"]))] += count
    return hits


def _plain(kind: str, what: str) -> str:
    """The description without what depends on parameters: generate scopes, constants and computed indices."""
    if kind == "toggle":
        return re.sub(r"\[\d+\](?=\[)", "", what.rpartition(".")[2])  # a RAM's words count as one
    what = re.sub(r"\d+'s?h[0-9a-f]+", "K", what)
    while (shorter := re.sub(r"\[[^\[\]]*\]", "", what)) != what:
        what = shorter
    return what
