import re
import sys
from itertools import count

import pytest
import tqdm

from cee_model.support.progress import Progress, progress


@pytest.fixture(autouse=True)
def slow_work(monkeypatch):
    """Three seconds pass at each look at the clock."""
    monkeypatch.setattr(tqdm.std, "time", count(0, 3).__next__)


def test_a_log_gets_plain_lines(capsys):
    with Progress("training", 9, done=4) as outer:
        assert list(progress("abcd", "encoding")) == list("abcd")
        outer.tick(5, "loss 0.25")
    *inner, last, rest = capsys.readouterr().err.split("\n")
    assert inner
    assert all(re.fullmatch(r"encoding: \d of 4 in [\d:]+, [\d:]+ to go", line) for line in inner)
    assert re.fullmatch(r"training: 5 of 9 in [\d:]+, [\d:]+ to go, loss 0\.25", last)
    assert not rest


def test_a_terminal_gets_one_line_redrawn(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    list(progress("abcd", "encoding"))
    said = capsys.readouterr().err
    assert said.count("\rencoding: ") == 4
    assert "\n" not in said


def test_no_title_is_silent(capsys):
    assert list(progress("abcd", None)) == list("abcd")
    assert not capsys.readouterr().err
