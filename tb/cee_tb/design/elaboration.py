"""Answers questions about the RTL by elaborating it with slang."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyslang
from pyslang import ast, syntax

from cee_tb.design.files import RTL, is_header, sources

Parameters = Mapping[str, int | str]


def instances(top: str, parameters: Parameters, rtl: Path = RTL) -> Iterator[tuple[str, Parameters]]:
    """The module and the parameters of `top` and of every instance below it."""
    options = ast.CompilationOptions()
    options.topModules = {top}
    options.paramOverrides = [f"{name}={value}" for name, value in parameters.items()]
    compilation = ast.Compilation(pyslang.Bag([options]))
    for path in sources(top, rtl):
        if not is_header(path):
            compilation.addSyntaxTree(syntax.SyntaxTree.fromFile(str(path)))
    yield from _instances(compilation.getRoot())


def _instances(scope: Any) -> Iterator[tuple[str, Parameters]]:
    for member in scope:
        if isinstance(member, ast.InstanceSymbol):
            yield member.definition.name, {p.name: _literal(p) for p in member.body.parameters if not p.isLocalParam}
            yield from _instances(member.body)
        elif isinstance(member, ast.GenerateBlockArraySymbol) or (
            isinstance(member, ast.GenerateBlockSymbol) and not member.isUninstantiated
        ):
            yield from _instances(member)


def _literal(parameter: Any) -> int | str:
    """An `int` as a number, and a vector as Verilog writes it."""
    value, bits = int(parameter.value.value), parameter.type.bitWidth
    return value if parameter.type.isSigned else f"{bits}'h{value:0{-(-bits // 4)}x}"
