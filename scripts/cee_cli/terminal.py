"""Users' text on its way to a terminal, where control characters would act and not show."""

import json
import re

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Control characters, line separators and direction overrides become the escapes that JSON uses."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def json_line(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))
