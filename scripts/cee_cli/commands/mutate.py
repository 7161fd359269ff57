"""`cee mutate`: plants faults in the RTL's blocks, and sees whether their benches notice."""

import json
import os
from argparse import Namespace
from pathlib import Path

from cee_cli.commands.report import SIGNOFF
from cee_tb.signoff.mutation.report import TARGET, Report
from cee_tb.signoff.mutation.run import run_all


def run(args: Namespace) -> bool:
    folder = SIGNOFF / "some-blocks" if args.blocks else SIGNOFF
    report = run_all(Path("tb").absolute(), folder, os.cpu_count() or 1, args.blocks or None, args.seed)
    if args.json:
        verdict = {"passed": report.passed, "score": report.held.score, "folders": report.scores}
        print(json.dumps(verdict | report.model_dump()))
    else:
        _print(report)
    return report.passed


def _print(report: Report) -> None:
    for block in report.blocks:
        print(f"{block.name}: {block.killed} of {block.sampled} killed, {block.equivalent} equivalent")
        for mutant in block.survivors:
            print(f"  survives: {mutant.file}:{mutant.line} {mutant.description} ({mutant.reason})")
    print(f"The benches killed these shares of the mutants of seed {report.seed} that are not equivalent:")
    for name, part in report.by_folder.items():
        print(f"  rtl/{name}: {part.score:.2f}% ({part.killed} of {part.sampled - part.equivalent})")
    verdict = "PASS" if report.passed else "FAIL"
    print(f"{verdict}: the score of {report.held.folders} is {report.held.score:.2f}%, and the target is {TARGET}%.")
