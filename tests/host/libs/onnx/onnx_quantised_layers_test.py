"""A quantised dense layer stays on the card, in each of the forms that files give it."""

import numpy as np
import pytest
from onnx import TensorProto

from arrays import noise
from onnx_models import assert_same, build, load, node

X = noise(2, 9, 70)
COLUMNS = 80
RANDOM = np.random.default_rng(5)
FORMS = pytest.mark.parametrize("shape", [(), (COLUMNS,)], ids=["by tensor", "by column"])
TYPES = pytest.mark.parametrize("kind", [np.int8, np.uint8])


def layer(kind, shape):
    def integers(*sizes):
        return RANDOM.integers(np.iinfo(kind).min, np.iinfo(kind).max, sizes, kind, endpoint=True)

    return {
        "w": integers(70, COLUMNS),
        "wz": integers(*shape),
        "ws": RANDOM.uniform(0.001, 0.002, shape).astype(np.float32),
        "b": noise(COLUMNS),
    }


def steps(x, scale, zero):
    """Less the zero point."""
    limits = np.iinfo(zero.dtype)
    return np.clip(np.rint(x / scale) + zero, limits.min, limits.max) - zero


def calibrated(x):
    scale = (x.max() - x.min()) / np.float32(255)
    return scale, np.uint8(np.rint(-x.min() / scale))


def sums(activations, constants):
    return activations.astype(np.float64) @ (constants["w"].astype(np.float64) - constants["wz"])


def run(nodes, constants, outputs="y", **options):
    session = load(build(nodes, {"x": X}, constants, outputs, opset=17), **options)
    return session.run(None, {"x": X}), session.last_report


DYNAMIC = [
    node("DynamicQuantizeLinear", "x", "q s z"),
    node("MatMulInteger", "q w z wz", "i"),
    node("Cast", "i", "f", to=TensorProto.FLOAT),
]
SCALINGS = {
    "together": [node("Mul", "s ws", "k"), node("Mul", "f k", "p")],
    "activations first": [node("Mul", "s f", "k"), node("Mul", "k ws", "p")],
    "weights first": [node("Mul", "f ws", "k"), node("Mul", "k s", "p")],
}


@FORMS
@TYPES
@pytest.mark.parametrize("scaling", SCALINGS)
def test_the_dynamic_form_is_two_layers_in_one_list(kind, shape, scaling):
    constants = layer(kind, shape)
    nodes = [*DYNAMIC, *SCALINGS[scaling], node("Add", "b p")]
    scale, zero = calibrated(X)
    wanted = sums(steps(X, scale, zero), constants) * scale * constants["ws"] + constants["b"]
    [y], report = run(nodes, constants)
    assert_same(y, wanted)
    assert (len(report.layers), report.host_layers, report.lists) == (2, 0, 1)
    for card in "telum-1", "telum-2":
        assert_same(run(nodes, constants, capabilities=card)[0][0], wanted)


def test_sums_that_are_also_an_output_keep_their_value():
    constants = layer(np.int8, ())
    [_, i], _ = run([*DYNAMIC, *SCALINGS["together"]], constants, "p i")
    assert_same(i, sums(steps(X, *calibrated(X)), constants).astype(np.int32))


def test_a_zero_point_from_the_card_is_there_before_the_host_reads_it():
    constants = layer(np.int8, ()) | {"one": np.float32(1), "none": np.uint8(0)}
    nodes = [
        DYNAMIC[0],
        node("QuantizeLinear", "x one none", "a"),
        node("MatMulInteger", "a w z wz"),
    ]
    wanted = sums(steps(X, 1, np.uint8(0)) - calibrated(X)[1], constants)
    assert_same(run(nodes, constants)[0][0], wanted.astype(np.int32))


def static(kind, shape):
    points = {"xz": kind(100), "yz": kind(90), "xs": np.float32(0.03), "ys": np.float32(0.05)}
    constants = layer(kind, shape) | points
    real = sums(steps(X, points["xs"], points["xz"]), constants) * points["xs"] * constants["ws"]
    return constants, real


@FORMS
@TYPES
def test_qlinear_matmul(kind, shape):
    constants, real = static(kind, shape)
    nodes = [
        node("QuantizeLinear", "x xs xz", "q"),
        node("QLinearMatMul", "q xs xz w ws wz ys yz", "r"),
        node("DequantizeLinear", "r ys yz"),
    ]
    [y], report = run(nodes, constants)
    assert_same(y, steps(real, constants["ys"], constants["yz"]) * constants["ys"])
    assert report.host_layers == 0


@FORMS
@TYPES
@pytest.mark.parametrize("operation", ["MatMul", "Gemm"])
def test_the_qdq_form_multiplies_bytes(kind, shape, operation):
    constants, real = static(kind, shape)
    product = [node("MatMul", "a weights", "p"), node("Add", "p b")]
    if operation == "Gemm":
        constants["w"] = constants["w"].T
        product = [node("Gemm", "a weights b", transB=1)]
    nodes = [
        node("Flatten", "x", "rows", axis=2),
        node("QuantizeLinear", "rows xs xz", "q"),
        node("DequantizeLinear", "q xs xz", "a"),
        node("DequantizeLinear", "w ws wz", "weights", axis=int(operation == "MatMul")),
        *product,
    ]
    wanted = real.reshape(-1, COLUMNS) + constants["b"]
    [y], report = run(nodes, constants)
    assert_same(y, wanted)
    assert report.host_layers == 0
    assert report.layers[-1].operation == "MatMulInteger+Cast+Mul+Add"
    assert_same(run(nodes, constants, capabilities="telum-2")[0][0], wanted)


def test_weights_with_a_scale_for_each_row_are_multiplied_as_floats():
    constants = static(np.int8, ())[0] | {"ws": np.abs(noise(70)) / 99}
    nodes = [
        node("QuantizeLinear", "x xs xz", "q"),
        node("DequantizeLinear", "q xs xz", "a"),
        node("DequantizeLinear", "w ws", "weights", axis=0),
        node("MatMul", "a weights"),
    ]
    [y], report = run(nodes, constants)
    activations = steps(X, constants["xs"], constants["xz"]) * constants["xs"]
    assert_same(y, activations @ (constants["w"] * constants["ws"][:, None]), 1e-4)
    assert report.host_layers == 0
