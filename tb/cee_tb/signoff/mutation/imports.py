"""Finds the Python files that a bench depends on, without running it."""

import ast
from collections.abc import Iterable
from pathlib import Path


def imported(files: Iterable[Path], roots: list[Path]) -> list[Path]:
    """These Python files, and all below `roots` that they import, however indirectly."""
    found = list(files)
    for file in found:
        for name in _imports(file):
            stems = [root.joinpath(*name.split(".")) for root in roots]
            paths = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
            found += [path for path in dict.fromkeys(paths) if path.exists() and path not in found]
    return found


def _imports(file: Path) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
