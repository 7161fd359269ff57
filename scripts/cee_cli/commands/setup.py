"""`cee setup`: puts conda-forge's EDA tools in the user's cache. It needs no root and no conda."""

import asyncio
import json
import sys
from argparse import Namespace

from filelock import FileLock

from cee_model.errors import InputError
from cee_tb.toolchain import tools

# Verilator's package brings the C++ compiler. These speed up its builds and compress its waves.
_HELPERS = ["ccache", "zlib", "lz4-c"]
_PACKAGES = [tool.package for tool in tools.TOOLS.values()] + _HELPERS


def run(args: Namespace) -> bool:
    tools.cache_dir().mkdir(parents=True, exist_ok=True)
    receipt = tools.prefix() / "installed.json"
    with FileLock(tools.cache_dir() / "tools.lock"):
        if not receipt.exists() or json.loads(receipt.read_text()) != _PACKAGES:
            print(f"Installing the EDA tools into {tools.prefix()} (about 350 MB)", file=sys.stderr)
            asyncio.run(_install())
            receipt.write_text(json.dumps(_PACKAGES))
    versions = {name: tools.require(name) for name in tools.TOOLS}
    lines = [f"{name} {version}  {tools.locate(name)}" for name, version in versions.items()]
    print(json.dumps(versions) if args.json else "\n".join(lines))
    return True


async def _install() -> None:
    import rattler
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    gateway, machine = rattler.Gateway(), rattler.VirtualPackage.detect()

    async def solve(packages: list[str]) -> list[rattler.RepoDataRecord]:
        return await rattler.solve(["conda-forge"], packages, gateway, virtual_packages=machine)

    try:
        offered = []
        for package in _PACKAGES:
            try:
                await solve([package])
                offered.append(package)
            except SolverError:
                print(f"conda-forge has no {package} for this platform; looking on PATH", file=sys.stderr)
        await rattler.install(await solve(offered), tools.prefix(), show_progress=sys.stderr.isatty())
    except (GatewayError, InstallerError, SolverError) as error:
        raise InputError(f"cannot install from conda-forge: {error}") from error
