import subprocess
import sys

import pytest

from cee_tb.toolchain import cache, process, tools

JOB = """
import sys
from cee_tb.toolchain import cache
cache.MAX_BYTES = 3500
for name in sys.argv[1]:
    cache.cached(name, (), {"result": bytes(1000)}, lambda folder: folder)
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.setenv("CEE_CACHE", str(tmp_path))
    return lambda: "".join(sorted(path.name[0] for path in (tmp_path / "results").glob("[!.]*")))


def start(names):
    """A process that has used these results, of which three fit the cache, and runs on until its block ends."""
    job = subprocess.Popen([sys.executable, "-c", JOB, names], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert job.stdout.readline()
    return job


def use(names):
    for name in names:
        start(name).communicate()


@pytest.mark.parametrize("kept", ["", "program"], ids=["folder", "file"])
@pytest.mark.parametrize(
    "damage",
    [lambda p: p.write_bytes(b"wh"), lambda p: p.write_bytes(b"wh0le"), lambda p: p.unlink(), lambda p: p.chmod(0o644)],
    ids=["truncated", "changed", "deleted", "not executable"],
)
def test_a_damaged_result_is_made_again(kept, damage):
    made = []

    def make(folder):
        made.append(folder)
        (folder / "program").chmod(0o755)
        return folder / kept

    def program():
        result = cache.cached("builds", (), {"program": b"whole"}, make)
        return result if kept else result / "program"

    assert (program(), len(made)) == (program(), 1)
    damage(program())
    assert (program().read_bytes(), len(made)) == (b"whole", 2)


def test_the_least_recently_used_go(results):
    use("abcad")
    assert results() == "acd"


def test_what_a_running_job_uses_stays(results):
    use("a")
    with start("b") as job:
        use("cde")
        assert results() == "bcde"
        job.kill()
    use("f")
    assert results() == "def"


def test_the_compilers_cache_is_bounded(monkeypatch):
    monkeypatch.undo()  # the installed tools are in the usual cache
    if not tools.locate("ccache"):
        pytest.skip("ccache is not installed")
    assert process.capture(["ccache", "--get-config", "max_size"], tools.environment(), 60) == (None, "1.0 GB\n")
