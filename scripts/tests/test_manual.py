"""The manual's commands and snippets run as written, page by page, in a copy of the checkout.

A comment above a block changes that: `<!-- signoff -->` for one that is slow or downloads something, and
`<!-- not run: why -->` for one that cannot run here. The `cee` commands of every block must at least parse.
"""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from cee_cli.options import parser
from cee_tb.toolchain import process

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "model/cee_model/shipped/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(?:<!-- (signoff|not run: .+) -->\n)?```(sh|python|console)\n((?s:.*?))^```", re.MULTILINE)


def runs():
    for page in PAGES:
        blocks, name = BLOCK.findall(page.read_text()), str(page.relative_to(ROOT))
        quick = [block for block in blocks if not block[0]]
        every = [block for block in blocks if not block[0].startswith("not run")]
        yield from [pytest.param(quick, id=name)] if quick else []
        yield from [pytest.param(every, id=f"{name}, whole", marks=pytest.mark.signoff)] if every != quick else []


@pytest.fixture
def checkout(tmp_path):
    """It also holds the corpus that the manual asks its reader to bring."""
    copy = shutil.copytree(ROOT, tmp_path / "checkout", ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    (copy / ".venv").symlink_to(sys.prefix)
    os.utime(copy / "pyproject.toml", (1, 1))  # or make might install this copy into the running environment
    event = {"type": "收购", "trigger": {"word": "收购", "span": [3, 5]}}
    records = [json.dumps({"text": f"{name}公司收购了一家工厂。", "events": [event]}) for name in "甲乙丙丁"]
    for name in ("train", "dev", "test"):
        (copy / f"{name}.json").write_text("\n".join(records))
    return copy


@pytest.mark.parametrize("blocks", list(runs()))
def test_the_page_runs_as_written(blocks, checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    env = os.environ | {"PATH": f"{checkout / '.venv/bin'}:{os.environ['PATH']}", "MAKEFLAGS": "", "MAKELEVEL": ""}
    for _, language, code in blocks:
        if language == "console":  # what is shown must be printed, with … for anything; a command may fail
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", code, re.MULTILINE):
                problem, printed = process.capture(["bash", "-c", command], env, 3600)
                assert shown or problem is None, printed
                for line in shown.splitlines():
                    assert re.search(".*".join(map(re.escape, line.split("…"))), printed), f"{line}\n\n{printed}"
        else:
            problem, printed = process.capture(
                ["bash", "-ec", code] if language == "sh" else ["python", "-c", code], env, 3600
            )
            assert problem is None, f"{code}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading_and_commands_parse(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), f"there is no {file}"
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], file
    for _, _, code in BLOCK.findall(text):
        for arguments in re.findall(r"^(?:\$ )?cee ([^|>\n]*)", code.replace("\\\n", ""), re.MULTILINE):
            parser().parse_args(shlex.split(arguments, comments=True))


def test_the_register_page_follows_the_map():
    _, fresh = process.capture([sys.executable, ROOT / "scripts/register_table.py"], os.environ, 600)
    page = "docs/integrate/registers.md"
    assert (ROOT / page).read_text() == fresh, f"run scripts/register_table.py > {page}"
