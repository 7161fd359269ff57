"""`cee eval`: precision, recall and F1 from the float model, the integer model or the RTL."""

import sys
from argparse import Namespace

from cee_cli.rtl_backend import SIMULATED, RtlMismatchError, rtl_logits
from cee_cli.terminal import json_line, printable
from cee_model.corpus import read_corpus, sentences_of
from cee_model.folder import SHIPPED
from cee_model.text import load_text_model
from cee_model.training.evaluation import Evaluation, evaluate


def run(args: Namespace) -> bool:
    folder = args.model or SHIPPED
    model = load_text_model(folder)
    sentences = sentences_of(read_corpus(args.file, args.encoding))
    texts, checked = [sentence.text for sentence in sentences], {}
    if args.backend in SIMULATED:
        try:
            logits, report = rtl_logits(model, folder, args.backend, texts, "encoding")
        except RtlMismatchError as error:
            print(json_line({"passed": False, "error": str(error)}) if args.json else f"FAIL  {error}")
            return False
        keys = {"layers_checked", "mismatches", "encoder_cycles", "encoder_macs"}
        checked = {"passed": report.passed, **report.model_dump(include=keys)}
    elif args.backend == "integer":
        logits = model.all_integer_logits(texts, "encoding")
    else:
        vectors = model.encode(texts, "encoding")
        logits = (model.float_logits if args.backend == "float" else model.integer_logits)(vectors, "scoring")

    labels = model.labels
    result = evaluate(labels, sentences, logits)
    if unknown := [kind for kind in result.by_type if kind not in labels.types]:
        print(printable(f"cee: types that the model lacks count as missed: {', '.join(unknown)}"), file=sys.stderr)
    if args.json:
        details = {
            "identification": result.identification._asdict(),
            "labelled_groups": result.labelled_groups and result.labelled_groups._asdict(),
            "by_type": {kind: score._asdict() for kind, score in result.by_type.items()},
        }
        size = {"backend": args.backend, "sentences": len(sentences), "tokens": len(logits)}
        print(json_line(result.classification._asdict() | details | size | checked))
    else:
        _print_table(result)
        if checked:
            layers = "the encoder, " * (args.backend == "system") + f"{checked['layers_checked']} layers"
            print(f"PASS  {layers} and the logits bit-exact on {len(logits):,} tokens")
    return True


def _print_table(result: Evaluation) -> None:
    rows = [("classification", result.classification), ("identification", result.identification)]
    if result.labelled_groups:
        rows.insert(1, ("classification, on each sentence's labelled group of types", result.labelled_groups))
    rows += [(f"  {printable(kind)}", score) for kind, score in result.by_type.items()]
    print("precision  recall      F1  labelled")  # names come last, since Chinese ones are of uneven width
    for name, score in rows:
        print(f"{score.precision:9.2f}{score.recall:8.2f}{score.f1:8.2f}{score.labelled:10,}  {name}")
