import json
import shutil
import stat
import sys
from pathlib import Path

import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles

from cee_host import design
from cee_host.dgcnn.driver import Accelerator
from cee_tb.kit.axi.transports import PythonMemoryTransport
from cee_tb.kit.bench import scenario
from cee_tb.toolchain import process, runner, tools
from cee_tb.toolchain.build import Build
from cee_tb.toolchain.settings import settings


@scenario()
async def the_known_answer_job(dut):
    """Uses only the exported files, as an integrator would."""
    folder = Path(settings()["folder"])
    job, expected = json.loads((folder / "job/job.json").read_text()), (folder / "job/expected.bin").read_bytes()
    bus = PythonMemoryTransport(dut, dut.aclk, dut.aresetn, reset_level=False)
    device, high = Accelerator(bus), 1 << 39
    dut.aresetn.value = 0
    Clock(dut.aclk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.aclk, 2)
    dut.aresetn.value = 1
    assert (await device.network()).model_dump(mode="json") == job["network"]
    await bus.write_memory(high, (folder / "weights.bin").read_bytes())
    await device.start("LOAD", weights=high)
    (await device.wait()).check()
    await bus.write_memory(0, (folder / "job/input.bin").read_bytes())
    await device.start("RUN", input=0, output=high, tokens=job["tokens"])
    assert (await device.wait()).check().saturated == job["saturated"]
    assert await bus.read_memory(high, job["tokens"] * job["result_bytes"]) == expected


@pytest.fixture
def exported(cee, vectors, tmp_path):
    done = cee("export", "an export", "--model", vectors / "input-gate", "--lanes", 8, "--json")
    assert done.json["lanes"] == 8
    return tmp_path / "an export"


def succeeds(folder, *command):
    log = folder.parent / "tool.log"
    log.unlink(missing_ok=True)
    assert process.run(command, folder, tools.environment(), log, 120) is None, log.read_text()
    return log.read_text()


def test_what_was_written_passes_its_own_job(exported, simulator, tmp_path_factory):
    build = Build(simulator, "cee_dgcnn", {"ADDR_WIDTH": 40}, exported / "rtl")
    assert runner.run(build, Path(__file__), tmp_path_factory.mktemp("run"), settings={"folder": str(exported)})


def test_other_tools_read_the_files(exported, tmp_path):
    succeeds(exported, "verilator", "--lint-only", "-Wall", "+1364-2001ext+v", "-f", "files.f", "--top", "cee_dgcnn")
    assert "cee_dgcnn" in succeeds(
        tmp_path, Path(sys.executable).with_name("fusesoc"), "--cores-root", exported, "core", "show", "cee_dgcnn"
    )
    (exported / "use.cpp").write_text(
        '#include <cstddef>\n#include "cee_dgcnn.h"\n'
        "static_assert(offsetof(cee_dgcnn_t, tokens) == 0x38);\n"
        "static_assert(offsetof(cee_dgcnn_t, control.status) == 4);\n"
    )
    compiler = tools.locate("x86_64-conda-linux-gnu-c++") or "c++"
    succeeds(exported, compiler, "-fsyntax-only", "use.cpp")


def test_nothing_is_overwritten_or_half_written(exported, refused, tmp_path):
    (exported / "files.f").write_text("edited")
    assert "not an empty folder" in refused("export", exported)
    assert (exported / "files.f").read_text() == "edited"
    assert "lane count" in refused("export", "other", "--lanes", 3)
    assert [path.name for path in tmp_path.iterdir()] == [exported.name]


def test_a_read_only_package_exports_files_that_can_be_edited(cee, vectors, tmp_path, monkeypatch):
    installed = shutil.copytree(design.RTL, tmp_path / "installed")
    sources = design.sources("accelerator", installed)
    for source in sources:
        source.chmod(0o444)
    monkeypatch.setattr(design, "sources", lambda top: sources)
    assert cee("export", "out", "--model", vectors / "input-gate").status == 0
    assert all(Path("out/rtl", source.name).stat().st_mode & stat.S_IWUSR for source in sources)
