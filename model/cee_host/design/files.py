"""Where the RTL is, which file declares each module, and which files a module needs.

Files are read with slang's lexer and not preprocessed, so that every branch of an `ifdef counts, whatever a tool
defines, and so that a file with a mistake in it still reaches the compiler that can explain it.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pyslang
from pyslang.parsing import Lexer, Token, TokenKind

from cee_model.errors import InputError
from cee_model.support.files import files_under

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the RTL inside this package; a checkout keeps it at the top.
RTL = _PACKAGE / "rtl" if (_PACKAGE / "rtl").is_dir() else _PACKAGE.parents[1] / "rtl"

_SUFFIXES = (".v", ".sv", ".vh", ".svh")
_LIFETIMES = (TokenKind.AutomaticKeyword, TokenKind.StaticKeyword)  # may stand between `module` and its name


class _Outline(NamedTuple):
    modules: set[str]
    packages: set[str]
    uses: set[str]  # names that stand where a module, a package or a header would


def modules(root: Path) -> dict[str, Path]:
    """The file of every module and package below `root`. A file that declares none goes by its own name."""
    found: dict[str, Path] = {}
    for path in files_under(root):
        if path.suffix in _SUFFIXES and path.is_file():
            outline = _outline(path.read_bytes())
            for name in [path.name] if is_header(path) else sorted(outline.modules | outline.packages) or [path.stem]:
                if found.setdefault(name, path) != path:
                    raise InputError(f"{name} is in both {found[name]} and {path}; move one of them out of {root}")
    return found


def is_header(path: Path) -> bool:
    return path.suffix.endswith("h")


def is_module(path: Path) -> bool:
    return bool(_outline(path.read_bytes()).modules)


def sources(top: str, rtl: Path = RTL, harnesses: Path | None = None) -> list[Path]:
    """The files that `top` needs, packages first. What `rtl` lacks may come from `harnesses`."""
    known = (modules(harnesses) if harnesses else {}) | modules(rtl)
    if top not in known:
        raise InputError(f"{rtl} has no {top}.sv")
    needed = [known[top]]
    for path in needed:
        needed += {known[name] for name in _outline(path.read_bytes()).uses if name in known} - {*needed}
    return sorted(needed, key=lambda path: (not _outline(path.read_bytes()).packages, path.name))


@lru_cache(256)
def _outline(content: bytes) -> _Outline:
    outline = _Outline(set(), set(), set())
    tokens = [(token.kind, token.valueText) for token in _tokens(content) if token.kind not in _LIFETIMES]
    for (before, word), (kind, name), (after, _) in zip(tokens, tokens[1:], tokens[2:] + tokens[:1], strict=False):
        if before == TokenKind.ModuleKeyword:
            outline.modules.add(name)
        elif before == TokenKind.PackageKeyword:
            outline.packages.add(name)
        elif word == "`include":
            outline.uses.add(Path(name).name)
        elif before == TokenKind.Identifier and (
            kind in (TokenKind.DoubleColon, TokenKind.Hash)
            or (kind == TokenKind.Identifier and after in (TokenKind.OpenParenthesis, TokenKind.OpenBracket))
        ):
            outline.uses.add(word)
    return outline


def _tokens(content: bytes) -> Iterator[Token]:
    """Each token is valid only until the last has been read."""
    manager, memory, complaints = pyslang.SourceManager(), pyslang.BumpAllocator(), pyslang.Diagnostics()
    lexer = Lexer(manager.assignText(content.decode("utf-8-sig", "replace")), memory, complaints, manager)
    while (token := lexer.lex()).kind != TokenKind.EndOfFile:
        yield token
