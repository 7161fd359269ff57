"""`cee report`: turns what `make coverage` or `make signoff` gathered into build/report/."""

import json
from argparse import Namespace
from pathlib import Path

from cee_model.errors import InputError
from cee_tb.signoff.report import page
from cee_tb.signoff.report.summary import THRESHOLDS, Evidence

REGRESSION, SIGNOFF, REPORT = Path("build/coverage"), Path("build/signoff"), Path("build/report")


def run(args: Namespace) -> bool:
    if not (REGRESSION / "junit.xml").exists():
        raise InputError(f"there are no results in {REGRESSION}; run `make coverage` in a checkout")
    evidence = Evidence(Path(), REGRESSION, SIGNOFF if args.signoff else None)
    page.write(evidence, REPORT)
    summary = evidence.summary()
    if args.json:
        print(json.dumps(summary))
    else:
        figures = [f"{name} {summary[name]}%" for name in (*THRESHOLDS, "waived", "mutation") if name in summary]
        print(*evidence.problems, ", ".join(figures), sep="\n")
        print("FAIL" if evidence.problems else "PASS", REPORT / "index.html")
    return not evidence.problems
