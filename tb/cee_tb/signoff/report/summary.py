"""Gathers a run's evidence, and holds it to the thresholds."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cee_host import design
from cee_tb.kit import cover
from cee_tb.signoff.mutation.report import Report as Mutation
from cee_tb.signoff.report import code, plan, results, waivers

THRESHOLDS = {"line": 100, "branch": 100, "expression": 98, "toggle": 98, "functional": 100}
MOST_WAIVED = 2
MUTATION_SAMPLE = 1000


def percent(part: int, whole: int) -> float:
    """Rounded down, so that 100 means all. Nothing measured is 0."""
    return math.floor(10_000 * part / whole) / 100 if whole else 0.0


@dataclass(frozen=True)
class Tally:
    points: int
    hit: int
    waived: int = 0

    @property
    def raw(self) -> float:
        return percent(self.hit, self.points)

    @property
    def score(self) -> float:
        return percent(self.hit, self.points - self.waived)

    @property
    def waived_percent(self) -> float:
        return 100 - percent(self.points - self.waived, self.points) if self.points else 0.0


class Evidence:
    def __init__(self, checkout: Path, regression: Path, signoff: Path | None = None) -> None:
        """`regression` and `signoff` are the folders that those runs left their data in."""
        rtl, self.signoff = checkout / "rtl", signoff is not None
        self.sources = {
            str(path.relative_to(rtl)): path.read_text("utf-8").splitlines() for path in design.modules(rtl).values()
        }
        self.hits = code.merge(regression.glob("*.dat"))
        self.waivers = waivers.match(waivers.load(checkout / "tb/waivers.toml"), self.hits, self.sources)
        self.waived = {point for points in self.waivers.values() for point in points if not self.hits[point]}
        self.features = plan.load(checkout / "tb/testplan.toml")
        self.junit = results.merged(folder / "junit.xml" for folder in (regression, signoff) if folder)
        self.results = results.read(self.junit)
        self.deferred = results.deferred(json.loads((regression / "deferred.json").read_text()), self.results)
        self.python = json.loads((regression / "python.json").read_text())
        self.mutation = Mutation.model_validate_json((signoff / "mutation.json").read_text()) if signoff else None
        self.bins = {name: Counter(dict.fromkeys(bins, 0)) for name, bins in cover.hits().items()}
        for path in regression.glob("*.bins"):
            for name, bins in json.loads(path.read_text()).items():
                self.bins[name].update(bins)

    def tally(self, kind: str, file: str | None = None) -> Tally:
        points = [point for point in self.hits if point.kind == kind and file in (None, point.file)]
        return Tally(len(points), sum(self.hits[point] > 0 for point in points), len(self.waived & {*points}))

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        counts = [count for bins in self.bins.values() for count in bins.values()]
        functional = Tally(len(counts), sum(map(bool, counts)))
        return {kind: self.tally(kind) for kind in code.KINDS} | {"functional": functional}

    def feature_problems(self, feature: plan.Feature) -> list[str]:
        return feature.problems(self.results + self.deferred, self.bins, self.signoff)

    @cached_property
    def problems(self) -> list[str]:
        found = [f"{result.file}::{result.name} failed" for result in self.results if result.status == "failed"]
        if self.signoff and self.deferred:
            first = self.deferred[0]
            found.append(f"{len(self.deferred)} sign-off test(s) did not run; the first is {first.file}::{first.name}")
        for kind, tally in self.tallies.items():
            if tally.score < THRESHOLDS[kind]:
                found.append(f"{kind} coverage is {tally.score}%, below {THRESHOLDS[kind]}%")
            if tally.waived_percent >= MOST_WAIVED:
                found.append(f"{tally.waived_percent:.2f}% of {kind} points are waived; the limit is {MOST_WAIVED}%")
        measured = {point.file for point in self.hits}
        found += [
            f"no bench measured rtl/{file}" for file in self.sources if file not in measured and "_pkg" not in file
        ]
        for waiver, points in self.waivers.items():
            if not points or any(self.hits[point] for point in points):
                why = "a point that it covers was hit" if points else "it covers no point"
                found.append(f"stale waiver in {waiver.file} ({waiver.source or waiver.point}): {why}")
        for feature in self.features:
            found += [f"test plan, {feature.name}: {problem}" for problem in self.feature_problems(feature)]
        planned = {point for feature in self.features for point in feature.points}
        found += [f"cover point {name} is not in the test plan" for name in self.bins if name not in planned]
        if self.mutation and (not self.mutation.passed or self.mutation.held.sampled < MUTATION_SAMPLE):
            held = self.mutation.held
            found.append(f"{held.score:.2f}% of the {held.sampled} mutants of {held.folders} were killed")
        return found

    def summary(self) -> dict[str, Any]:
        mutants = self.mutation
        mutation = {"mutation": mutants.held.score, "mutation_folders": mutants.scores} if mutants else {}
        return {
            "passed": not self.problems,
            **{kind: tally.score for kind, tally in self.tallies.items()},
            "waived": round(max(tally.waived_percent for tally in self.tallies.values()), 2),
            **mutation,
            "python": round(self.python["totals"]["percent_covered"], 2),
            "raw": {kind: tally.raw for kind, tally in self.tallies.items()},
            "tests": Counter(result.status for result in self.results),
            "problems": self.problems,
        }
