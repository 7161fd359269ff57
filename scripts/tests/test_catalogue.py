import re
from pathlib import Path

from cee_host import design

ROOT = Path(__file__).resolve().parents[2]


def test_the_catalogue_links_every_module_beside_its_bench():
    (page,) = ROOT.glob("docs/**/modules.md")
    lines = [
        {(page.parent / target).resolve() for target in re.findall(r"\]\(([^)#]+)", line)}
        for line in page.read_text().splitlines()
    ]
    for name, source in design.modules(ROOT / "rtl").items():
        wanted = {source}
        if design.is_module(source):  # a package has no bench
            wanted.add(ROOT / "tb" / source.parent.name / f"test_{name}.py")
        assert any(wanted <= links for links in lines), f"{page.name} needs a line that links {sorted(wanted)}"
        assert all(path.exists() for path in wanted), f"{name} has no bench"
