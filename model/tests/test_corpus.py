import json

import pytest

from cee_model.corpus import Sentence, read_fewfc
from cee_model.errors import InputError
from cee_model.labels import Span

TEXT = "😀甲收购\u2028乙"
TRIGGER = {"word": "收购", "span": [2, 4]}
MENTIONS = [{"word": "甲", "span": [1, 2], "role": "sub"}, TRIGGER | {"role": "trigger"}]


def record(*events):
    return json.dumps({"content": TEXT, "events": events}, ensure_ascii=False)


@pytest.mark.parametrize("layout", [{"mentions": MENTIONS}, {"trigger": TRIGGER}], ids=["FewFC", "CasEE"])
def test_both_layouts_give_sets_of_trigger_spans(tmp_path, layout):
    events = [{"type": kind, **layout} for kind in ("投资", "收购", "收购")]
    (tmp_path / "a.json").write_bytes(f"\ufeff{record(*events)}\r\n\r\n{record()}\r\n".encode())
    spans = frozenset({Span(2, 4, "投资"), Span(2, 4, "收购")})
    assert read_fewfc(tmp_path / "a.json") == [Sentence(TEXT, spans), Sentence(TEXT, frozenset())]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{record()}\n\n{{".encode(), ":3: Invalid JSON"),
        (b'{"events": []}', ":1: the key content is missing"),
        (record({"type": "收购", "trigger": TRIGGER | {"span": [1, 3]}}).encode(), r":1: .*not at \[1, 3\)"),
        (record().encode("gb18030"), ": not UTF-8"),
        (b"\n", ": no sentences"),
    ],
)
def test_a_broken_corpus_is_located(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.json{cause}"):
        read_fewfc(tmp_path / "a.json")
