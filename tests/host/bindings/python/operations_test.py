"""Each operation and option reaches the accelerator. The C++ tests check the arithmetic."""

import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from arrays import assert_close, noise, softmax
from caper.tensor import Accelerator, Quantised

X, ROW = noise(3, 4, 6), noise(6)
POSITIVE = np.abs(X) + 0.5


@pytest.fixture(scope="module")
def card():
    return Accelerator()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "minimum", "maximum"])
def test_pairs_broadcast(card, name):
    assert_close(getattr(card, name)(X, ROW), getattr(np, name)(X, ROW))
    assert_close(getattr(card, name)(2, X), getattr(np, name)(2, X))


@pytest.mark.parametrize(
    ("name", "x", "options", "expected"),
    [
        ("log", POSITIVE, {}, np.log(POSITIVE)),
        ("exp", X, {}, np.exp(X)),
        ("sqrt", POSITIVE, {}, np.sqrt(POSITIVE)),
        ("inverse_sqrt", POSITIVE, {"epsilon": 1}, (POSITIVE + 1) ** -0.5),
        ("relu", X, {"clip": 1}, X.clip(0, 1)),
        ("leaky_relu", X, {"slope": 0.25, "clip": 1}, np.where(X < 0, X / 4, X.clip(0, 1))),
        ("gelu", X, {}, X / 2 * (1 + np.tanh((2 / math.pi) ** 0.5 * (X + 0.044715 * X**3)))),
        ("gelu_erf", X, {}, X / 2 * (1 + np.vectorize(math.erf)(X / 2**0.5))),
        ("tanh", X, {}, np.tanh(X)),
        ("sigmoid", X, {}, sigmoid(X)),
        ("transform", X.astype(np.float16), {}, X.astype(np.float16)),
        ("softmax", X, {"axis": 0, "log": True}, np.log(softmax(X.T).T)),
        ("softmax", X, {"count": 2}, np.pad(softmax(X[..., :2]), [(0, 0), (0, 0), (0, 4)])),
        ("l2_normalise", X, {"axis": 1}, X / np.linalg.norm(X, axis=1, keepdims=True)),
        ("l2_normalise", X, {"epsilon": 100}, X / 100),
    ],
)
def test_one_input(card, name, x, options, expected):
    assert_close(getattr(card, name)(x, **options), expected)


def test_norms(card):
    bias, variance = noise(6, seed=1), POSITIVE[0, 0]
    assert_close(
        card.batch_norm(X, ROW, bias, mean=X[0, 0], variance=variance, epsilon=0.5, axis=2),
        (X - X[0, 0]) / np.sqrt(variance + 0.5) * ROW + bias,
    )
    centred = X - X.mean((1, 2), keepdims=True)
    assert_close(
        card.layer_norm(X, ROW, bias, epsilon=0.5, axes=2),
        centred / np.sqrt(X.var((1, 2), keepdims=True) + 0.5) * ROW + bias,
    )
    assert_close(card.rms_norm(X, ROW), X / np.sqrt((X**2).mean(-1, keepdims=True) + 1e-5) * ROW)


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "argmin", "argmax"])
def test_reductions(card, name):
    expected = getattr(X, name)(axis=1)
    reduced = card.reduce(X, name, axis=-2)
    assert reduced.dtype == expected.dtype
    assert_close(reduced, expected)


def test_other_operations_along_axes(card):
    assert_close(card.reduce(X, "sum", axis=(0, 2), keepdims=True), X.sum((0, 2), keepdims=True))
    assert_close(card.reduce(ROW, "sum"), ROW.sum())
    mean, variance = card.moments(X, axis=1, sample=True)
    assert_close(mean, X.mean(1))
    assert_close(variance, X.var(1, ddof=1))
    assert_close(card.distance(X, ROW), np.linalg.norm(X - ROW, axis=-1))


def test_rotary(card):
    angles = noise(4, 3)
    turned = (X[..., :3] + 1j * X[..., 3:]) * np.exp(1j * angles)
    halves = card.rotary(X, np.cos(angles), np.sin(angles))
    assert_close(halves, np.concatenate([turned.real, turned.imag], -1))
    pairs = card.rotary(X, np.cos(angles), np.sin(angles), interleaved=True)
    assert_close(pairs.view(np.complex64), X.view(np.complex64) * np.exp(1j * angles))


def test_matmul(card):
    b, bias = noise(5, 6), noise(5)
    product = card.matmul(X, b, bias, transpose_b=True, scale=0.5, relu=True, clip=1)
    assert_close(product, (X @ b.T / 2 + bias).clip(0, 1))
    assert_close(card.matmul(X, X[0], transpose_a=True), X.swapaxes(1, 2) @ X[0])


@pytest.mark.parametrize(
    ("compare", "expected"),
    [
        (">", [0, 0, 1]),
        (">=", [0, 1, 1]),
        ("==", [0, 1, 0]),
        ("!=", [1, 0, 1]),
        ("<=", [1, 1, 0]),
        ("<", [1, 0, 0]),
    ],
)
def test_comparisons(card, compare, expected):
    product = card.matmul(np.float32([[1]]), np.float32([[1, 2, 3]]), 2, compare=compare)
    assert product.tolist() == [expected]


def test_int8():
    card = Accelerator(precision="int8")
    steps = card.transform(X, out=Quantised(np.empty(X.shape, np.int8), 0.125, 3))
    assert (steps == np.rint(X * 8) + 3).all()
    rounded = np.rint(X * 8) / 8
    product = card.matmul(Quantised(steps, 0.125, 3), Quantised(X[0].T, 0.125))
    assert_close(product, rounded @ rounded[0].T)


def windows(images, kernel, stride, sides, dilation=1, fill=0.0):
    top, left, bottom, right = sides
    padded = np.pad(images, [(0, 0), (0, 0), (top, bottom), (left, right)], constant_values=fill)
    spans = [(size - 1) * dilation + 1 for size in kernel]
    every = sliding_window_view(padded, spans, (2, 3))
    return every[:, :, :: stride[0], :: stride[1], ::dilation, ::dilation]


@pytest.mark.parametrize(
    ("padding", "sides"),
    [
        (0, (0, 0, 0, 0)),
        (1, (1, 1, 1, 1)),
        ((1, 0), (1, 0, 1, 0)),
        ((1, 0, 2, 1), (1, 0, 2, 1)),
        ("same", (1, 0, 1, 1)),
    ],
)
def test_windows(card, padding, sides):
    images, kernel, bias = noise(2, 3, 9, 8), noise(5, 3, 3, 2), noise(5)
    options = {"stride": (2, 1), "padding": padding}
    zeros, gaps = (windows(images, (3, 2), (2, 1), sides, fill=fill) for fill in (0, np.nan))
    assert_close(
        card.convolution(images, kernel, bias, relu=True, clip=3, **options),
        (np.einsum("nchwij,fcij->nfhw", zeros, kernel) + bias[:, None, None]).clip(0, 3),
    )
    assert_close(card.max_pool(images, (3, 2), **options), np.nanmax(gaps, (4, 5)))
    assert_close(card.average_pool(images, (3, 2), **options), np.nanmean(gaps, (4, 5)))
    assert_close(
        card.average_pool(images, (3, 2), count_padding=True, **options), zeros.mean((4, 5))
    )


def test_groups_dilation_and_the_default_stride(card):
    images, kernel = noise(1, 3, 9, 8), noise(3, 1, 3, 3)
    sums = np.einsum("nchwij,cij->nchw", windows(images, (3, 3), (1, 1), [0] * 4, 2), kernel[:, 0])
    assert_close(card.convolution(images, kernel, groups=3, dilation=2), sums)
    assert_close(card.convolution(images, kernel, depthwise=True, dilation=2), sums)
    assert_close(card.max_pool(images, 2), windows(images, (2, 2), (2, 2), [0] * 4).max((4, 5)))


def test_lstm(card):
    weights, recurrent, bias = noise(8, 6), noise(8, 2), noise(2, 8)
    hidden, cell = first = noise(2, 4, 2)
    last = np.empty_like(first)
    out = card.lstm(
        X,
        weights,
        recurrent,
        input_bias=bias[0],
        hidden_bias=bias[1],
        first_hidden=hidden,
        first_cell=cell,
        last_hidden=last[0],
        last_cell=last[1],
        gates="pytorch",
    )
    for time, x in enumerate(X):
        i, f, c, o = np.split(x @ weights.T + hidden @ recurrent.T + bias.sum(0), 4, -1)
        cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(c)
        hidden = sigmoid(o) * np.tanh(cell)
        assert_close(out[time], hidden)
    assert_close(last, [hidden, cell])


def test_gru(card):
    weights, recurrent = noise(2, 6, 6), noise(2, 6, 2)
    out = card.gru(X, weights, recurrent, direction="both", reset_before_linear=True)
    for way, times in enumerate([(0, 1, 2), (2, 1, 0)]):
        hidden = np.zeros((4, 2))
        for time in times:
            given = X[time] @ weights[way].T
            z, r = np.split(sigmoid(given + hidden @ recurrent[way].T)[:, :4], 2, -1)
            new = np.tanh(given + (r * hidden) @ recurrent[way].T)[:, 4:]
            hidden = (1 - z) * new + z * hidden
            assert_close(out[time, way], hidden)


def test_attention_in_one_piece_and_in_pages(card):
    query, key, value, mask = noise(2, 3, 8), noise(2, 12, 8), noise(2, 12, 5), noise(3, 10)
    scores = query @ key[:, :10].swapaxes(1, 2) * 0.5 + mask
    expected = softmax(np.where(np.tri(3, 10, 7), scores, -np.inf)) @ value[:, :10]
    options = {"mask": mask, "causal": True, "scale": 0.5}
    assert_close(card.attention(query, key[:, :10], value[:, :10], **options), expected)
    key_pages = [page.copy() for page in np.split(key, 3, axis=1)]
    value_pages = np.split(value, 3, axis=1)
    assert_close(card.paged_attention(query, key_pages, value_pages, 10, **options), expected)


def test_attention_may_drop_nan(card):
    mask = np.float32([[0, np.nan, 0]])
    assert np.isnan(card.attention(X[0, :1], X[1, :3], X[2, :3], mask=mask)).all()
    assert not card.attention(X[0, :1], X[1, :3], X[2, :3], mask=mask, drop_nan=True).any()


def test_dynamic_quantisation(card):
    a, b = np.float32([[-102, 408], [0, 3]]), np.uint8([[1, 200], [7, 9]])
    scale, zero_point = card.calibrate(a, axis=(0, 1))
    assert (scale, zero_point) == (2, 51)
    columns = {"scales": np.float32([1, 0.5]), "b_zero_points": np.uint8([3, 100])}
    product = card.matmul(a, b, a_scale=scale, a_zero_point=zero_point, **columns)
    assert_close(product, np.float32([[-102, 408], [0, 4]]) @ [[-2, 50], [4, -45.5]])


def test_embedding(card):
    table, bags = noise(10, 6), np.array([[9, 0, -1], [4, 4, 7]])
    expected = np.array([table[9] + table[0], 2 * table[4] + table[7]])
    assert_close(card.embedding(table, bags, scale=2), 2 * expected)
    assert_close(card.embedding(table[::-1].copy()[::-1], bags), expected)
    assert_close(card.embedding([table[:4], table[4].copy(), table[5:]], bags), expected)
