"""The report fails for each reason that it should, on a small made-up run."""

import json

import pytest

from cee_tb.kit import cover
from cee_tb.signoff.report import page
from cee_tb.signoff.report.summary import Evidence

KINDS = ("line", "branch", "expr", "toggle")
WAIVER = '[[waiver]]\nfile = "a.sv"\nkind = "{}"\nsource = "{}"\nreason = "No input reaches it."\n'


class Run:
    """A checkout with one file of 100 lines, each with a point of every kind, and one test that hits them all."""

    def __init__(self, root):
        self.root, self.waivers, self.bins = (
            root,
            "",
            {name: dict.fromkeys(bins, 1) for name, bins in cover.hits().items()},
        )
        self.hits = {(kind, line): 1 for kind in KINDS for line in range(1, 101)}
        self.case = '<properties><property name="scenario" value="works/stall=0"/></properties>'
        self.points, self.deferred, self.more_plan = list(self.bins), [], ""
        for folder in ("rtl", "tb", "data", "signoff"):
            (root / folder).mkdir()
        (root / "rtl/a.sv").write_text("".join(f"wire <b>w{line};\n" for line in range(1, 101)))

    def save(self, name, hits, width):
        toggle, term = f"g[{width}].w[0]:0->1", f"(w == {width}'h1)"
        rows = [
            f"C '\x01f\x02rtl/a.sv\x01l\x02{line}\x01n\x021\x01t\x02{kind}\x01page\x02v_{kind}/a__W{width}"
            f"\x01o\x02{toggle if kind == 'toggle' else term}\x01h\x02top' {count}\n"
            for (kind, line), count in hits.items()
        ]
        (self.root / f"data/{name}.dat").write_text("".join(rows))

    def evidence(self, signoff=False):
        self.save("first", self.hits, 8)
        plan = f'[[feature]]\nname = "F"\nclaim = "C"\ntests = ["t.py::works"]\npoints = {self.points}'
        case = f'<testsuite><testcase file="t.py" name="test_a[x]">{self.case}</testcase></testsuite>'
        for name, text in {
            "tb/testplan.toml": plan + self.more_plan,
            "data/deferred.json": json.dumps(self.deferred),
            "tb/waivers.toml": self.waivers,
            "data/junit.xml": case,
            "data/first.bins": json.dumps(self.bins),
            "data/python.json": json.dumps({"totals": {"percent_covered": 90}, "files": {}}),
        }.items():
            (self.root / name).write_text(text)
        return Evidence(self.root, self.root / "data", self.root / "signoff" if signoff else None)

    def sign_off(self, cases="", sampled=1010, killed=1000):
        block = {"name": "a", "folder": "common", "sampled": sampled, "killed": killed, "equivalent": 10}
        blocks = [block | {"survivors": []}, block | {"folder": "cnn", "killed": 0, "survivors": []}]
        (self.root / "signoff/mutation.json").write_text(json.dumps({"seed": 1, "blocks": blocks}))
        (self.root / "signoff/junit.xml").write_text(f"<testsuite>{cases}</testsuite>")
        return self.problems(signoff=True)

    def problems(self, **options):
        return "\n".join(self.evidence(**options).problems)


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path)


def test_a_clean_run_passes_and_is_written(run, tmp_path):
    page.write(run.evidence(), tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["passed"] and summary["waived"] == 0
    assert [summary[kind] for kind in ("line", "branch", "expression", "toggle", "functional")] == [100] * 5
    assert "wire &lt;b&gt;w7;" in (tmp_path / "out/index.html").read_text()
    assert "LF:100\nLH:100\nBRF:100\nBRH:100" in (tmp_path / "out/lcov.info").read_text()
    assert 'tests="1"' in (tmp_path / "out/junit.xml").read_text()


@pytest.mark.parametrize(("kind", "allowed"), [("line", 0), ("branch", 0), ("expr", 2), ("toggle", 2)])
def test_each_threshold(run, kind, allowed):
    run.hits |= {(kind, line + 1): 0 for line in range(allowed)}
    assert not run.problems()
    run.hits[kind, 50] = 0
    assert f"coverage is {99 - allowed}.0%" in run.problems()


def test_a_point_that_one_test_alone_hits_is_lost_with_it(run):
    run.hits |= {(kind, line): 0 for kind in KINDS for line in range(1, 5)}
    run.save("second", {place: 1 for place, count in run.hits.items() if not count}, width=16)
    assert not run.problems()
    (run.root / "data/second.dat").unlink()
    assert "line coverage is 96.0%" in run.problems()


def test_waivers_count_until_they_are_stale_or_too_many(run):
    run.waivers, run.hits["line", 7] = WAIVER.format("line", "w7;"), 0
    summary = run.evidence().summary()
    assert (summary["passed"], summary["line"], summary["raw"]["line"], summary["waived"]) == (True, 100, 99, 1)
    run.hits["line", 7] = 1
    assert "stale waiver" in run.problems()
    run.waivers = WAIVER.format("line", "no such line")
    assert "stale waiver" in run.problems()
    run.waivers = WAIVER.format("line", "w7;") + WAIVER.format("line", "w8;")
    run.hits |= {("line", 7): 0, ("line", 8): 0}
    assert "2.00% of line points are waived" in run.problems()


def test_the_plan_must_match_what_ran(run):
    run.bins["mac.rails"]["inside"] = 0
    run.points += ["no.such"]
    run.points.remove("mac.taps")
    (run.root / "rtl/b.sv").touch()
    for expected in ("mac.rails missed inside", "no.such does not exist", "mac.taps is not in", "measured rtl/b.sv"):
        assert expected in run.problems()
    ran = run.case
    for run.case, expected in [
        ("", "does not exist"),
        (ran + "<skipped/>", "did not run"),
        (ran + "<error/>", "failed"),
    ]:
        assert f"t.py::works {expected}" in run.problems()


@pytest.mark.parametrize(("sampled", "killed", "passes"), [(1010, 990, True), (1010, 989, False), (999, 989, False)])
def test_the_mutation_score(run, sampled, killed, passes):
    assert (run.sign_off(sampled=sampled, killed=killed) == "") == passes


def test_a_deselected_test_is_due_at_the_sign_off(run):
    run.deferred = ["t.py::test_a[wide]", "u.py::test_long"]
    run.more_plan = '\n[[feature]]\nname = "G"\nclaim = "C"\ntests = ["u.py::test_long"]'
    assert run.problems() == "test plan, G: u.py::test_long did not run"
    run.more_plan += "\nsignoff = true"
    assert not run.problems()
    long, wide = '<testcase file="u.py" name="test_long"/>', '<testcase file="t.py" name="test_a[wide]"/>'
    assert run.sign_off(long) == "1 sign-off test(s) did not run; the first is t.py::test_a[wide]"
    assert not run.sign_off(long + wide)
    run.deferred.pop()
    assert "u.py::test_long does not exist" in run.problems()
