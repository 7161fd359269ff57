"""`cee extract`: the events of each line of text, as the lines arrive."""

import io
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import cast

from torch import Tensor

from cee_cli.rtl_backend import SIMULATED, RtlMismatchError, rtl_logits
from cee_cli.terminal import json_line, printable
from cee_model.errors import InputError
from cee_model.folder import SHIPPED
from cee_model.support.lines import Line, line_batches, read_lines
from cee_model.text import Event, load_text_model

HIGHLIGHT, PLAIN = "\x1b[1;7m", "\x1b[0m"


def run(args: Namespace) -> bool:
    folder = args.model or SHIPPED
    model = load_text_model(folder)
    show = highlighted if sys.stdout.isatty() and not args.json else as_json

    def on_rtl(texts: Sequence[str]) -> Tensor:
        return rtl_logits(model, folder, args.backend, texts)[0]

    backend = {"model": None, "integer": model.all_integer_logits, **dict.fromkeys(SIMULATED, on_rtl)}[args.backend]

    try:
        for batch in _input(args):
            texts = [line.text for line in batch if line.text.strip()]
            for text, events in zip(texts, model.extract(texts, backend), strict=True):
                sys.stdout.buffer.write(f"{show(text, events)}\n".encode())  # UTF-8 in every locale
            sys.stdout.buffer.flush()
    except RtlMismatchError as error:
        print(f"FAIL  {error}", file=sys.stderr)
        return False
    except BrokenPipeError:  # the reader has all that it wants, as `head` does
        pass
    return True


def as_json(text: str, events: Sequence[Event]) -> str:
    return json_line({"text": text, "events": [asdict(event) | {"score": round(event.score, 4)} for event in events]})


def highlighted(text: str, events: Sequence[Event]) -> str:
    marked = {offset for event in events for offset in range(event.start, event.end)}
    sentence = ""
    for is_trigger, offsets in groupby(range(len(text)), key=marked.__contains__):
        run = printable("".join(text[offset] for offset in offsets))
        sentence += f"{HIGHLIGHT}{run}{PLAIN}" if is_trigger else run
    rows = (f"  {e.type}  {e.trigger}  [{e.start}, {e.end})  score {e.score:.2f}" for e in events)
    return "\n".join([sentence, *map(printable, rows)])


def _input(args: Namespace) -> Iterator[list[Line]]:
    if args.text is not None:
        if not args.text.strip():
            raise InputError("the text is empty or blank")
        yield from line_batches(io.BytesIO(args.text.encode(errors="surrogateescape")), "--text", "utf-8")
    elif args.file is None or str(args.file) == "-":
        yield from line_batches(cast(io.BufferedIOBase, sys.stdin.buffer), "standard input", args.encoding)
    else:
        if not args.file.is_fifo() and not args.file.is_char_device():
            deque(read_lines(args.file, args.encoding), maxlen=0)  # a bad file is refused before any output
        with args.file.open("rb") as stream:
            yield from line_batches(stream, str(args.file), args.encoding)
