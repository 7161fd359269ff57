"""Verilator's code coverage, merged by source position.

`verilator_coverage` keeps each parameterization of a module apart, and its LCOV export counts toggles as
lines, so the data files are read here.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

KINDS = ("line", "branch", "expression", "toggle")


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


def lcov(hits: Counter[Point]) -> str:
    """Line and branch coverage in LCOV's format. A line counts as hit only if all its line points are."""
    records = []
    for file in sorted({point.file for point in hits}):
        own = sorted((point, count) for point, count in hits.items() if point.file == file)
        branches = [(point.line, count) for point, count in own if point.kind == "branch"]
        lines: dict[int, int] = {}
        for line, count in branches:
            lines[line] = lines.get(line, 0) + count
        for point, count in own:
            if point.kind == "line":
                lines[point.line] = min(lines.get(point.line, count), count)
        records += [f"SF:rtl/{file}", *(f"DA:{line},{count}" for line, count in sorted(lines.items()))]
        records += [f"BRDA:{line},0,{index},{count}" for index, (line, count) in enumerate(branches)]
        records += [f"LF:{len(lines)}", f"LH:{sum(count > 0 for count in lines.values())}"]
        records += [f"BRF:{len(branches)}", f"BRH:{sum(count > 0 for _, count in branches)}", "end_of_record"]
    return "\n".join(records) + "\n"
