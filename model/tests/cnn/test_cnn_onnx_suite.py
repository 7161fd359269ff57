"""The test cases that come with the onnx package."""

import warnings

import numpy as np
import onnx
import pytest
import torch
from onnx.backend.test.case.node import collect_testcases

from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine
from cee_model.cnn.fidelity import measure
from cee_model.cnn.importer import load_onnx
from cee_model.cnn.importer.reading import FOLDED
from cee_model.cnn.importer.walk import OPERATORS
from cee_model.cnn.quantize import outline, quantize
from cee_model.errors import InputError

INTEGER_ERROR = 0.02


def supported_cases(expanded):
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    for case in cases:
        operators, (inputs, outputs) = {node.op_type for node in case.model.graph.node}, case.data_sets[0]
        arrays = all(isinstance(x, np.ndarray | np.generic) and x.size for x in (*inputs, *outputs))
        wanted = arrays and ("_expanded" in case.name) == expanded
        if wanted and operators & {*OPERATORS} and operators <= {*OPERATORS, *FOLDED, "Shape"}:
            kept = len(outputs) if "Split" in operators else 1  # the others are indices, masks and statistics
            del case.model.graph.output[kept:]
            yield case, inputs, outputs[:kept]


def with_constants(model, inputs, variables):
    """The cases give weights and settings as inputs. All but the first few become constants."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for entry, value in list(zip(model.graph.input, inputs, strict=True))[variables:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), entry.name))
    return model


@pytest.mark.parametrize(
    ("expanded", "least"),
    [(False, 200), pytest.param(True, 90, marks=pytest.mark.signoff)],
    ids=["single nodes", "functions written out"],
)
def test_a_node_case_gets_the_right_answer_or_a_refusal(tmp_path, run_float, expanded, least):
    path, cases, answered = tmp_path / "case.onnx", list(supported_cases(expanded)), set()
    for case, inputs, outputs in cases:
        for variables in range(1, len(inputs) + 1):
            onnx.save(with_constants(case.model, inputs, variables), path)
            try:
                network = load_onnx(path)
            except InputError:
                continue
            given = [torch.tensor(x) for x in inputs[:variables]]
            for result, expected in zip(run_float(network, given), outputs, strict=True):
                np.testing.assert_allclose(result.reshape(expected.shape), expected, 1e-3, 1e-5, err_msg=case.name)
            given = [port.to_engine(x) for port, x in zip(network.inputs, given, strict=True)]
            assert measure(network, quantize(network, given), given).errors.max() < INTEGER_ERROR, case.name
            Program(outline(network), Engine.sized(), 1)
            answered.add(case.name)
    print(f"{len(answered)} of {len(cases)} cases answered")
    assert len(answered) >= least
