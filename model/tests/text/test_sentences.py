import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cee_model.text.sentences import split_sentences

BODIES, ENDINGS = st.text('甲a1.，“”（）" \u200b。', max_size=6), st.sampled_from(["。", "！”", "? ", "乙."])


def plain(text):
    return [sentence.text for sentence in split_sentences(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("甲。乙！丙？丁", ["甲。", "乙!", "丙?", "丁"]),
        ("他说：“好。”  然后走了……", ['他说:"好。', "然后走了……"]),
        ("甲\r\n乙 \n丙 丁", ["甲", "乙", "丙 丁"]),
        ("甲\r乙\u2028〔丙。〕丁", ["甲", "乙", "〔丙。", "丁"]),
        ("涨了3.5%，见a.cn。", ["涨了3.5%,见a.cn。"]),
        ("甲收购乙.2019年完成.", ["甲收购乙。", "2019年完成。"]),
        ("。！ \u200b", []),
    ],
)
def test_a_text_is_cut_at_its_full_stops_and_line_ends(text, expected):
    assert plain(text) == expected


def test_full_width_and_half_width_read_alike():
    assert plain("甲（Ａ１％）：乙，“丙”；丁！戊？己｡") == plain('甲(a1%):乙,"丙";丁!戊?己。')


def test_offsets_are_those_of_the_users_text():
    assert split_sentences(" 甲\u200b乙。」😀\ufe0f丙") == [("甲乙。", [1, 3, 4]), ("😀丙", [6, 8])]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(BODIES, ENDINGS)))
def test_a_paragraph_is_read_as_its_lines(parts):
    lines = ["".join(part) for part in parts]
    assert plain("".join(lines)) == [sentence for line in lines for sentence in plain(line)]
