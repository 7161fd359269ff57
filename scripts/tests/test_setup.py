import pytest
import rattler
from rattler.exceptions import GatewayError, SolverError

from cee_model.errors import InputError
from cee_tb.toolchain import tools


@pytest.fixture
def registry(monkeypatch, tmp_path):
    """A stand-in for conda-forge, an empty cache, and the real tools on PATH. Lists what gets installed."""
    monkeypatch.setenv("PATH", tools.environment()["PATH"])
    monkeypatch.setenv("CEE_CACHE", str(tmp_path / "cache"))
    installs = []

    async def solve(channels, packages, *args, **options):
        if any("iverilog" in package for package in packages):
            raise SolverError("no such package")
        return packages

    async def install(records, prefix, **options):
        prefix.mkdir()
        installs.append(records)

    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    return installs


def test_path_serves_where_conda_forge_has_no_build(cee, registry):
    done = cee("setup", "--json")
    assert sorted(done.json) == ["iverilog", "verilator", "yosys"]
    assert "no iverilog" in done.err
    assert [package.split()[0] for package in registry[0]][:2] == ["verilator", "yosys"]
    assert cee("setup").status == 0
    assert len(registry) == 1


def test_an_unreachable_registry_is_named(cee, registry, monkeypatch):
    async def solve(*args, **options):
        raise GatewayError("connection refused")

    monkeypatch.setattr(rattler, "solve", solve)
    done = cee("setup")
    assert done.status == 2
    assert "conda-forge: connection refused" in done.err


def test_a_home_with_a_space_gets_a_private_cache_elsewhere(refused, tmp_path, monkeypatch):
    monkeypatch.delenv("CEE_CACHE", raising=False)
    monkeypatch.setattr(tools, "_SHARED_CACHES", tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "用户"))
    assert tools.cache_dir() == tmp_path / "用户/cee-dgcnn"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "新 用户"))
    elsewhere = tools.cache_dir()
    assert (elsewhere.parent, elsewhere.stat().st_mode & 0o777) == (tmp_path, 0o700)
    elsewhere.chmod(0o777)
    assert "not yours alone" in refused("setup")
    monkeypatch.setenv("CEE_CACHE", str(tmp_path / "新 用户"))
    assert "a space in it" in refused("setup")


@pytest.mark.parametrize(
    ("tool", "banner", "needed"),
    [
        ("verilator", "Verilator 5.042 2025-11-02 rev v5.042", "5.044"),
        ("iverilog", "Icarus Verilog version 12.0 (stable) ()", "13.0"),
    ],
)
def test_a_tool_that_is_too_old_is_named(tmp_path, monkeypatch, tool, banner, needed):
    monkeypatch.setenv("CEE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / tool).write_text(f"#!/bin/sh\necho '{banner}'\n")
    (tmp_path / tool).chmod(0o755)
    with pytest.raises(InputError, match=f"{needed} or later is needed"):
        tools.require(tool)
