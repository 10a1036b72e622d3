"""Patterns as exporters spell them are fused, and what only looks like one keeps its meaning."""

import math

import numpy as np
import pytest
from onnx import TensorProto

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


def guarded(scores, *before):
    """As PyTorch writes scaled_dot_product_attention."""
    return [
        *before,
        node("Add", f"{scores} mask", "masked"),
        node("Softmax", "masked", "p", axis=-1),
        node("IsNaN", "p", "nan"),
        node("Where", "nan filler p", "weights"),
        node("MatMul", "weights values"),
    ]


@pytest.mark.parametrize("filler", [0.0, 0.5])
def test_attention_with_a_nan_guard(filler):
    mask = noise(6, 6)
    mask[1], mask[2, 3], mask[3, 0] = -np.inf, np.nan, np.inf
    before = node("Mul", "half x", "q"), node("MatMul", "q x", "s"), node("Identity", "x", "values")
    [y], operations = run(guarded("s", *before), {"mask": mask, "half": 0.5, "filler": filler})
    with np.errstate(invalid="ignore"):
        assert_same(y, np.nan_to_num(softmax(X @ X / 2 + mask), nan=filler) @ X)
    assert (operations == ["Attention"]) == (filler == 0)


@pytest.mark.parametrize(("axis", "shared"), [(2, True), (1, False)])
def test_attention_reads_repeated_heads_once(axis, shared):
    before = [
        node("Reshape", "x heads", "few"),
        node("ReduceMean", "x", "mean"),
        node("Unsqueeze", "few axis", "apart"),
        node("Expand", "apart repeats", "repeated"),
        node("Reshape", "repeated all", "values"),
        node("Transpose", "values", "turned", perm=[0, 1, 3, 2]),
        node("Mul", "turned half", "keys"),
        node("Add", "noise mean", "queries"),
        node("MatMul", "queries keys", "s"),
    ]
    repeats = [1] * 5
    repeats[axis] = 2
    constants = {"mask": noise(6, 6), "noise": noise(2, 6, 6, 2), "half": 0.5, "filler": 0.0}
    shapes = {"heads": [2, 3, 6, 2], "axis": [axis], "repeats": repeats, "all": [2, 6, 6, 2]}
    [y], operations = run(guarded("s", *before), constants | shapes)
    values = np.stack([X.reshape(2, 3, 6, 2)] * 2, axis).reshape(2, 6, 6, 2)
    scores = (X.mean() + constants["noise"]) @ values.swapaxes(2, 3) / 2 + constants["mask"]
    assert_same(y, softmax(scores) @ values)
    assert operations[-1] == "Attention"
    assert ("Reshape" not in operations) == shared


@pytest.mark.parametrize(("unfolded", "fused"), [([2, 3, 2, 2], True), ([2, 1, 3, 4], False)])
def test_attention_whose_heads_are_unfolded_for_the_mask(unfolded, fused):
    nodes = [
        node("Reshape", "x folded", "q"),
        node("Transpose", "q", "keys", perm=[0, 2, 1]),
        node("MatMul", "q keys", "s"),
        node("Reshape", "s unfolded", "apart"),
        node("Add", "apart mask", "masked"),
        node("Reshape", "masked square", "together"),
        node("Softmax", "together", "p", axis=-1),
        node("MatMul", "p q"),
    ]
    mask = noise(2, 1, *unfolded[2:])
    shapes = {"folded": [6, 2, 6], "unfolded": unfolded, "square": [6, 2, 2]}
    [y], operations = run(nodes, shapes | {"mask": mask})
    q = X.reshape(6, 2, 6)
    scores = (q @ q.swapaxes(1, 2)).reshape(unfolded) + mask
    assert_same(y, softmax(scores.reshape(6, 2, 2)) @ q)
    assert ("Attention" in operations) == fused


def test_attention_in_float16_with_its_softmax_in_float32():
    nodes = [
        node("Cast", "x", "h", to=TensorProto.FLOAT16),
        node("MatMul", "h h", "s"),
        node("Cast", "s", "wide", to=TensorProto.FLOAT),
        node("Div", "wide scale", "scaled"),
        node("Add", "mask scaled", "masked"),
        node("Softmax", "masked", "p", axis=-1),
        node("Cast", "p", "weights", to=TensorProto.FLOAT16),
        node("MatMul", "weights h"),
    ]
    mask = noise(2, 6, 6)
    [y], operations = run(nodes, {"mask": mask, "scale": 3.0})
    assert_same(y, np.float16(softmax(X @ X / 3 + mask) @ X), 5e-3)
    assert operations == ["Cast", "Attention"]


def test_a_norm_between_casts_is_one_layer():
    nodes = [
        node("Cast", "x", "h", to=TensorProto.FLOAT16),
        node("Cast", "h", "wide", to=TensorProto.FLOAT),
        node("LayerNormalization", "wide gain", "normal"),
        node("Cast", "normal", to=TensorProto.FLOAT16),
    ]
    [y], operations = run(nodes, {"gain": np.ones(6, np.float32)})
    assert_same(y, np.float16((X - X.mean(2, keepdims=True)) / X.std(2, keepdims=True)), 5e-3)
    assert operations == ["Cast", "LayerNormalization"]
