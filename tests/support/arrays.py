"""Arrays and small ONNX models for the tests."""

import ctypes

import numpy as np
from onnx import helper, numpy_helper


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def assert_close(actual, expected):
    """Within what float32 loses in a few hundred operations on numbers near 1."""
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=2e-5, atol=2e-5)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


class OnlyDlpack:
    """An array as an older framework gives it, optionally with fields of its DLTensor changed."""

    DEVICE_TYPE, TYPE_CODE = 8, 20

    def __init__(self, array, changes=None):
        self.array, self.changes = array, changes or {}

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        for offset, value in self.changes.items():
            ctypes.c_uint8.from_address(tensor + offset).value = value
        return capsule


def as_bfloat16(bits):
    return OnlyDlpack(bits, {OnlyDlpack.TYPE_CODE: 4})


def model(nodes, inputs, outputs, **constants):
    """A file's bytes. Inputs and outputs are (name, type, shape), or ONNX's own descriptions."""

    def describe(ports):
        return [helper.make_tensor_value_info(*p) if isinstance(p, tuple) else p for p in ports]

    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", describe(inputs), describe(outputs), weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
