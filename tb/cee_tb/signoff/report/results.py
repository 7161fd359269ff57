"""Test results, from pytest's JUnit files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

Status = Literal["passed", "failed", "skipped", "deferred"]  # a deferred test is left to `make signoff`


@dataclass(frozen=True)
class Result:
    file: str
    name: str  # with its parameters in brackets
    status: Status
    seconds: float
    scenarios: tuple[str, ...]  # the cocotb tests that passed inside it
    message: str

    def answers_to(self, reference: str) -> bool:
        """A reference is a file, or `file::name` with the name of a pytest or a cocotb test."""
        file, _, name = reference.partition("::")
        return file == self.file and name in ("", self.name.partition("[")[0], *self.scenarios)


def merged(junit_files: Iterable[Path]) -> ElementTree.Element:
    """The files' tests as one suite."""
    cases = [case for path in junit_files for case in ElementTree.parse(path).iter("testcase")]
    states = [_status(case) for case in cases]
    counts = {"tests": len(states), "failures": states.count("failed"), "skipped": states.count("skipped")}
    suites = ElementTree.Element("testsuites")
    attributes = {name: str(count) for name, count in counts.items()}
    ElementTree.SubElement(suites, "testsuite", attributes, name="cee-dgcnn").extend(cases)
    return suites


def read(suites: ElementTree.Element) -> list[Result]:
    return [
        Result(
            file=case.get("file", ""),
            name=case.get("name", ""),
            status=_status(case),
            seconds=float(case.get("time", 0)),
            scenarios=tuple(p.attrib["value"].partition("/")[0] for p in case.iterfind(".//*[@name='scenario']")),
            message="".join(fault.get("message", "") for fault in case if fault.tag in ("failure", "error")),
        )
        for case in suites.iter("testcase")
    ]


def deferred(node_ids: Iterable[str], ran: Iterable[Result]) -> list[Result]:
    """Those of the tests that `make test` deselected which have still not run."""
    done = {(result.file, result.name) for result in ran}
    places = [node.partition("::")[::2] for node in node_ids]
    return [Result(file, name, "deferred", 0, (), "") for file, name in places if (file, name) not in done]


def _status(case: ElementTree.Element) -> Status:
    tags = {child.tag for child in case}
    return "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
