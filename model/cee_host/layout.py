"""How weights, tokens and results lie in a stream or in memory."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cee_model.config import Config
from cee_model.integer import IntegerModel, Outputs

WORD = 64  # bytes on the memory bus
MEMORY_LATENCY = 30  # cycles, unless a run names another
MISFRAMED, SATURATED = 1, 2  # a result's flags


def weight_image(model: IntegerModel) -> bytes:
    """The four tensors, little-endian and with no gaps. The same at every lane count."""
    parts = (
        (model.fc_weight, "i1"),
        (model.conv_weight, "i1"),
        (model.conv_bias, "<i2"),
        (model.fc_bias, "<i2"),
    )
    return b"".join(tensor.numpy().astype(kind).tobytes() for tensor, kind in parts)


def padded(data: bytes, multiple: int) -> bytes:
    return data + bytes(-len(data) % multiple)


def result_rows(outputs: Outputs) -> NDArray[np.int32]:
    """What the pipeline gives for each token: the logits, the argmax and the flags."""
    return np.column_stack([outputs.logits, outputs.argmax, outputs.saturated * SATURATED]).astype(np.int32)


def token_bytes(tokens: ArrayLike) -> bytes:
    return np.asarray(tokens).astype("<i2").tobytes()


def result_bytes(config: Config) -> int:
    """The room that one token's result takes in memory: logits, argmax, and zeros to a whole word."""
    return whole_words(2 * (config.classes + 1))


def result_image(outputs: Outputs) -> bytes:
    """What the accelerator must leave in its output buffer."""
    return b"".join(padded(token_bytes(row[:-1]), WORD) for row in result_rows(outputs))


def whole_words(size: int) -> int:
    return size + -size % WORD


def verilog_order(data: bytes, width: int) -> bytes:
    """Turn each `width`-byte word round: `$fread` takes the top byte first."""
    return np.frombuffer(padded(data, width), np.uint8).reshape(-1, width)[:, ::-1].tobytes()
