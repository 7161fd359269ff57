"""`cee mutate`: plants faults in the RTL's blocks, and sees whether their benches notice."""

import os
from argparse import Namespace
from pathlib import Path

from cee_cli.report import SIGNOFF
from cee_tb.mutation.run import run_all
from cee_tb.report.summary import MUTATION_SCORE


def run(args: Namespace) -> bool:
    folder = SIGNOFF / "some-blocks" if args.blocks else SIGNOFF
    report = run_all(Path("tb").absolute(), folder, os.cpu_count() or 1, args.blocks or None)
    if args.json:
        print(report.model_dump_json())
    else:
        for block in report.blocks:
            print(f"{block.name}: {block.killed} of {block.sampled} killed, {block.equivalent} equivalent")
            for mutant in block.survivors:
                print(f"  survives: {mutant.file}:{mutant.line} {mutant.description}")
        print(f"{report.score:.2f}% of the mutants that are not equivalent were killed")
    return report.score >= MUTATION_SCORE
