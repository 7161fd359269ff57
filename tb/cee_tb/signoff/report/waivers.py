"""Points that no input can reach, each with its reason."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field

from cee_tb.signoff.report.code import Kind, Point


class Waiver(BaseModel, frozen=True, extra="forbid"):
    file: str  # below rtl/
    kind: Kind
    source: str = ""  # text on the point's line, which outlives a line number
    point: str = ""  # a regular expression for the point's description
    reason: str = Field(min_length=10)

    def covers(self, point: Point, source_line: str) -> bool:
        placed = (point.file, point.kind) == (self.file, self.kind) and self.source in source_line
        return placed and re.search(self.point, point.what) is not None


def load(path: Path) -> list[Waiver]:
    return [Waiver(**entry) for entry in tomllib.loads(path.read_text("utf-8-sig")).get("waiver", [])]


def match(waivers: list[Waiver], points: Iterable[Point], sources: dict[str, list[str]]) -> dict[Waiver, list[Point]]:
    matched: dict[Waiver, list[Point]] = {waiver: [] for waiver in waivers}
    files = {waiver.file for waiver in waivers}
    for point in (point for point in points if point.file in files):
        for waiver in waivers:
            if waiver.covers(point, sources[point.file][point.line - 1]):
                matched[waiver].append(point)
    return matched
