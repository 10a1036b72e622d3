"""ONNX models whose inputs are described by the arrays that they are fed."""

import numpy as np
from onnx import helper, numpy_helper

import caper


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def node(operation, inputs, outputs="y", **attributes):
    """The names are between spaces, and "-" is an input that is left out."""
    names = ["" if name == "-" else name for name in inputs.split()]
    return helper.make_node(operation, names, outputs.split(), **attributes)


def build(nodes, feeds, constants=None, outputs="y", opset=22):
    """Each input has its feed's type and rank, and any sizes."""
    inputs = [
        helper.make_tensor_value_info(name, numpy_helper.from_array(x).data_type, [None] * x.ndim)
        for name, x in feeds.items()
    ]
    weights = [
        numpy_helper.from_array(np.asarray(x), name) for name, x in (constants or {}).items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs.split()]
    graph = helper.make_graph(nodes, "test", inputs, results, weights)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def load(model, **options):
    return caper.InferenceSession(model.SerializeToString(), threads=1, **options)


def assert_same(actual, expected, tolerance=2e-5):
    """Floats that NumPy worked out as doubles stand for float32."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    assert actual.dtype == expected.dtype or (actual.dtype, expected.dtype) == ("f4", "f8")
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)


def check(operation, inputs, *expected, opset=22, **attributes):
    """One node, with its inputs fed, partly constant, folded away, and on a card that has little.

    An input of None is left out.
    """
    given = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    names = " ".join("-" if x is None else f"x{i}" for i, x in enumerate(inputs))
    outputs = " ".join(f"y{i}" for i in range(len(expected)))
    nodes = [node(operation, names, outputs, **attributes)]
    everything = len(given)
    for fed, card in (
        (everything, "everything"),
        (1, "everything"),
        (0, "everything"),
        (1, "telum-1"),
    ):
        feeds, constants = dict(list(given.items())[:fed]), dict(list(given.items())[fed:])
        model = build(nodes, feeds, constants, outputs, opset)
        results = load(model, capabilities=card, precision="float32").run(None, feeds)
        for result, wanted in zip(results, expected, strict=True):
            assert_same(result, wanted)
