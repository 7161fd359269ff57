"""The test cases and the networks that come with the onnx package."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx.backend.test.case.node import collect_testcases

from cee_model.cnn.importer import load_onnx
from cee_model.cnn.importer.reading import FOLDED
from cee_model.cnn.importer.walk import OPERATORS
from cee_model.errors import InputError

LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))
LEAST_ANSWERED = 300


def supported_cases():
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    for case in cases:
        operators, (inputs, outputs) = {node.op_type for node in case.model.graph.node}, case.data_sets[0]
        arrays = all(isinstance(x, np.ndarray | np.generic) and x.size for x in (*inputs, *outputs))
        if arrays and operators & {*OPERATORS} and operators <= {*OPERATORS, *FOLDED, "Shape"}:
            kept = len(outputs) if "Split" in operators else 1  # the others are indices, masks and statistics
            del case.model.graph.output[kept:]
            yield case, inputs, outputs[:kept]


def with_constants(model, inputs, variables):
    """The cases give weights and settings as inputs. All but the first few become constants."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for entry, value in list(zip(model.graph.input, inputs, strict=True))[variables:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), entry.name))
    return model


def test_a_node_case_gets_the_right_answer_or_a_refusal(tmp_path, run_float):
    path, cases, answered = tmp_path / "case.onnx", list(supported_cases()), {}
    for case, inputs, outputs in cases:
        for variables in range(1, len(inputs) + 1):
            onnx.save(with_constants(case.model, inputs, variables), path)
            try:
                network = load_onnx(path)
            except InputError:
                continue
            results = run_float(network, [torch.tensor(x) for x in inputs[:variables]])
            for result, expected in zip(results, outputs, strict=True):
                np.testing.assert_allclose(result.reshape(expected.shape), expected, 1e-3, 1e-5, err_msg=case.name)
            answered[case.name] = case.model.graph.node[-1].op_type
    print(f"{len(answered)} of {len(cases)} cases answered: {Counter(answered.values())}")
    assert len(answered) >= LEAST_ANSWERED


@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_a_light_network_imports_unchanged(path):
    network = load_onnx(path)
    assert np.prod(network.outputs[0].dims) == 1000
    assert network.macs > 10**8
