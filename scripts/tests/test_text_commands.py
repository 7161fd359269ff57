"""train, quantize, eval and extract, and the experiments, on a tiny random BERT."""

import io
import json
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from cee_cli import rtl_backend
from cee_cli.benchmarks import text_to_events
from cee_cli.main import main
from cee_model.corpus import Sentence
from cee_model.folder import load_model, save_model
from cee_model.integer import IntegerModel
from cee_model.text import load_text_model
from cee_model.text.labels import Span
from cee_model.training.examples import Examples
from cee_tb.checked.report import Report

TYPES = {"收购": ["买", "投"], "质押": ["押"]}
LONG = "甲公司丁" * 6  # the encoder sees 14 characters at once
SUBJECTS = ["甲", "乙公司", "丙丁", " 😀", "收购", LONG]
SMALL = ["--length", 16, "--dilations", "1,2", "--epochs", 2, "--head-steps", 600]


def record(subject, word):
    text = f"{subject}{word}了股份"
    spans = [(at, text[at : at + 2]) for at in range(len(text)) if text[at : at + 2] in TYPES]
    events = [{"type": k, "trigger": {"word": w, "span": [at, at + 2]}} for at, w in spans for k in TYPES[w]]
    return json.dumps({"content": text, "events": events})


def spans(line):
    return [(event["start"], event["end"], event["trigger"], event["type"]) for event in json.loads(line)["events"]]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with an encoder, a corpus and the model that `cee train` makes of them."""
    from transformers import BertConfig, BertModel, BertTokenizer

    home = tmp_path_factory.mktemp("text")
    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"甲乙丙丁公司收购质押了股份。"]
    sizes = {"hidden_size": 64, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    bert = BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=16, **sizes))
    bert.embeddings.word_embeddings.weight.data *= 10
    bert.save_pretrained(home / "bert")
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(home / "bert")
    (home / "corpus.json").write_text("\n".join(record(subject, word) for subject in SUBJECTS for word in TYPES))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        assert main(["train", "corpus.json", "--out", "model", "--encoder", "bert", *map(str, SMALL)]) == 0
    return home


@pytest.fixture
def extract(cee, home):
    return lambda *arguments: cee("extract", "--model", home / "model", *arguments)


@pytest.mark.parametrize("backend", ["float", "model", "rtl", "integer"])
def test_every_backend_finds_spans_that_touch_or_have_two_types(cee, home, backend):
    done = cee("eval", home / "corpus.json", "--model", home / "model", "--backend", backend, "--json").json
    assert (done["precision"], done["recall"], done["f1"], done["labelled"]) == (100, 100, 100, 22)
    assert (done["identification"]["labelled"], done["by_type"]["押"]["labelled"]) == (14, 6)
    assert done.get("layers_checked") == (2 if backend == "rtl" else None)


def test_bench_scores_each_way_from_text_to_events(cee, home, monkeypatch):
    monkeypatch.setattr(text_to_events, "load_text_model", lambda: load_text_model(home / "model"))
    found = cee("bench", "--only", "text", "--corpus", home / "corpus.json", "--engine-mhz", 50, "--json").json["text"]
    ways, hardware = found["processor"], found["hardware"]
    assert list(ways) == ["cee extract", "ONNX Runtime, float32", "ONNX Runtime, int8"]
    assert [way["f1"] for way in (*ways.values(), hardware)] == [100] * 4
    assert hardware["seconds"] == pytest.approx(hardware["cycles"] / 50e6)
    assert "projected at 50 MHz" in text_to_events.describe(found)


def test_eval_counts_an_unknown_type_as_missed_and_says_so(cee, home):
    Path("a.txt").write_text("收 B-new\n购 I-new\n")
    done = cee("eval", "a.txt", "--model", home / "model")
    assert "count as missed: new" in done.err
    rows = [line.split() for line in done.out.splitlines()]
    assert rows[1:3] == [["0.00"] * 3 + ["1", "classification"], ["100.00"] * 3 + ["1", "identification"]]


def test_a_terminal_without_chinese_gets_escapes(cee, home, monkeypatch):
    terminal = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(terminal, "ascii", write_through=True))
    assert cee("eval", home / "corpus.json", "--model", home / "model").status == 0
    assert "押".encode("ascii", "backslashreplace") in terminal.getvalue()


def test_a_wrong_rtl_fails_eval_and_extract(cee, extract, home, monkeypatch):
    run = type("Run", (), {"report": Report(error="the output hung")})
    monkeypatch.setattr(rtl_backend, "simulate", lambda job, folder: run)
    scored = cee("eval", home / "corpus.json", "--model", home / "model", "--backend", "rtl", "--json")
    assert (scored.status, scored.json) == (1, {"passed": False, "error": "the output hung"})
    extracted = extract("--text", "甲收购", "--backend", "rtl")
    assert (extracted.status, extracted.out, extracted.err) == (1, "", "FAIL  the output hung\n")


def test_the_same_seed_trains_the_same_model(cee, home):
    def weights(out, seed):
        options = ["--encoder", home / "bert", *SMALL, "--head-steps", 200, "--seed", seed, "--json"]
        done = cee("train", home / "corpus.json", "--dev", home / "corpus.json", "--out", out, *options).json
        assert (done["types"], done["train_sentences"]) == (["买", "投", "押"], 12)
        return Path(out, "text.safetensors").read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("b", 2)


@pytest.mark.parametrize(("options", "weights"), [([], [1]), (["--other-group-weight", 0], [0, 1])])
def test_other_groups_are_unknown_only_on_request(cee, home, options, weights):
    only_first = json.loads(record("收购", "质押"))
    del only_first["events"][-1]
    Path("a.json").write_text(f"{json.dumps(only_first)}\n{record('乙', '质押')}")
    Path("quiet.txt").write_bytes("\ufeff甲公司\r\n\r\n丁\r\n".encode())
    options = ["--encoder", home / "bert", *SMALL, "--head-steps", 200, "--no-events", "quiet.txt", *options]
    done = cee("train", "a.json", "--dev", "a.json", "--out", "a", *options)
    assert "on 4 sentences" in done.out
    assert ("train with --other-group-weight" in done.out) == (weights == [1])
    assert Examples.read(Path("a")).weights.unique().tolist() == weights
    assert load_text_model("a").labels.groups == (() if weights == [1] else (("买", "投"), ("押",)))
    assert cee("eval", "a.json", "--model", "a", "--json").json["labelled_groups"]["labelled"] == 3


def test_a_model_that_finds_nothing_is_not_saved(cee, home):
    done = cee("train", home / "corpus.json", "--out", "a", "--encoder", home / "bert", *SMALL, "--head-steps", 1)
    assert (done.status, done.out, Path("a/config.json").exists()) == (2, "", False)
    assert "finds none of the" in done.err


def test_a_changed_encoder_is_refused_by_its_old_model_and_trained_afresh(cee, refused, home):
    bert, corpus = shutil.copytree(home / "bert", Path("bert")), home / "corpus.json"
    train = ["train", corpus, "--out", "a", "--encoder", bert, *SMALL]
    assert cee(*train).status == 0
    weights = load_file(home / "bert/model.safetensors")
    weights["embeddings.word_embeddings.weight"] = weights["embeddings.word_embeddings.weight"].roll(1, 0)
    save_file(weights, bert / "model.safetensors")
    assert "has changed since this model was trained" in refused("eval", corpus, "--model", "a")
    assert cee(*train).status == 0
    assert cee("eval", corpus, "--model", "a", "--json").json["f1"] == 100


@pytest.mark.parametrize("weight", ["-1", "1.5", "nan", "half"])
def test_a_weight_outside_its_range_is_refused(capsys, weight):
    with pytest.raises(SystemExit):
        main(["train", "a.json", "--out", "a", "--other-group-weight", weight])
    assert f"{weight!r} is not a number from 0 to 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--dev", "broken.json"], "broken.json:2: "),
        (["--dev", "eventless.txt"], "no trigger of a type that is trained"),
        (["--encoder", "./nowhere/bert"], "cannot load the encoder"),
        (["--out", "broken.json/model"], "cannot save there"),
        (["--out", "."], "belongs to something else"),
        (["--dilations", "1,17"], "at most 16"),
    ],
)
def test_train_refuses_before_it_starts(refused, home, options, cause):
    files = {"broken.json": record("甲", "收购") + "\n{", "eventless.txt": "甲 O", "config.json": "{}"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert cause in refused("train", home / "corpus.json", "--out", "new", "--encoder", home / "bert", *options)
    assert {file.name for file in Path().iterdir()} == set(files)


def test_quantize_reports_each_layer_and_leaves_the_corpus_behind(cee, refused, home):
    done = cee("quantize", home / "model", "--out", "small", "--steps", 5, "--json").json
    assert done["dev_f1"] == {"float": 100, "calibrated": 100, "tuned": 100}
    assert [stage["stage"] for stage in done["ranges"]] == ["input", "layer 0", "layer 1", "logits"]
    assert {file.name for file in Path("small").iterdir()} == {"config.json", "weights.safetensors", "text.safetensors"}
    assert cee("eval", home / "corpus.json", "--model", "small", "--json").json["f1"] == 100
    assert "holds no training examples" in refused("quantize", "small", "--out", "again")


def test_quantize_in_place_can_be_repeated(cee, home):
    shutil.copytree(home / "model", "model")
    for _ in range(2):
        assert "Dev F1   float 100.00" in cee("quantize", "model", "--out", "model", "--steps", 1).out


def test_quantize_replaces_only_an_earlier_result_of_the_same_model(cee, refused, home):
    shutil.copytree(home / "model", "trained")
    bitstream(home)
    for other in (Path("trained"), Path("built")):
        before = {file: file.read_bytes() for file in other.glob("*.*")}
        assert "holds another model" in refused("quantize", home / "model", "--out", other)
        assert {file: file.read_bytes() for file in other.glob("*.*")} == before
    for _ in range(2):
        assert cee("quantize", home / "model", "--out", "small", "--steps", 1).status == 0


def without_formats(folder):
    """As it would be from before the integer encoder."""
    tensors = load_file(folder / "text.safetensors")
    save_file({name: x for name, x in tensors.items() if not name.startswith("peaks.")}, folder / "text.safetensors")
    return folder


@pytest.mark.parametrize("file", ["corpus.json", "plain.txt"])
def test_a_released_folder_works_as_before_and_gets_formats_as_it_is_told(cee, refused, home, file):
    assert cee("quantize", home / "model", "--out", "old", "--steps", 1).status == 0
    corpus = shutil.copy(home / "corpus.json", ".")
    Path("plain.txt").write_text("\n".join(f"{subject}{word}了股份" for subject in SUBJECTS for word in TYPES))
    weights = (without_formats(Path("old")) / "weights.safetensors").read_bytes()
    assert cee("eval", corpus, "--model", "old", "--json").json["f1"] == 100
    advice = refused("eval", corpus, "--model", "old", "--backend", "integer").split("`")[1]
    assert cee(*advice.replace("DIR", "old").replace("FILE", file).split()[1:]).status == 0
    assert cee("eval", corpus, "--model", "old", "--backend", "integer", "--json").json["f1"] == 100
    assert Path("old/weights.safetensors").read_bytes() == weights


def test_quantize_adds_formats_if_it_can_reach_the_encoder(cee, home):
    config = without_formats(shutil.copytree(home / "model", Path("old"))) / "config.json"
    assert cee("quantize", "old", "--out", "new", "--steps", 1).status == 0
    assert cee("eval", home / "corpus.json", "--model", "new", "--backend", "integer", "--json").json["f1"] == 100
    config.write_text(config.read_text().replace(str(home / "bert"), "./no/such/bert"))
    done = cee("quantize", "old", "--out", "new", "--steps", 1)
    assert (done.status, load_text_model("new").encoder_peaks) == (0, {})
    assert "no formats for the integer encoder: cannot load the encoder" in done.err


@pytest.mark.parametrize(("file", "cause"), [("a.txt", "no sentence"), ("a.json", "a.json:1"), ("b.txt", "No such")])
def test_calibration_refuses_a_bad_file(refused, home, file, cause):
    Path("a.txt").write_text(" \n")
    Path("a.json").write_text("{")
    assert cause in refused("quantize", home / "model", "--out", "new", "--calibrate", file)
    assert not Path("new").exists()


def bitstream(home, **changes):
    network = load_model(home / "model")
    config = network.config.model_copy(update=changes)
    weights = torch.zeros(config.classes, config.length), torch.zeros(config.classes)
    save_model(IntegerModel(config, network.conv_weight, network.conv_bias, *weights), Path("built"))
    return config


def test_like_keeps_every_build_parameter(cee, home):
    built = bitstream(home, data_frac=7, weight_frac=4, fc_frac=5, classes=9)
    assert cee("quantize", home / "model", "--out", "fitted", "--like", "built", "--steps", 5).status == 0
    model = load_text_model("fitted")
    assert model.network.config == built
    assert model.network.trace(model.tokens(model.encode(["甲了股份"]))).argmax.max() < 6
    assert cee("eval", home / "corpus.json", "--model", "fitted", "--json").json["f1"] == 100


@pytest.mark.parametrize(("changes", "cause"), [({"classes": 5}, "needs 6"), ({"gate": "glu"}, "--gate")])
def test_like_refuses_a_bitstream_that_cannot_fit(refused, home, changes, cause):
    bitstream(home, **changes)
    assert cause in refused("quantize", home / "model", "--out", "fitted", "--like", "built")
    assert not Path("fitted").exists()


@pytest.mark.parametrize("odd", [LONG * 3, "AB12ＡＢ“”", " \t\u3000", "\ufffd\u200b", "😀𠀀購", "\x1b\x9b\u2028\x00"])
def test_offsets_count_code_points_of_the_text(extract, odd):
    (line,) = extract("--text", f"{odd}质押了").out.splitlines()
    assert json.loads(line)["text"] == f"{odd}质押了"
    assert spans(line) == [(len(odd), len(odd) + 2, "质押", "押")]
    assert not {"\x1b", "\x9b"} & set(line)


def test_every_way_in_gives_the_same_lines(extract, home, monkeypatch):
    text = "甲质押了\n乙公司"
    expected = extract("--text", text).out
    assert [spans(line) for line in expected.splitlines()] == [[(1, 3, "质押", "押")], []]
    Path("windows.txt").write_bytes("\ufeff甲质押了\r\n \r\n\r\n乙公司\r\n".encode())
    Path("gbk.txt").write_bytes(text.encode("gbk"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for arguments in (["windows.txt"], ["gbk.txt", "--encoding", "gbk"], [], ["windows.txt", "--backend", "rtl"]):
        assert extract(*arguments).out == expected
    in_integers = extract("--text", text, "--backend", "integer").out
    assert [spans(line) for line in in_integers.splitlines()] == [[(1, 3, "质押", "押")], []]
    found = load_text_model(home / "model").extract(["甲质押了", "", "乙公司"])
    assert [[event.span for event in events] for events in found] == [[(1, 3, "押")], [], []]


def test_a_line_is_answered_before_the_next_is_read(extract, capfd, monkeypatch):
    answered = []

    class SlowWriter(io.BytesIO):
        def read1(self, size):
            answered.append(capfd.readouterr().out.count("\n"))
            return self.readline()

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(SlowWriter("甲\n乙\n".encode())))
    extract()
    assert answered == [0, 1, 1]


def test_a_terminal_gets_highlights_and_no_foreign_escapes(extract, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True)
    sentence, event = extract("--text", "\x1b甲质押了").out.splitlines()
    assert sentence == "\\u001b甲\x1b[1;7m质押\x1b[0m了"
    assert event.startswith("  押  质押  [2, 4)  score ")
    assert extract("--text", "甲", "--json").json == {"text": "甲", "events": []}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["late.txt"], "late.txt:20001: not utf-8"), (["none.txt"], "none.txt: No such"), (["--text", " "], "blank")],
)
def test_extract_refuses_before_it_prints(refused, home, arguments, cause):
    Path("late.txt").write_bytes(b"a\n" * 20_000 + "收购".encode("gbk"))
    assert cause in refused("extract", "--model", home / "model", *arguments)


def test_joined_recall_pairs_sentences_of_different_groups(home):
    script = runpy.run_path(str(Path(__file__).parents[1] / "joined_recall.py"))
    buys, pledges = frozenset({Span(1, 3, "买"), Span(1, 3, "投")}), frozenset({Span(1, 3, "押"), Span(3, 4, "押")})
    corpus = [Sentence("甲收购了股份。", buys)] * 3 + [Sentence("乙质押了股份。", pledges)] * 2
    assert list(script["measure"](load_text_model(home / "model"), corpus).values()) == [2, 0, 75, 75]


def test_the_experiments_fill_every_row(home, tmp_path, capsys):
    script = runpy.run_path(str(Path(__file__).parents[1] / "experiments.py"))
    for name, recipe in script["NETWORKS"].items():
        script["NETWORKS"][name] = replace(recipe, length=16, dilations=recipe.dilations[:1], peak_rate=0.05)
    script["sample"](home / "model", tmp_path / "sample")
    script["run"](tmp_path / "sample", seeds=1, steps=60, device="cpu", jobs=1)
    rows = dict(line.strip("| ").split(" | ")[:2] for line in capsys.readouterr().out.splitlines()[2:])
    assert len(rows) == len(script["NETWORKS"]) + len(script["FORMATS"])
    assert {rows[name] for name in script["NETWORKS"]} == {"100.00"}
    assert rows["8-bit weights, 16-bit data, table sigmoid"] == "100.00"
