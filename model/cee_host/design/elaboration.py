"""Answers questions about the RTL by elaborating it with slang."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyslang
from pyslang import ast, syntax

from cee_host.design.files import RTL, is_header, sources
from cee_model.errors import InputError

Parameters = Mapping[str, int | str]


class Port(NamedTuple):
    direction: str  # "input" or "output"
    range: str  # as in "[ADDR_WIDTH-1:0]"; empty for one bit
    name: str


class Package(NamedTuple):
    constants: dict[str, int]
    structs: dict[str, dict[str, int]]  # each field's bits, the top field first


def instances(top: str, parameters: Parameters, rtl: Path = RTL) -> list[tuple[str, Parameters]]:
    """The module and the parameters of `top` and of every instance below it."""
    options = ast.CompilationOptions()
    options.paramOverrides = [f"{name}={value}" for name, value in parameters.items()]
    with _compiled(top, rtl, options) as compilation:
        return list(_instances(compilation.getRoot()))


def ports(module: str, rtl: Path = RTL) -> list[Port]:
    with _compiled(module, rtl) as compilation:
        [instance] = compilation.getRoot().topInstances
        return [
            Port(
                "input" if port.direction == ast.ArgumentDirection.In else "output",
                "".join("".join(map(str, port.internalSymbol.declaredType.typeSyntax.dimensions)).split()),
                port.name,
            )
            for port in instance.body.portList
        ]


def package(name: str, rtl: Path = RTL) -> Package:
    found = Package({}, {})
    with _compiled(name, rtl) as compilation:
        for member in compilation.getPackage(name) or ():
            if member.kind == ast.SymbolKind.Parameter and member.type.isIntegral:
                found.constants[member.name] = int(member.value.value)
            elif member.kind == ast.SymbolKind.TypeAlias and member.isStruct:
                found.structs[member.name] = {field.name: field.type.bitWidth for field in member.canonicalType}
    return found


def declared_names(body: str) -> set[str]:
    """The signals that this piece of a module declares."""
    compilation, manager = ast.Compilation(), pyslang.SourceManager()
    compilation.addSyntaxTree(syntax.SyntaxTree.fromText(f"module piece;\n{body}\nendmodule", manager))
    members = compilation.getRoot().topInstances[0].body
    return {member.name for member in members if isinstance(member, ast.NetSymbol | ast.VariableSymbol)}


@contextmanager
def _compiled(top: str, rtl: Path, *options: ast.CompilationOptions) -> Iterator[Any]:
    """Symbols point into the source manager's memory, so they must not be used after the block."""
    paths = sources(top, rtl)
    manager = pyslang.SourceManager()  # the default one would remember a file that has since been edited
    for folder in {rtl, *(path.parent for path in paths)}:
        manager.addUserDirectories(str(folder))
    compilation = ast.Compilation(pyslang.Bag(list(options)))
    compilation.addSyntaxTree(syntax.SyntaxTree.fromFiles([str(p) for p in paths if not is_header(p)], manager))
    if errors := [said for said in compilation.getAllDiagnostics() if said.isError()]:
        raise InputError(f"{top} does not build:\n{pyslang.DiagnosticEngine.reportAll(manager, errors[:3]).strip()}")
    yield compilation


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
