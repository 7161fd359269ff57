import subprocess
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_text_reaches_the_command_as_it_was_typed(tmp_path):
    text = "-他说\"涨了$5\" 'ok' $(shell touch made) `touch made`; #100% \\n"
    echo = tmp_path / "cee"
    echo.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    echo.chmod(0o755)
    command = ["make", "-s", "-f", ROOT / "Makefile", "-o", "setup", "sim", f"CEE={echo}", f"TEXT={text}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert f"--text={text}" in done.stdout.splitlines()
    assert not (tmp_path / "made").exists()


def test_the_cpu_build_of_pytorch_is_installed_first_and_only_if_asked():
    def installs(*settings):
        command = ["make", "--dry-run", "--always-make", ".venv/installed", *settings]
        return [line for line in subprocess.check_output(command, cwd=ROOT, text=True).splitlines() if "pip" in line]

    torch, rest = installs("TORCH=cpu")
    assert torch.endswith(f"https://download.pytorch.org/whl/cpu torch=={version('torch').partition('+')[0]}")
    assert installs("TORCH=") == [rest]
