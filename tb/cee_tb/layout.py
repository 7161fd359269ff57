"""How weights and results lie in a stream or in memory."""

import numpy as np
from numpy.typing import NDArray

from cee_model.integer import IntegerModel, Trace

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


def result_rows(trace: Trace) -> NDArray[np.int32]:
    """What the pipeline gives for each token: the logits, the argmax and the flags."""
    return np.column_stack([trace.logits, trace.argmax, trace.saturated * SATURATED]).astype(np.int32)
