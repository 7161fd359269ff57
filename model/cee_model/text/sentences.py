"""Cut a text into sentences, in the plain form that the encoder reads."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

FULL_STOPS = "。!?"
_ALIKE = str.maketrans("“”‘’\r\x85\u2028\u2029", "\"\"''\n\n\n\n")
# A half-width point ends a sentence too, unless it follows a digit or a Latin letter, as in 3.5 and Ltd.
_POINT = re.compile(r"(?<![0-9a-z])\.")
# What stands between sentences belongs to neither, so a sentence reads the same wherever it stands.
_SENTENCE = re.compile(rf"""[^{FULL_STOPS}\s"')\]」』】》〕〉](?:[^{FULL_STOPS}\n]*[{FULL_STOPS}]|[^\n]*\S)?""")


class PlainSentence(NamedTuple):
    text: str
    offsets: list[int]  # of each character, in the user's text


def split_sentences(text: str) -> list[PlainSentence]:
    forms = [_plain(character) for character in text]
    offsets = [offset for offset, form in enumerate(forms) if form]
    plain = _POINT.sub("。", "".join(forms))
    return [PlainSentence(found[0], offsets[found.start() : found.end()]) for found in _SENTENCE.finditer(plain)]


@cache
def _plain(character: str) -> str:
    """The half-width, lower-case form. A character that takes no room, such as a zero-width space, has none."""
    if unicodedata.category(character) in ("Cf", "Mn"):
        return ""
    form = unicodedata.normalize("NFKC", character).translate(_ALIKE).lower()
    return form if len(form) == 1 else character
