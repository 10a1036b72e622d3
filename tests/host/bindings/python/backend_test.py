"""The installed ONNX's node cases, through its own runner."""

import re
import unittest
import warnings

import onnx
import pytest

if onnx.defs.onnx_opset_version() < 29:
    pytest.skip("it needs a current ONNX", allow_module_level=True)

import onnx.backend.test
from onnx.backend.test.loader import load_model_tests

import caper.backend

# Those whose expected outputs no correct runtime need give. docs/results/onnx.md has the reasons.
UNMATCHABLE = "test_(bernoulli.*|dft_inverse(_opset19)?)_cpu"


def is_numeric(case):
    ports = [*case.model.graph.input, *case.model.graph.output]
    unusable = (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING)
    return all(port.type.tensor_type.elem_type not in unusable for port in ports)


def test_nearly_all_numeric_cases_pass_and_the_rest_are_refused():
    with warnings.catch_warnings(action="ignore"):
        runner = onnx.backend.test.BackendTest(caper.backend.Backend, __name__)
        names = [f"{case.name}_cpu" for case in load_model_tests(kind="node") if is_numeric(case)]
        result = unittest.TestResult()
        unittest.TestSuite(map(runner.test_cases["OnnxBackendNodeModelTest"], names)).run(result)
    differing = [case._testMethodName for case, _ in result.failures]
    passed = result.testsRun - len(differing) - len(result.errors) - len(result.skipped)
    print(
        f"{passed} of {len(names)} pass, {len(result.errors)} are refused, and {differing} differ"
    )
    assert [name for name in differing if not re.fullmatch(UNMATCHABLE, name)] == []
    assert [text for _, text in result.errors if "not supported" not in text] == []
    assert passed >= 0.95 * len(names)
