"""ONNX's operators against NumPy, where ONNX's own node cases don't reach."""

import math

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from arrays import noise, softmax
from onnx_models import assert_same, build, check, floats, ints, load, node

erf = np.vectorize(math.erf, otypes=[float])
ML = "ai.onnx.ml"
BROADCASTS = [((), ()), ((3, 1, 5), (4, 1)), ((), (2, 17)), ((2, 0, 3), (1, 3))]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def numbers(shape, kind="f4", seed=0):
    """From 1 to 9 in size, so that they can divide."""
    random = np.random.default_rng(seed)
    signs = 1 if np.dtype(kind).kind == "u" else random.choice([-1, 1], shape)
    return np.asarray(random.integers(1, 10, shape) * signs).astype(kind)


UNARY = {
    "Abs": np.abs,
    "Ceil": np.ceil,
    "Cos": np.cos,
    "Erf": erf,
    "Exp": np.exp,
    "Floor": np.floor,
    "Gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "HardSigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "IsNaN": np.isnan,
    "LeakyRelu": lambda x: np.where(x < 0, 0.01 * x, x),
    "Neg": np.negative,
    "Reciprocal": np.reciprocal,
    "Relu": lambda x: np.maximum(x, 0),
    "Round": np.round,
    "Sigmoid": sigmoid,
    "Sign": np.sign,
    "Sin": np.sin,
    "Softplus": lambda x: np.log1p(np.exp(x)),
    "Tanh": np.tanh,
}


@pytest.mark.parametrize("operation", UNARY)
def test_functions_of_one(operation):
    for shape in (), (0, 2), (3, 33):
        x = np.asarray(numbers(shape) / np.float32(2))
        check(operation, [x], UNARY[operation](x))


BINARY = {
    "Add": np.add,
    "Div": lambda a, b: np.asarray(a / b).astype(a.dtype),
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Max": np.maximum,
    "Min": np.minimum,
    "Mul": np.multiply,
    "Sub": np.subtract,
}


@pytest.mark.parametrize("operation", BINARY)
@pytest.mark.parametrize("kind", ["f4", "f8", "i8", "u1"])
def test_functions_of_two_broadcast(operation, kind):
    for first, second in BROADCASTS:
        a, b = numbers(first, kind), numbers(second, kind, 1)
        check(operation, [a, b], BINARY[operation](a, b))


def test_logic():
    a, b = np.array([[False], [True]]), np.array([False, True])
    for operation, wanted in ("And", a & b), ("Or", a | b), ("Xor", a ^ b):
        check(operation, [a, b], wanted)
    check("Where", [a, ints(1, 2), ints(3)], np.where(a, ints(1, 2), 3))


def test_integers_keep_every_digit():
    large = 2**62 + 1
    check("Equal", [ints(large), ints(large - 1)], [False])
    check("Div", [ints(large), ints(1)], ints(large))
    check("Pow", [ints(3), ints(39)], ints(3**39))
    check("Mod", [ints(-7, 7), ints(3, -3)], ints(2, -2))
    check("Mod", [ints(-7, 7), ints(3, -3)], ints(-1, 1), fmod=1)


def test_casts():
    check("Cast", [floats(-1.9, 1.9)], ints(-1, 1), to=TensorProto.INT64)
    check("Cast", [floats(0, -0.0, 0.1, np.nan)], [False, False, True, True], to=TensorProto.BOOL)
    check("Cast", [ints(200, -129)], np.int8([-56, 127]), to=TensorProto.INT8)
    check("CastLike", [floats(1e5, 0.1), np.float16(0)], np.float16([np.inf, 0.1]))


@pytest.mark.parametrize("kind", ["f2", "f4", "f8"])
def test_clips_absent_bounds_are_finite(kind):
    x, most = np.array([-np.inf, -1, 1, np.inf], kind), np.finfo(kind).max
    zero, one = np.zeros((), kind), np.ones((), kind)
    check("Clip", [x], np.array([-most, -1, 1, most], kind))
    check("Clip", [x, zero], np.array([0, 0, 1, most], kind))
    check("Clip", [x, None, zero], np.array([-most, -1, 0, 0], kind))
    check("Clip", [x, one, zero], np.zeros(4, kind))


@pytest.mark.parametrize(
    "bounds", [np.float64([0, 0.9, 0.3]), floats(0.4, 2.4, 0.1), ints(5, -5, -3), ints(5, 0, 1)]
)
def test_range_counts_as_numpy_does(bounds):
    check("Range", list(bounds), np.arange(*bounds.tolist()).astype(bounds.dtype))


REDUCTIONS = {
    "ReduceL1": lambda x, **how: np.abs(x).sum(**how),
    "ReduceL2": lambda x, **how: np.sqrt((x * x).sum(**how)),
    "ReduceMax": np.max,
    "ReduceMean": np.mean,
    "ReduceMin": np.min,
    "ReduceProd": np.prod,
    "ReduceSum": np.sum,
    "ReduceSumSquare": lambda x, **how: (x * x).sum(**how),
}


@pytest.mark.parametrize("operation", REDUCTIONS)
def test_reductions_take_axes_as_their_opset_has_them(operation):
    x, reduce = noise(3, 4, 5), REDUCTIONS[operation]
    check(operation, [x], reduce(x, keepdims=True))
    check(operation, [x, ints(-1, 0)], reduce(x, axis=(0, 2)), keepdims=0)
    check(operation, [x], reduce(x, axis=1, keepdims=True), axes=[1], opset=11)


def test_reductions_of_nothing():
    x = np.zeros((2, 0), "f4")
    for operation, wanted in ("ReduceSum", 0), ("ReduceMax", -np.inf), ("ReduceMin", np.inf):
        check(operation, [x, ints(1)], floats(wanted, wanted), keepdims=0)
    check("ReduceSum", [noise(2, 3), ints()], noise(2, 3), noop_with_empty_axes=1)


def test_ties_go_to_the_first_or_the_last():
    x = floats([1, 3, 3, 1])
    check("ArgMax", [x], ints([1]), axis=1)
    check("ArgMax", [x], ints([2]), axis=1, select_last_index=1)
    check("ArgMin", [x], ints(3), axis=-1, select_last_index=1, keepdims=0)


def test_softmax_flattened_before_opset_13():
    x = noise(2, 3, 4)
    check("Softmax", [x], softmax(x.reshape(2, 12)).reshape(x.shape), opset=12)
    check("Softmax", [x], softmax(x), opset=13)
    check("LogSoftmax", [x], np.log(softmax(x.T).T), axis=0)


def test_attributes_that_became_inputs():
    x = noise(4, 1, 3)
    check("Squeeze", [x], x[:, 0], axes=[-2], opset=12)
    check("Unsqueeze", [x], x[None, ..., None], axes=[4, 0], opset=12)
    check("Split", [x], x[:1], x[1:], split=[1, 3], opset=12)
    check("Clip", [x], x.clip(-0.5, 0.25), min=-0.5, max=0.25, opset=10)
    check("Slice", [x], x[..., 1:], starts=[1], ends=[99], axes=[2], opset=9)
    check("Pad", [floats(1)], floats(7, 1), pads=[1, 0], value=7.0, opset=10)
    check("Dropout", [x], x, ratio=0.5, opset=10)
    check("Add", [x, x[0]], x + x[0], broadcast=1, opset=6)


def test_slices():
    x, end = noise(5, 6), 2**63 - 1
    check("Slice", [x, ints(-1), ints(-end - 1), ints(1), ints(-2)], x[:, ::-2])
    check("Slice", [x, ints(1, 4), ints(end, 2)], x[1:, 4:2])
    check("Slice", [x, ints(0), ints(end), None, ints(end)], x[:1])


def test_shapes():
    x = noise(2, 3, 4)
    check("Reshape", [x, ints(0, -1)], x.reshape(2, 12))
    check("Reshape", [x[:0], ints(12, 0)], np.zeros((12, 0), "f4"), allowzero=1)
    check("Flatten", [x], x.reshape(24, 1), axis=3)
    check("Expand", [x[:, :1], ints(2, 1, 5, 1)], np.broadcast_to(x[:, :1], (2, 2, 5, 4)))
    check("Shape", [x], ints(3, 4), start=-2, end=9)
    check("Size", [x], np.int64(24))
    check("Split", [x], x[:, :2], x[:, 2:], axis=1, num_outputs=2)
    check("Concat", [x, x[:, :0], x[:, :1]], np.concatenate([x, x[:, :1]], 1), axis=-2)
    check("Tile", [x, ints(2, 1, 3)], np.tile(x, (2, 1, 3)))
    check("ConstantOfShape", [ints()], np.float32(0))


def test_indexing():
    x, chosen = noise(3, 4), ints([-1, 0], [2, 2], [1, -4])
    check("Gather", [x, chosen], x[:, chosen], axis=1)
    check("Gather", [x, np.int32(-1)], x[-1])
    check("GatherElements", [x, chosen], np.take_along_axis(x, chosen, 1), axis=1)
    check("Trilu", [x, np.int64(-1)], np.tril(x, -1), upper=0)
    check("CumSum", [x, np.int64(0)], x[::-1].cumsum(0)[::-1] - x, reverse=1, exclusive=1)
    for mode in "constant", "edge", "reflect", "wrap":
        check("Pad", [x, ints(2, 0, 1, 3)], np.pad(x, [(2, 1), (0, 3)], mode), mode=mode)


@pytest.mark.parametrize(
    "shapes", [((5,), (5,)), ((5,), (2, 5, 3)), ((2, 1, 17, 5), (3, 5, 18)), ((2, 0), (0, 3))]
)
@pytest.mark.parametrize("kind", ["f4", "f8", "i4"])
def test_matmul(shapes, kind):
    a, b = numbers(shapes[0], kind), numbers(shapes[1], kind, 1)
    check("MatMul", [a, b], a @ b)


def test_gemm():
    a, b, c = noise(5, 3), noise(4, 5), noise(3, 1)
    check("Gemm", [a, b, c], 2 * a.T @ b.T - c, transA=1, transB=1, alpha=2.0, beta=-1.0)


def windows(x, kernel, stride, dilation, pads, filler=0):
    """Along the last axis, with the taps as a new one."""
    padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [pads], constant_values=filler)
    reach = (kernel - 1) * dilation + 1
    return np.lib.stride_tricks.sliding_window_view(padded, reach, -1)[..., ::stride, ::dilation]


@pytest.mark.parametrize("sides", [1, 2, 3])
@pytest.mark.parametrize(("mode", "pads"), [("SAME_UPPER", (1, 2)), ("SAME_LOWER", (2, 1))])
def test_windows_of_any_rank(sides, mode, pads):
    def widened(array):
        return array.reshape(array.shape[:2] + (1,) * (sides - 1) + array.shape[2:])

    x, w, bias = noise(2, 4, 10), noise(6, 2, 3), noise(6)
    ones = [1] * (sides - 1)
    how = {"auto_pad": mode, "kernel_shape": [*ones, 3], "strides": [*ones, 2]}
    how["dilations"] = [*ones, 2]
    taps = windows(x, 3, 2, 2, pads).reshape(2, 2, 2, 5, 3)
    y = np.einsum("ngcok,gfck->ngfo", taps, w.reshape(2, 3, 2, 3)).reshape(2, 6, 5)
    check("Conv", [widened(x), widened(w), bias], widened(y + bias[:, None]), group=2, **how)
    taps = windows(x, 3, 2, 2, pads, np.nan)
    check("MaxPool", [widened(x)], widened(np.nanmax(taps, -1)), **how)
    check("AveragePool", [widened(x)], widened(np.nanmean(taps, -1)), **how)


def test_an_overhanging_average_counts_padding_only_if_no_pads_are_named():
    x = floats([[1, 2, 6]])
    how = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1}
    check("AveragePool", [x], floats([[1.5, 6]]), **how)
    check("AveragePool", [x], floats([[1.5, 6]]), count_include_pad=1, pads=[0, 0], **how)
    check("AveragePool", [x], floats([[1.5, 3]]), count_include_pad=1, **how)


def test_max_pools_indices_count_through_the_channels():
    x = floats([[[0, 9], [1, 2]], [[0, 1], [9, 2]]])
    for order, indices in (0, ints(1, 6)), (1, ints(2, 5)):
        wanted = floats(9, 9).reshape(1, 2, 1, 1), indices.reshape(1, 2, 1, 1)
        check("MaxPool", [x], *wanted, kernel_shape=[2, 2], storage_order=order)


def test_norms():
    x, scale, bias = noise(2, 3, 4), noise(3, 1), noise(3, 1, seed=1)
    mean, inverse = x.mean((1, 2), keepdims=True), (x.var((1, 2), keepdims=True) + 1e-5) ** -0.5
    check("LayerNormalization", [x, scale], (x - mean) * inverse * scale, mean, inverse, axis=1)
    y = (x - x.mean(2, keepdims=True)) / np.sqrt(x.var(2, keepdims=True) + 1e-5)
    check("InstanceNormalization", [x, scale[:, 0], bias[:, 0]], y * scale + bias)
    vectors = [vector[:, 0] for vector in (scale, bias, bias, scale**2)]
    y = (x - bias) / np.sqrt(scale**2 + 0.5) * scale + bias
    check("BatchNormalization", [x, *vectors], y, epsilon=0.5)


def lstm_step(x, h, c, w, r):
    i, o, f, g = np.split(w @ x + r @ h, 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


def gru_step(x, h, c, w, r):
    fed, recalled = np.split(w @ x, 3), np.split(r, 3)
    update, reset = (sigmoid(fed[i] + recalled[i] @ h) for i in (0, 1))
    return (1 - update) * np.tanh(fed[2] + recalled[2] @ (reset * h)) + update * h, c


@pytest.mark.parametrize(
    ("operation", "step", "gates"), [("LSTM", lstm_step, 4), ("GRU", gru_step, 3)]
)
@pytest.mark.parametrize("lengths", [[4, 4, 4], [4, 2, 0]])
def test_recurrences_run_both_ways_over_each_length(operation, step, gates, lengths):
    x, w, r, first = noise(4, 3, 2), noise(2, gates * 5, 2), noise(2, gates * 5, 5), noise(2, 3, 5)
    y, last = np.zeros((4, 2, 3, 5)), np.zeros((2, 3, 5))
    for way, row in np.ndindex(2, 3):
        h, c = first[way, row], 0
        for time in range(lengths[row])[:: -1 if way else 1]:
            h, c = step(x[time, row], h, c, w[way], r[way])
            y[time, way, row] = last[way, row] = h
    inputs = [x, w, r, None, np.int32(lengths), first]
    check(operation, inputs, y, last, direction="bidirectional", hidden_size=5)


def test_quantising_rounds_to_even_and_saturates():
    x = floats([0.5, 1.5, 2.5, 1e9], [1, 3, 5, -1e9])
    scales, zeros, steps = floats(1, 2), np.int8([0, 1]), np.int8([[0, 2, 2, 127], [1, 3, 3, -128]])
    check("QuantizeLinear", [x, scales, zeros], steps, axis=0)
    check("DequantizeLinear", [steps, scales, zeros], [[0.0, 2, 2, 127], [0, 4, 4, -258]], axis=0)
    blocks = floats([1, 2], [3, 4])
    check("DequantizeLinear", [steps, blocks], steps * blocks[:, [0, 0, 0, 1]], block_size=3)
    check("DynamicQuantizeLinear", [floats(0, 0)], np.uint8([0, 0]), np.float32(1), np.uint8(0))


def test_integer_products_take_zero_points_by_row_and_column():
    a, b = numbers((3, 5), "u1") * np.uint8(28), numbers((5, 4), "i1") * np.int8(14)
    rows, columns = np.uint8([0, 128, 255]), np.int8([-128, 0, 1, 127])
    left, right = a.astype("i4") - rows[:, None], b.astype("i4") - columns
    check("MatMulInteger", [a, b, rows, columns], left @ right)
    check("MatMulInteger", [a, b, rows[1]], (a.astype("i4") - 128) @ b)
    scales, one, step, zero = floats(1, 0.5, 0.25), np.float32(1), np.float32(256), np.int8(0)
    wanted = np.round(left @ b[:, 0] * scales / step).clip(-128, 127).astype("i1")
    check("QLinearMatMul", [a, scales, rows, b[:, 0].copy(), one, zero, step, zero], wanted)


def test_a_sparse_constant():
    parts = [numpy_helper.from_array(array) for array in (floats(5, 7), ints(1, 3))]
    check(
        "Constant",
        [],
        floats([0, 5], [0, 7]),
        sparse_value=helper.make_sparse_tensor(*parts, [2, 2]),
    )


def test_what_converters_put_around_trees():
    x = floats([3, -4], [0, 0])
    check("Scaler", [x], (x - 1) * floats(2, 3), offset=[1.0], scale=[2.0, 3.0], domain=ML)
    for norm, size in ("MAX", 3), ("L1", 7), ("L2", 5):
        check("Normalizer", [x], x / size, norm=norm, domain=ML)
    how = {"imputed_value_floats": [8.0, 9.0], "domain": ML}
    check("Imputer", [x], floats([3, -4], [8, 9]), **how)
    check("Imputer", [floats([0, np.nan])], floats([0, 9]), replaced_value_float=np.nan, **how)
    how = {"imputed_value_int64s": [5], "replaced_value_int64": -1, "domain": ML}
    check("Imputer", [ints([-1, 2])], ints([5, 2]), **how)
    check("ArrayFeatureExtractor", [x, ints(1)], x[:, 1:], domain=ML)
    check("ArrayFeatureExtractor", [ints(4, 7), ints([1], [0], [1])], ints([7, 4, 7]), domain=ML)


def test_one_session_follows_new_shapes_and_the_elements_that_decide_them():
    nodes = [
        node("Relu", "x", "a"),
        node("Abs", "rows", "b"),
        node("Concat", "b rest", "shape", axis=0),
        node("Reshape", "a shape"),
    ]
    session = load(build(nodes, {"x": noise(1), "rows": ints(1)}, {"rest": ints(-1)}))
    for size, rows in (12, 3), (12, -4), (24, 3), (12, 3):
        [y] = session.run(None, {"x": noise(size), "rows": ints(rows)})
        assert_same(y, noise(size).clip(0).reshape(abs(rows), -1))


def test_a_log_probability_near_zero_keeps_its_digits():
    x = floats(0, -20, -21, -90)
    for card in "everything", "telum-1":
        [y] = load(build([node("LogSoftmax", "x")], {"x": x}), capabilities=card).run(
            None, {"x": x}
        )
        np.testing.assert_allclose(y[0], -np.log1p(np.exp(-20) + np.exp(-21)), rtol=1e-6)


@pytest.mark.parametrize("shape", [(3, 3, 3), (1, 4, 1)])
@pytest.mark.parametrize(("top", "sum"), [(0, 0), (1, 1), (2, 2), (1, 2)])
def test_a_softmax_that_is_spelt_out_is_fused_if_its_axes_agree(shape, top, sum):
    nodes = [
        node("ReduceMax", "x top", "most"),
        node("Sub", "x most", "below"),
        node("Exp", "below", "powers"),
        node("ReduceSum", "powers sum", "total"),
        node("Div", "powers total"),
    ]
    x = noise(*shape)
    session = load(build(nodes, {"x": x}, {"top": ints(top), "sum": ints(sum)}))
    powers = np.exp(x - x.max(top, keepdims=True))
    assert_same(session.run(None, {"x": x})[0], powers / powers.sum(sum, keepdims=True))
    assert (len(session.last_report.layers) == 1) == (top == sum)


def test_erfc():
    check("Erfc", [floats(-1, 3)], [math.erfc(-1), math.erfc(3)])
