"""Each engine needs only its own folder of rtl/ and the common one."""

import shutil

import pytest

from cee_host import design
from cee_tb.toolchain.build import Build


@pytest.mark.parametrize(("top", "other"), [("cnn_engine", "dgcnn"), ("accelerator", "cnn")])
def test_an_engine_builds_without_the_other(top, other, tmp_path):
    rtl = shutil.copytree(design.RTL, tmp_path / "rtl", ignore=shutil.ignore_patterns(other))
    assert not (rtl / other).exists()
    assert Build("icarus", top, rtl=rtl).product().exists()
