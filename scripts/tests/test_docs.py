import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_register_page_follows_the_map():
    fresh = subprocess.check_output([sys.executable, ROOT / "scripts/register_table.py"], text=True)
    assert (ROOT / "docs/registers.md").read_text() == fresh, "run scripts/register_table.py > docs/registers.md"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
