"""The test plan: each feature, the tests that check it and the points that show it was exercised."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from cee_tb.signoff.report.results import Result


class Feature(BaseModel, frozen=True, extra="forbid"):
    name: str
    claim: str
    tests: tuple[str, ...] = Field(min_length=1)
    points: tuple[str, ...] = ()
    signoff: bool = False  # its tests run only in `make signoff`

    def problems(self, results: list[Result], bins: Mapping[str, Mapping[str, int]], signoff: bool) -> list[str]:
        found = []
        for test in self.tests:
            states = {result.status for result in results if result.answers_to(test)}
            if not states:
                found.append(f"{test} does not exist, or did not finish")
            elif "failed" in states:
                found.append(f"{test} failed")
            elif "skipped" in states or (states == {"deferred"} and (signoff or not self.signoff)):
                found.append(f"{test} did not run")
        for point in self.points:
            if point not in bins:
                found.append(f"cover point {point} does not exist")
            elif missed := [name for name, count in bins[point].items() if not count]:
                found.append(f"cover point {point} missed {'; '.join(missed[:5])}")
        return found


def load(path: Path) -> list[Feature]:
    return [Feature(**entry) for entry in tomllib.loads(path.read_text("utf-8-sig"))["feature"]]
