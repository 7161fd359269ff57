"""The integer encoder's formats, as a by-product of training and quantizing."""

import sys
from collections.abc import Sequence

from torch import Tensor

from cee_model.corpus import Sentence
from cee_model.errors import InputError
from cee_model.text import TextModel


def peaks_if_possible(model: TextModel, sentences: Sequence[Sentence]) -> dict[str, Tensor]:
    """An encoder that is out of reach, or that the engine cannot run, must not cost the rest of the model."""
    try:
        return model.measure_encoder([sentence.text for sentence in sentences])
    except InputError as error:
        print(f"The model gets no formats for the integer encoder: {error}", file=sys.stderr)
        return {}
