import json
from types import SimpleNamespace

import pytest

from cee_cli.main import main


@pytest.fixture
def cee(capfd, tmp_path, monkeypatch):
    """Runs the command in an empty folder. Gives its status, what it printed, and that as JSON if asked."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(word) for word in arguments])
        out, err = capfd.readouterr()
        parsed = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(status=status, out=out, err=err, json=parsed)

    return run


@pytest.fixture
def refused(cee):
    """Runs a command that must exit 2 with one line, and returns that line."""

    def run(*arguments):
        done = cee(*arguments)
        assert (done.status, done.out) == (2, "")
        assert len(done.err.splitlines()) == 1
        return done.err

    return run
