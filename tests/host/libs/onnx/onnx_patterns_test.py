"""Patterns as exporters spell them are fused, and what only looks like one keeps its meaning."""

import math

import numpy as np
import pytest

from arrays import noise, softmax
from onnx_models import assert_same, build, load, node

X = noise(2, 6, 6)


def run(nodes, constants, outputs="y", **options):
    """The results, and the operations that gave them."""
    constants = {k: np.float32(v) if isinstance(v, float) else v for k, v in constants.items()}
    session = load(build(nodes, {"x": X}, constants, outputs, opset=17), **options)
    return session.run(None, {"x": X}), [layer.operation for layer in session.last_report.layers]


DENSE = [node("MatMul", "x w", "p"), node("Add", "b p", "s"), node("Relu", "s")]
WEIGHTS = {"w": noise(6, 5), "b": noise(5)}
PRODUCT = X @ WEIGHTS["w"]


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 2e-5), ("bfloat16", 0.04), ("int8", 0.15)]
)
def test_a_dense_layer_at_each_precision(precision, tolerance):
    [y], operations = run(DENSE, WEIGHTS, precision=precision)
    wanted = (PRODUCT + WEIGHTS["b"]).clip(0)
    assert_same(y, wanted, tolerance)
    assert (abs(y - wanted).max() < 1e-4) == (precision == "float32")
    assert operations[-1] == "MatMul+Add+Relu"


def test_a_product_that_is_also_an_output_keeps_its_value():
    [y, p], _ = run(DENSE, WEIGHTS, "y p")
    assert_same(p, PRODUCT)
    assert_same(y, (PRODUCT + WEIGHTS["b"]).clip(0))


def test_a_scale_after_the_bias_scales_it_too():
    [y], _ = run([*DENSE[:2], node("Mul", "s k")], WEIGHTS | {"k": -2.0})
    assert_same(y, (PRODUCT + WEIGHTS["b"]) * -2)


def test_many_scales_are_named_once():
    scales = [node("Mul", f"{a} k", b) for a, b in ("pq", "qr", "ry")]
    [y], operations = run([DENSE[0], *scales], WEIGHTS | {"k": 0.5})
    assert_same(y, PRODUCT / 8)
    assert operations == ["MatMul+Mul"]


@pytest.mark.parametrize(("centred", "spread"), [(-1, -1), (1, -1), (-1, 1), (1, 1)])
def test_a_layer_norm(centred, spread):
    nodes = [
        node("ReduceMean", "x", "mean", axes=[centred]),
        node("Sub", "x mean", "away"),
        node("Pow", "away two", "square"),
        node("ReduceMean", "square", "variance", axes=[spread]),
        node("Add", "variance epsilon", "sum"),
        node("Sqrt", "sum", "deviation"),
        node("Div", "away deviation"),
    ]
    [y], operations = run(nodes, {"two": 2.0, "epsilon": 0.25})
    away = X - X.mean(centred, keepdims=True)
    assert_same(y, away / np.sqrt((away**2).mean(spread, keepdims=True) + 0.25))
    assert (operations == ["LayerNormalization"]) == (centred == spread == -1)


@pytest.mark.parametrize("root", [math.sqrt(2), 1.41])
def test_a_gelu(root):
    nodes = [
        node("Div", "x root", "a"),
        node("Erf", "a", "b"),
        node("Add", "b one", "c"),
        node("Mul", "x c", "d"),
        node("Mul", "d half"),
    ]
    [y], operations = run(nodes, {"root": root, "one": 1.0, "half": 0.5})
    assert_same(y, X * (1 + np.vectorize(math.erf)(X / root)) / 2)
    assert (operations == ["Gelu"]) == (root != 1.41)


def attention(axis=-1):
    return [
        node("Transpose", "x", "keys", perm=[0, 2, 1]),
        node("MatMul", "x keys", "scores"),
        node("Div", "scores scale", "scaled"),
        node("Where", "seen scaled hidden", "masked"),
        node("Softmax", "masked", "weights", axis=axis),
        node("MatMul", "weights x"),
    ]


@pytest.mark.parametrize(
    ("axis", "hidden", "outputs", "fused"),
    [
        (2, -np.inf, "y", True),
        (1, -np.inf, "y", False),
        (2, -1.0, "y", False),
        (2, -np.inf, "y weights", False),
    ],
)
def test_attention(axis, hidden, outputs, fused):
    seen = np.tri(6, dtype=bool)
    constants = {"scale": 3.0, "seen": seen, "hidden": hidden}
    results, operations = run(attention(axis), constants, outputs)
    scores = np.where(seen, X @ X.swapaxes(1, 2) / 3, hidden)
    assert_same(results[0], softmax(scores.swapaxes(axis, 2)).swapaxes(axis, 2) @ X)
    assert ("Attention" in operations) == fused


def test_attention_gives_zeros_for_a_row_that_sees_nothing():
    [y], _ = run(
        attention(), {"scale": 3.0, "seen": np.tri(6, k=-1, dtype=bool), "hidden": -np.inf}
    )
    assert not y[:, 0].any()
    assert_same(y[:, 1], X[:, 0])
