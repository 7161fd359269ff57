"""The benches that `cee bench` times must do the work that they are named for."""

import pytest

from cee_cli.benchmarks import checking
from cee_host import design
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.job import send
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build


@pytest.mark.parametrize("bench", ["every_layer", "ordinary"])
def test_a_timed_bench_finds_a_wrong_logit(live_job, edited_rtl, tmp_path, bench):
    model, folder, tokens = live_job(count=3, length=8, dilations=(1, 2))
    job = DgcnnJob(model=folder, input=tokens, lanes=4, rtl=edited_rtl("classifier", ".biases, ", ".biases(~biases), "))
    top = "pipeline" if bench == "ordinary" else "pipeline_harness"
    build = Build("icarus", top, design.parameters(model.config, 4), job.rtl)
    send(job, tmp_path)
    with pytest.raises(runner.SimulationError, match=r"wrong logits|first is in the classifier"):
        runner.run(build, checking.BENCH, tmp_path, only=bench)


@pytest.mark.signoff
def test_every_set_up_runs(live_job, monkeypatch):
    monkeypatch.setattr(checking, "ROUNDS", 1)
    _, folder, tokens = live_job(count=20, length=8, dilations=(1, 2))
    assert min(checking.rates(DgcnnJob(model=folder, input=tokens, lanes=4)).values()) > 0
