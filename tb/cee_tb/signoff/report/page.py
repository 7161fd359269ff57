"""Writes the report: one static page, and the files that other tools read."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from jinja2 import Environment, PackageLoader, StrictUndefined

from cee_tb.signoff.report import code, lcov
from cee_tb.signoff.report.summary import THRESHOLDS, Evidence


@dataclass
class Annotation:
    """What one source line's points came to."""

    points: int = 0
    waived: int = 0
    missed: list[str] = field(default_factory=list)


def write(evidence: Evidence, folder: Path) -> None:
    notes: dict[tuple[str, int], Annotation] = defaultdict(Annotation)
    for point, count in sorted(evidence.hits.items()):
        note = notes[point.file, point.line]
        note.points += 1
        note.waived += point in evidence.waived
        if not count and point not in evidence.waived:
            note.missed.append(f"{point.kind} {point.what}")
    pages = Environment(loader=PackageLoader("cee_tb.signoff", "report"), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("page.html").render(e=evidence, notes=dict(notes), kinds=code.KINDS, goals=THRESHOLDS)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "index.html").write_text(page, "utf-8")
    (folder / "lcov.info").write_text(lcov.tracefile(evidence.hits))
    (folder / "summary.json").write_text(json.dumps(evidence.summary(), indent=2) + "\n")
    ElementTree.ElementTree(evidence.junit).write(folder / "junit.xml", "utf-8", xml_declaration=True)
