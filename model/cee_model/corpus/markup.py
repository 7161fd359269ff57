"""XML elements that know their place in the file, which ElementTree's own parser does not tell."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from cee_model.errors import InputError
from cee_model.support.lines import read_text

MAX_DEPTH = 100  # of elements inside elements; real corpora reach about ten
_PLACE = "file and line"  # no real attribute's name holds a space


def read_xml(path: Path, encoding: str) -> Element:
    text = read_text(path, encoding)
    body = text.lstrip()  # XML allows nothing before its declaration
    skipped = text[: len(text) - len(body)].count("\n")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        element = builder.start(tag, attributes | {_PLACE: f"{path}:{parser.CurrentLineNumber + skipped}"})
        if (depth := depth + 1) > MAX_DEPTH:
            raise InputError(f"{place(element)}: the elements are nested more than {MAX_DEPTH} deep")

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise InputError(f"{path}:{error.lineno + skipped}: broken XML: {expat.ErrorString(error.code)}") from error
    return builder.close()


def place(element: Element) -> str:
    return element.attrib[_PLACE]


def attribute(element: Element, name: str) -> str:
    if not element.get(name):
        raise InputError(f"{place(element)}: <{element.tag}> has no {name}")
    return element.attrib[name]
