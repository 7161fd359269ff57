import json
import re

import pytest

from cee_model.corpus import Sentence, hold_out, read_corpus, sentences_of
from cee_model.errors import InputError
from cee_model.support.lines import MAX_LINE
from cee_model.text.labels import Span

TEXT = "😀 收购质押。"
EXPECTED = Sentence(TEXT, frozenset({Span(2, 4, "Deal:Buy-Out"), Span(4, 6, "Deal:Buy-Out")}))
TRIGGERS = [{"word": "收购", "span": [2, 4]}, {"word": "质押", "span": [4, 6]}]


def fewfc(*events):
    return json.dumps({"content": TEXT, "events": [{"type": "Deal:Buy-Out"} | e for e in events]}, ensure_ascii=False)


FEWFC = fewfc(
    *({"mentions": [{"word": "😀", "span": [0, 1], "role": "sub"}, t | {"role": "trigger"}]} for t in TRIGGERS * 2)
)
CASEE = fewfc(*({"trigger": trigger} for trigger in TRIGGERS))
DUEE = json.dumps(
    {
        "text": TEXT,
        "event_list": [
            {"event_type": "Deal:Buy-Out", "trigger": t["word"], "trigger_start_index": t["span"][0]} for t in TRIGGERS
        ],
    }
)
BIO = """-DOCSTART- O

😀\tO
 \tO
收 v B-Deal:Buy-Out
购 v I-Deal:Buy-Out
质\tB-Deal:Buy-Out
押\tI-Deal:Buy-Out
。 O
"""
CEC = """<?xml version="1.0" encoding="UTF-8"?>
<Body><Title>标题</Title>
  <Sentence>
    <Event>😀 <Denoter type="Deal:Buy-Out">收购</Denoter>
      <Event><Denoter type="Deal:Buy-Out">
        质押</Denoter><Denoter type="other"/>
      </Event>
    </Event>。
  </Sentence>
</Body>"""
SGM = "<DOC>\n<DOCID> X1 </DOCID>\n<TEXT>\n甲&amp;乙。丙收\n购了！丁\n</TEXT>\n</DOC>\n"
APF = """<?xml version="1.0"?>
<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">
<source_file><document><event TYPE="Business" SUBTYPE="Merge-Org"><event_mention>
<extent><charseq START="15" END="20">丙收购了</charseq></extent>
<anchor><charseq START="16" END="18">收
购</charseq></anchor>
</event_mention></event></document></source_file>"""


def rows(layout, tags="O O B I B I O"):
    """TEXT with a character a line."""
    named = [tag if tag == "O" else f"{tag}-Deal:Buy-Out" for tag in tags.split()]
    return "".join(
        layout.format(n=n + 8, c=c, tag=tag) + "\n" for n, (c, tag) in enumerate(zip(TEXT, named, strict=True))
    )


FILES = {
    "FewFC": ("a.json", FEWFC),
    "CasEE": ("a.JSON", CASEE),
    "DuEE": ("a.jsonl", DUEE),
    "text and events": ("a.json", CASEE.replace('"content"', '"text"')),
    "pretty record": ("a.json", json.dumps(json.loads(CASEE), indent=2)),
    "array": ("a.json", json.dumps([json.loads(DUEE)], indent=2)),
    "long array": ("a.json", f"[{' ' * MAX_LINE}{FEWFC}]"),
    "BIO": ("a.txt", BIO),
    "BIOES": ("a.bio", rows("{c} {tag}", "O O B E B E O")),
    "numbered": ("a.bio", rows("{n}\t{c}\t{tag}")),
    "numbered and aligned": ("a.bio", rows("{n:3}  {c}  x  {tag}")),
    "indented": ("a.bio", rows("  {c} {tag}")),
    "indented with features": ("a.bio", rows("\t{c} x O {tag}")),
    "position suffix": ("a.bio", rows("{c}{n}\t{tag}")),
    "CEC": ("a.xml", CEC),
    "long CEC": ("a.XML", re.sub(r"\n *", "", CEC).replace("标题", "标题" * MAX_LINE)),
}
SAVES = {"plain": lambda text: text, "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n")}


def write(folder, files, encoding="utf-8"):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode(encoding))
    return folder / next(iter(files))


@pytest.mark.parametrize(("save", "encoding"), [("plain", "utf-8"), ("Windows", "utf-8"), ("plain", "gb18030")])
@pytest.mark.parametrize(("name", "text"), FILES.values(), ids=FILES)
def test_every_format_gives_the_same_sentence(tmp_path, name, text, save, encoding):
    file = write(tmp_path, {name: SAVES[save](f"\n{text}\n\n")}, encoding)
    assert read_corpus(file, encoding) == [[EXPECTED]]


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
@pytest.mark.parametrize("named", ["x.1.sgm", "x.1.apf.xml", ""])
def test_ace_offsets_skip_tags_and_include_their_end(tmp_path, save, named):
    write(tmp_path, {"x.1.sgm": save(SGM), "x.1.apf.xml": save(APF), "x.1.ag.xml": "<other/>"})
    (document,) = read_corpus(tmp_path / named)
    assert [(sentence.text, sentence.spans) for sentence in document] == [
        ("甲&amp;乙。", set()),
        ("丙收购了！", {(1, 3, "Business:Merge-Org")}),
        ("丁", set()),
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.json": f"{FEWFC}\n\n{{"}, r"a\.json:3: Invalid JSON"),
        ({"a.json": '{"events": []}'}, ":1: the key content is missing"),
        ({"a.json": '{"text": "甲"}'}, ":1: the key event_list is missing"),
        ({"a.json": fewfc({})}, ":1: .*has no trigger"),
        ({"a.json": CASEE.replace("[2, 4]", "[1, 3]")}, r":1: .*not at \[1, 3\)"),
        ({"a.json": CASEE.replace("[2, 4]", "[-5, -3]")}, r":1: .*not at \[-5, -3\)"),
        ({"a.json": DUEE.replace(": 4", ": 5")}, r":1: .*not at \[5, 7\)"),
        ({"a.json": f"[{FEWFC},\n{{}}]"}, ":1: record 2: the key content is missing"),
        ({"a.json": FILES["pretty record"][1] + "\n7"}, ":26: Input should be a valid dictionary"),
        ({"a.json": "[" * 10**5 + "]" * 10**5}, ":1: the JSON is nested too deeply"),
        ({"a.json": '{"text": "\\ud800", "events": []}'}, ":1: text: .*valid string"),
        ({"a.json": json.dumps({"text": "a" * (MAX_LINE + 1), "events": []})}, "longer than 100,000"),
        ({"a.json": "\n"}, r"a\.json: no sentences"),
        ({"a.txt": "甲 O\n乙\n"}, r"a\.txt:2: expected a character"),
        ({"a.txt": "甲 X-x\n"}, ":1: expected a character"),
        ({"a.txt": "甲 收 购\tO B-x I-x\n乙 公 司\tO O O\n"}, ":1: this line holds a whole sentence"),
        ({"a.txt": "甲 O 公 O 司 O\n"}, ":1: this line holds a whole sentence"),
        ({"a.txt": "s1 甲 O\ns1 乙 O\n"}, "not in the first column"),
        ({"a.txt": "1 甲 O\n2 乙 O\n丙 O\n"}, ":3: most lines have a number"),
        ({"a.txt": "甲0 O\n乙1 O\n丙 7 O\n"}, ":3: most lines have a position"),
        ({"a.txt": "甲 S-x\n乙 E-x\n"}, ":2: this E tag"),
        ({"a.txt": "甲 B-x\n乙 E-x\n丙 M-x\n"}, ":3: this M tag"),
        ({"a.txt": "甲 B-x\n\n乙 I-x\n"}, ":3: this I tag"),
        ({"a.txt": "甲 B-x\n乙 O\n丙 I-x\n"}, ":3: this I tag"),
        ({"a.txt": "甲 B-x\n乙 I-y\n"}, ":2: this I tag"),
        ({"a.xml": "\n" + CEC.replace("</Sentence>", "")}, r"a\.xml:11: broken XML"),
        ({"a.xml": CEC.replace("type=", "kind=")}, "none of the triggers has a type"),
        ({"a.xml": CEC.replace("。", "<Sentence>。</Sentence>")}, ":8: this <Sentence> is inside another"),
        ({"a.xml": CEC.replace("。", "<a>" * 5000 + "</a>" * 5000)}, ":8: the elements are nested more than 100"),
        ({"a.xml": CEC.replace("标题", "<Denoter>标题</Denoter>")}, ":2: .*outside every <Sentence>"),
        ({"a.xml": "<html/>"}, "not a CEC document"),
        ({"a.sgm": SGM, "a.apf.xml": APF.replace('END="18"', 'END="19"')}, r"a\.apf\.xml:5: the trigger '收购'"),
        ({"a.sgm": SGM}, r"a\.apf\.xml: No such file"),
    ],
)
def test_a_broken_corpus_is_located(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_corpus(write(tmp_path, files))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"train.json": FEWFC, "test.json": FEWFC}, "name the file"),
        ({"adj/a.sgm": SGM, "fp1/A.SGM": SGM}, "one annotation pass"),
        ({"a.sgm": SGM, "a.apf.xml": APF, "b.xml": CEC}, r"mixes the formats ACE .* and CEC \(.*b\.xml"),
        ({"a.xml": CEC, "more/b.jsonl": FEWFC}, "mixes the formats CEC .* and JSON"),
        ({"a.xml": CEC, "b.bmes": BIO}, "mixes the formats CEC .* and BIO"),
        ({"a.sgm": SGM, "a.apf.xml": APF, "b.apf.xml": APF}, r"b\.sgm: No such file"),
    ],
)
def test_a_folder_that_would_mix_splits_or_lose_documents_is_refused(tmp_path, files, cause):
    write(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        read_corpus(tmp_path)


def test_bmes_and_digits_that_are_text(tmp_path):
    file = write(tmp_path, {"a.bmes": "1 m O\n2 m O\n3 m O\n4 m O\n涨 v S-x\n\n大 a B-y\n跳 v M-y\n水 n E-y"})
    assert read_corpus(file) == [[Sentence("1234涨", {(4, 5, "x")})], [Sentence("大跳水", {(0, 3, "y")})]]


def test_triggers_with_no_type_are_counted_and_left_out(tmp_path, capsys):
    write(
        tmp_path,
        {
            "a.xml": CEC.replace('<Denoter type="Deal:Buy-Out">收', "<Denoter>收"),
            "b.xml": CEC.replace("Deal:Buy-Out", ""),
        },
    )
    assert read_corpus(tmp_path) == [[Sentence(TEXT, {(4, 6, "Deal:Buy-Out")})], [Sentence(TEXT, set())]]
    assert capsys.readouterr().err == f"Left out 3 trigger(s) with no type; the first is in '{tmp_path}/a.xml'.\n"


@pytest.mark.parametrize("endings", [{".sgm": SGM, ".apf.xml": APF}, {".xml": CEC}], ids=["ACE", "CEC"])
def test_each_document_of_a_folder_is_read_once(tmp_path, endings, capsys):
    for ending, text in endings.items():
        names = [f"corpus/a{ending}", f"corpus/B{ending.upper()}", f"elsewhere/c{ending.replace('sgm', 'Sgm')}"]
        write(tmp_path, dict.fromkeys([*names, f"corpus/.ipynb_checkpoints/a-checkpoint{ending}"], text))
    for link, target in {"linked": "../elsewhere", "twice": "../elsewhere", "loop": "."}.items():
        (tmp_path / "corpus" / link).symlink_to(target)
    (tmp_path / "corpus/notes.txt").touch()
    assert len(read_corpus(tmp_path / "corpus")) == 3
    assert re.fullmatch(r"Left out 1 file.*notes\.txt'\.\n", capsys.readouterr().err)


def test_a_whole_file_in_another_encoding_is_located(tmp_path):
    with pytest.raises(InputError, match=r"a\.xml:2: not utf-8 text"):
        read_corpus(write(tmp_path, {"a.xml": CEC}, "gb18030"))


def test_whole_documents_are_held_out(tmp_path):
    two_sentences = "<Body><Sentence>{0}</Sentence><Sentence>{0}。</Sentence></Body>"
    write(tmp_path, {f"news/{index:02}.xml": two_sentences.format(index) for index in range(11)})
    documents = read_corpus(tmp_path)
    train, dev = hold_out(documents)
    assert [sentence.text for sentence in dev] == ["0", "0。", "10", "10。"]
    assert train == sentences_of(documents[1:10])
    with pytest.raises(InputError, match="--dev"):
        hold_out(documents[:1])
