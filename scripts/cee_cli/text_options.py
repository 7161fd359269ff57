"""The options of the commands that train and use text models."""

import io
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cee_model.training.recipes import DEFAULT_ENCODER, AdapterRecipe, HeadRecipe, QuantizationRecipe

CORPUS_HELP = "JSON records, a BIO, BIOES or BMES file, or CEC or ACE documents (a file or a folder)"


def add_commands(command: Callable[[str, str], ArgumentParser]) -> None:
    extract = command("extract", "find the events in text, and print one JSON line for each line that is not blank")
    source = extract.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", type=Path, metavar="FILE", help="default, or -: standard input")
    source.add_argument("--text", help="read this instead of a file")
    _add_model(extract, "model", "rtl", "integer", "system")
    _add_encoding(extract)

    train = command("train", "adapt an encoder and train a model on a labelled corpus; run it again to resume")
    train.add_argument("corpus", type=Path, metavar="CORPUS", help=CORPUS_HELP)
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder to write")
    train.add_argument("--dev", type=Path, metavar="FILE", help="default: every tenth document of CORPUS")
    train.add_argument("--encoder", default=DEFAULT_ENCODER, metavar="NAME", help="a Hugging Face name or a folder")
    train.add_argument("--no-events", type=Path, metavar="FILE", help="more sentences, one a line, that hold no event")
    _add_encoding(train)
    _add_count(train, "--epochs", AdapterRecipe.epochs, "passes over the corpus that adapt the encoder")
    _add_count(train, "--adapted-layers", AdapterRecipe.layers, "the encoder's top layers that get an adapter")
    _add_count(train, "--rank", AdapterRecipe.rank, "the adapter's rank")
    _add_count(train, "--batch-characters", AdapterRecipe.batch_characters, "characters in a batch that adapts it")
    train.add_argument(
        "--other-group-weight",
        type=_weight,
        default=AdapterRecipe.other_group_weight,
        metavar="W",
        help="below 1 for a corpus that labels each sentence for one group of types only (default: 1)",
    )
    _add_count(train, "--head-steps", HeadRecipe.steps, "batches that train the projection, layers and classifier")
    _add_count(train, "--length", HeadRecipe.length, "values in a token")
    train.add_argument(
        "--dilations", type=_counts, default=HeadRecipe.dilations, metavar="D,D,...", help="default: 1,2,4 eight times"
    )
    train.add_argument("--gate", choices=["highway", "input", "glu"], default=HeadRecipe.gate, type=str.lower)
    train.add_argument("--device", choices=["cpu", "cuda"], default="cpu", type=str.lower)
    train.add_argument("--bfloat16", action="store_true", help="faster on a processor that has it, slower on others")
    train.add_argument("--seed", type=_seed, default=AdapterRecipe.seed, metavar="S")

    quantize = command("quantize", "choose number formats for a trained model, and tune it to them")
    quantize.add_argument("model", type=Path, metavar="DIR", help="a folder that `cee train` wrote")
    quantize.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder to write")
    purpose = quantize.add_mutually_exclusive_group()
    purpose.add_argument("--like", type=Path, metavar="MODEL", help="keep its formats, so that its bitstream fits")
    only = "set only the encoder's formats, on this corpus or .txt file of sentences"
    purpose.add_argument("--calibrate", type=Path, metavar="FILE", help=only)
    _add_encoding(quantize)
    _add_count(quantize, "--steps", QuantizationRecipe.steps, "batches of quantization-aware training")
    quantize.add_argument("--seed", type=_seed, default=QuantizationRecipe.seed, metavar="S")

    evaluate = command("eval", "score a model on a labelled corpus")
    evaluate.add_argument("file", type=Path, metavar="FILE", help=CORPUS_HELP)
    _add_model(evaluate, "float", "model", "rtl", "integer", "system")
    _add_encoding(evaluate)


def _add_model(parser: ArgumentParser, *backends: str) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help="model folder (default: the shipped one)")
    meaning = "the network in floats, integers (model, the default) or RTL; integer and system add the encoder"
    parser.add_argument("--backend", choices=backends, default="model", type=str.lower, help=meaning)


def _add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="default: %(default)s")


def _add_count(parser: ArgumentParser, option: str, default: int, meaning: str) -> None:
    parser.add_argument(option, type=_count, default=default, metavar="N", help=f"{meaning} (default: {default})")


def _count(word: str) -> int:
    if not word.strip().isdecimal() or int(word) < 1:
        raise ArgumentTypeError(f"{word!r} is not a whole number of at least 1")
    return int(word)


def _weight(word: str) -> float:
    with suppress(ValueError):
        if 0 <= float(word) <= 1:
            return float(word)
    raise ArgumentTypeError(f"{word!r} is not a number from 0 to 1")


def _counts(words: str) -> tuple[int, ...]:
    return tuple(map(_count, words.split(",")))


def _seed(word: str) -> int:
    if not word.isdecimal() or int(word) >= 2**63:
        raise ArgumentTypeError(f"{word!r} is not a whole number from 0 to 2^63 - 1")
    return int(word)


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError as error:
        raise ArgumentTypeError(f"{name!r} is not a text encoding") from error
    return name
