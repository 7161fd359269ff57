import io

import pytest

from cee_model.errors import InputError
from cee_model.support import lines
from cee_model.support.lines import MAX_LINE, line_batches

TEXT = "甲😀\u2028乙\n\n 丙\x0b\ufffd"


def read(data, encoding="utf-8"):
    return [line for batch in line_batches(io.BytesIO(data), "a.txt", encoding) for line in batch]


@pytest.mark.parametrize("read_bytes", [1, 5, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16-le"])
@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n")], ids=["plain", "BOM", "CRLF"])
def test_lines_do_not_depend_on_how_they_were_saved_or_arrive(text, encoding, read_bytes, monkeypatch):
    monkeypatch.setattr(lines, "READ_BYTES", read_bytes)
    assert read(text.encode(encoding), encoding) == [(1, "甲😀\u2028乙"), (2, ""), (3, " 丙\x0b\ufffd")]


@pytest.mark.parametrize(
    ("data", "encoding", "cause"),
    [
        ("ab\n收购".encode("gbk"), "utf-8", r"a\.txt:2: not utf-8 text.*--encoding gbk"),
        ("收购".encode()[:-1], "utf-8", r"a\.txt:1: not utf-8"),
        (b"abc", "utf-16", r"a\.txt: not utf-16"),
        (b"\n" + b"a" * (MAX_LINE + 1), "utf-8", r"a\.txt:2: .*longer than 100,000"),
    ],
    ids=["GBK", "cut", "no UTF-16", "too long"],
)
def test_bad_bytes_are_located(data, encoding, cause):
    with pytest.raises(InputError, match=cause):
        read(data, encoding)
