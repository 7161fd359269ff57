from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cee_model.folder import load_model
from cee_model.tokens import load_tokens

FOLDERS = sorted(path for path in (Path(__file__).parents[2] / "vectors").iterdir() if path.is_dir())


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_integer_model_gives_the_known_answers(folder):
    model = load_model(folder)
    file = load_tokens(folder / "input.npy", model.config)
    tokens, expected = file.read(0, len(file)), np.load(folder / "expected.npz")
    trace = model.trace(tokens)
    assert_array_equal(np.stack([layer.y for layer in trace.layers]), expected["layers"])
    assert_array_equal(trace.logits, expected["logits"])
    assert_array_equal(trace.argmax, expected["argmax"])
    assert_array_equal(model.logits(tokens), expected["logits"])
