"""The tensor operations. caper/tensor/operations.hpp has the C++ that each stands for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from caper import _native, _shapes
from caper._arrays import Array
from caper._errors import InputError
from caper._shapes import Padding, Pair, Shape, Window


@dataclass(frozen=True)
class Quantised:
    """An integer q stands for (q - zero_point) * scale. Floats are quantised so in an int8 job."""

    array: Array
    scale: float
    zero_point: int = 0


Input = Array | Quantised | float
Output = Array | Quantised | None
Direction = Literal["forward", "backward", "both"]
GateOrder = Literal["onnx", "pytorch", "telum"]


def _view(name: str, tensor: Input) -> _native.View:
    if isinstance(tensor, Quantised):
        view = _view(name, tensor.array)
        view.quantise(tensor.scale, tensor.zero_point)
        return view
    try:
        return _native.View(np.float32(tensor) if isinstance(tensor, (int, float)) else tensor)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _views(**tensors: Input | None) -> dict[str, Any]:
    return {name: None if each is None else _view(name, each) for name, each in tensors.items()}


def _blocks(name: str, arrays: Array | Sequence[Array]) -> list[_native.View]:
    if not isinstance(arrays, (list, tuple)):
        return [_view(name, arrays)]  # type: ignore[arg-type]
    if not arrays:
        raise InputError(f"{name} has no arrays")
    return [_view(f"{name}[{index}]", array) for index, array in enumerate(arrays)]


def _axes(axes: int | Sequence[int]) -> list[int]:
    return list(axes) if isinstance(axes, Sequence) else [axes]


class Operations(ABC):
    """What an Accelerator runs and a Job records.

    Each gives `out`, or without one a new NumPy array: float32, but int64 for an index. An output
    may be the very same view as an element-wise input, a norm's or a softmax's input, a bias or a
    first state, and may overlap nothing else.
    """

    @abstractmethod
    def _take(self, operation: _native.Operation) -> None: ...

    def _apply(self, name: str, out: Output, shape: Shape, /, **keywords: object) -> Any:
        if out is None:
            out = np.empty(shape, np.float32)
        self._take(_native.Operation(name, keywords | {"out": _view("out", out)}))
        return out.array if isinstance(out, Quantised) else out

    def _map(self, name: str, x: Input, out: Output, /, **keywords: object) -> Any:
        view = _view("x", x)
        return self._apply(name, out, view.shape, x=view, **keywords)

    def _combine(self, name: str, a: Input, b: Input, out: Output) -> Any:
        left, right = _view("a", a), _view("b", b)
        return self._apply(name, out, _shapes.broadcast(left.shape, right.shape), a=left, b=right)

    # Element by element, with NumPy's broadcasting.

    def add(self, a: Input, b: Input, *, out: Output = None) -> Any:
        return self._combine("add", a, b, out)

    def subtract(self, a: Input, b: Input, *, out: Output = None) -> Any:
        return self._combine("subtract", a, b, out)

    def multiply(self, a: Input, b: Input, *, out: Output = None) -> Any:
        return self._combine("multiply", a, b, out)

    def divide(self, a: Input, b: Input, *, out: Output = None) -> Any:
        return self._combine("divide", a, b, out)

    def minimum(self, a: Input, b: Input, *, out: Output = None) -> Any:
        return self._combine("minimum", a, b, out)

    def maximum(self, a: Input, b: Input, *, out: Output = None) -> Any:
        return self._combine("maximum", a, b, out)

    def log(self, x: Input, *, out: Output = None) -> Any:
        return self._map("log", x, out)

    def exp(self, x: Input, *, out: Output = None) -> Any:
        return self._map("exp", x, out)

    def sqrt(self, x: Input, *, out: Output = None) -> Any:
        return self._map("sqrt", x, out)

    def gelu(self, x: Input, *, out: Output = None) -> Any:
        """The tanh approximation, as on Telum."""
        return self._map("gelu", x, out)

    def gelu_erf(self, x: Input, *, out: Output = None) -> Any:
        return self._map("gelu_erf", x, out)

    def tanh(self, x: Input, *, out: Output = None) -> Any:
        return self._map("tanh", x, out)

    def sigmoid(self, x: Input, *, out: Output = None) -> Any:
        return self._map("sigmoid", x, out)

    def transform(self, x: Input, *, out: Output = None) -> Any:
        """Copies to the output's type and strides, quantising or dequantising an integer type."""
        return self._map("transform", x, out)

    def inverse_sqrt(self, x: Input, *, epsilon: float = 0, out: Output = None) -> Any:
        """1 / sqrt(x + epsilon)."""
        return self._map("inverse_sqrt", x, out, epsilon=epsilon)

    def relu(self, x: Input, *, clip: float = math.inf, out: Output = None) -> Any:
        return self._map("relu", x, out, clip=clip)

    def leaky_relu(
        self, x: Input, *, slope: float = 0.01, clip: float = math.inf, out: Output = None
    ) -> Any:
        return self._map("leaky_relu", x, out, slope=slope, clip=clip)

    def batch_norm(
        self,
        x: Input,
        scale: Input,
        bias: Input,
        *,
        mean: Input | None = None,
        variance: Input | None = None,
        epsilon: float = 1e-5,
        axis: int = 1,
        out: Output = None,
    ) -> Any:
        """Without the mean and the variance it is x * scale + bias, along the channels' axis."""
        vectors = _views(scale=scale, bias=bias, mean=mean, variance=variance)
        return self._map("batch_norm", x, out, epsilon=epsilon, axis=axis, **vectors)

    # Along axes.

    def softmax(
        self, x: Input, *, axis: int = -1, log: bool = False, count: int = 0, out: Output = None
    ) -> Any:
        """If `count` is not 0, only so many leading elements count."""
        return self._map("softmax", x, out, axis=axis, log=log, count=count)

    def layer_norm(
        self,
        x: Input,
        scale: Input | None = None,
        bias: Input | None = None,
        *,
        epsilon: float = 1e-5,
        axes: int = 1,
        out: Output = None,
    ) -> Any:
        """`axes` is how many of the last dimensions are normalised together."""
        parameters = _views(scale=scale, bias=bias)
        return self._map("layer_norm", x, out, epsilon=epsilon, axes=axes, **parameters)

    def rms_norm(
        self,
        x: Input,
        scale: Input | None = None,
        bias: Input | None = None,
        *,
        epsilon: float = 1e-5,
        axes: int = 1,
        out: Output = None,
    ) -> Any:
        parameters = _views(scale=scale, bias=bias)
        return self._map("rms_norm", x, out, epsilon=epsilon, axes=axes, **parameters)

    def l2_normalise(
        self, x: Input, *, axis: int = -1, epsilon: float = 1e-12, out: Output = None
    ) -> Any:
        return self._map("l2_normalise", x, out, axis=axis, epsilon=epsilon)

    def reduce(
        self,
        x: Input,
        reduction: Literal["sum", "mean", "min", "max", "argmin", "argmax"],
        *,
        axis: int | Sequence[int] = -1,
        keepdims: bool = False,
        out: Output = None,
    ) -> Any:
        view, axes = _view("x", x), _axes(axis)
        shape = _shapes.reduced(view.shape, axes, keepdims)
        if out is None and reduction in ("argmin", "argmax"):
            out = np.empty(shape, np.int64)
        return self._apply("reduce", out, shape, x=view, reduction=reduction, axes=axes)

    def moments(
        self,
        x: Input,
        *,
        axis: int | Sequence[int] = -1,
        keepdims: bool = False,
        sample: bool = False,
        out: tuple[Array, Array] | None = None,
    ) -> tuple[Any, Any]:
        """The mean and the variance. A `sample` variance divides by one less than the count."""
        view, axes = _view("x", x), _axes(axis)
        shape = _shapes.reduced(view.shape, axes, keepdims)
        mean, variance = out or (np.empty(shape, np.float32), np.empty(shape, np.float32))
        keywords = {"x": view, "axes": axes, "sample": sample}
        self._take(_native.Operation("moments", _views(mean=mean, variance=variance) | keywords))
        return mean, variance

    def calibrate(
        self,
        x: Input,
        *,
        axis: int | Sequence[int] = -1,
        keepdims: bool = False,
        out: tuple[Array, Array] | None = None,
    ) -> tuple[Any, Any]:
        """The scale and the uint8 zero point that spread 0 and all elements over 0 to 255."""
        view, axes = _view("x", x), _axes(axis)
        shape = _shapes.reduced(view.shape, axes, keepdims)
        scale, zero_point = out or (np.empty(shape, np.float32), np.empty(shape, np.uint8))
        results = _views(scale=scale, zero_point=zero_point)
        self._take(_native.Operation("calibrate", results | {"x": view, "axes": axes}))
        return scale, zero_point

    def distance(self, a: Input, b: Input, *, out: Output = None) -> Any:
        """The Euclidean distance between rows. `b` broadcasts to a's shape."""
        rows = _view("a", a)
        return self._apply("distance", out, rows.shape[:-1], a=rows, b=_view("b", b))

    def rotary(
        self, x: Input, cosine: Input, sine: Input, *, interleaved: bool = False, out: Output = None
    ) -> Any:
        """Turns element i of each row with i + width / 2, or `interleaved` 2i with 2i + 1."""
        angles = _views(cosine=cosine, sine=sine)
        return self._map("rotary", x, out, interleaved=interleaved, **angles)

    # Over [images, channels, height, width]. Padding is one number, (height, width), (top, left,
    # bottom, right) or "same".

    def max_pool(
        self,
        x: Input,
        kernel: Pair,
        *,
        stride: Pair | None = None,
        padding: Padding = 0,
        dilation: Pair = 1,
        out: Output = None,
    ) -> Any:
        """The stride is the kernel's size, unless given."""
        window = Window.of(kernel if stride is None else stride, padding, dilation)
        return self._pool("max_pool", x, kernel, window, False, out)

    def average_pool(
        self,
        x: Input,
        kernel: Pair,
        *,
        stride: Pair | None = None,
        padding: Padding = 0,
        dilation: Pair = 1,
        count_padding: bool = False,
        out: Output = None,
    ) -> Any:
        window = Window.of(kernel if stride is None else stride, padding, dilation)
        return self._pool("average_pool", x, kernel, window, count_padding, out)

    def _pool(
        self, name: str, x: Input, kernel: Pair, window: Window, count_padding: bool, out: Output
    ) -> Any:
        view, size = _view("x", x), _shapes.pair("kernel", kernel)
        shape = window.output(view.shape, _shapes.at_least(4, "x", view.shape)[1], size)
        return self._apply(
            name, out, shape, x=view, kernel=size, count_padding=count_padding, **vars(window)
        )

    def convolution(
        self,
        x: Input,
        kernel: Input,
        bias: Input | None = None,
        *,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        depthwise: bool = False,
        relu: bool = False,
        clip: float = math.inf,
        out: Output = None,
    ) -> Any:
        """The kernel is [filters, channels / groups, height, width].

        With `depthwise`, each channel is a group with one filter, and the vector unit is used.
        """
        views, window = _views(x=x, kernel=kernel, bias=bias), Window.of(stride, padding, dilation)
        images = _shapes.at_least(4, "x", views["x"].shape)
        filters = _shapes.at_least(4, "kernel", views["kernel"].shape)
        shape = window.output(images, filters[0], filters[-2:])
        name = "depthwise_convolution" if depthwise else "convolution"
        return self._apply(
            name, out, shape, groups=groups, relu=relu, clip=clip, **views, **vars(window)
        )

    # Products.

    def matmul(
        self,
        a: Input,
        b: Input,
        bias: Input | None = None,
        *,
        transpose_a: bool = False,
        transpose_b: bool = False,
        scale: float = 1,
        relu: bool = False,
        clip: float = math.inf,
        compare: Literal[">", ">=", "==", "!=", "<=", "<"] | None = None,
        scales: Input | None = None,
        b_zero_points: Input | None = None,
        a_scale: Input | None = None,
        a_zero_point: Input | None = None,
        out: Output = None,
    ) -> Any:
        """scale * a @ b + bias. `compare` gives 1 or 0 for the product against the bias instead.

        With `scales` or `b_zero_points` for the columns, or with what calibrate() gives for `a`,
        the product is in int8.
        """
        views = _views(a=a, b=b, bias=bias, scales=scales, b_zero_points=b_zero_points)
        views |= _views(a_scale=a_scale, a_zero_point=a_zero_point)
        shape = _shapes.product(views["a"].shape, views["b"].shape, transpose_a, transpose_b)
        return self._apply(
            "matmul",
            out,
            shape,
            transpose_a=transpose_a,
            transpose_b=transpose_b,
            scale=scale,
            relu=relu,
            clip=clip,
            compare=compare,
            **views,
        )

    def lstm(
        self,
        x: Input,
        input_weights: Input,
        hidden_weights: Input,
        *,
        input_bias: Input | None = None,
        hidden_bias: Input | None = None,
        first_hidden: Input | None = None,
        first_cell: Input | None = None,
        last_hidden: Output = None,
        last_cell: Output = None,
        direction: Direction = "forward",
        gates: GateOrder = "onnx",
        out: Output = None,
    ) -> Any:
        """From x of [time, batch, features] to [time, D, batch, H], for D directions and H units.

        The weights are [D, 4 * H, features] and [D, 4 * H, H], the biases [D, 4 * H], and the
        states [D, batch, H]. Where the weights leave a D of 1 out, the new output does too.
        """
        views = _views(x=x, input_weights=input_weights, hidden_weights=hidden_weights)
        views |= _views(input_bias=input_bias, hidden_bias=hidden_bias)
        views |= _views(first_hidden=first_hidden, last_hidden=last_hidden)
        views |= _views(first_cell=first_cell, last_cell=last_cell)
        return self._recur("lstm", views, direction, gates, False, out)

    def gru(
        self,
        x: Input,
        input_weights: Input,
        hidden_weights: Input,
        *,
        input_bias: Input | None = None,
        hidden_bias: Input | None = None,
        first_hidden: Input | None = None,
        last_hidden: Output = None,
        direction: Direction = "forward",
        gates: GateOrder = "onnx",
        reset_before_linear: bool = False,
        out: Output = None,
    ) -> Any:
        """As `lstm`, with three gates."""
        views = _views(x=x, input_weights=input_weights, hidden_weights=hidden_weights)
        views |= _views(input_bias=input_bias, hidden_bias=hidden_bias)
        views |= _views(first_hidden=first_hidden, last_hidden=last_hidden)
        views |= _views(first_cell=None, last_cell=None)
        return self._recur("gru", views, direction, gates, reset_before_linear, out)

    def _recur(
        self,
        name: str,
        views: dict[str, Any],
        direction: Direction,
        gates: GateOrder,
        reset: bool,
        out: Output,
    ) -> Any:
        time, batch = _shapes.at_least(3, "x", views["x"].shape)[:2]
        *directions, _, units = _shapes.at_least(2, "hidden_weights", views["hidden_weights"].shape)
        shape = (time, *directions, batch, units)
        return self._apply(
            name, out, shape, direction=direction, gates=gates, reset_before_linear=reset, **views
        )

    def attention(
        self,
        query: Input,
        key: Input,
        value: Input,
        *,
        mask: Input | None = None,
        causal: bool = False,
        scale: float | None = None,
        drop_nan: bool = False,
        out: Output = None,
    ) -> Any:
        """Each is [..., heads, tokens, width]. A mask is added, or where false hides a key."""
        views = _views(query=query, key=key, value=value, mask=mask)
        shape = (*views["query"].shape[:-1], *views["value"].shape[-1:])
        return self._apply(
            "attention", out, shape, causal=causal, scale=scale, drop_nan=drop_nan, **views
        )

    # Through tables of pointers, which are made from the arrays.

    def paged_attention(
        self,
        query: Input,
        key_pages: Sequence[Array],
        value_pages: Sequence[Array],
        length: int,
        *,
        mask: Input | None = None,
        causal: bool = False,
        scale: float | None = None,
        drop_nan: bool = False,
        out: Output = None,
    ) -> Any:
        """Attention to the first `length` tokens of pages that are each [heads, tokens, width]."""
        views = _views(query=query, mask=mask)
        keys = _blocks("key_pages", list(key_pages))
        values = _blocks("value_pages", list(value_pages))
        shape = (*views["query"].shape[:-1], *values[0].shape[-1:])
        views |= {"key_pages": keys, "value_pages": values}
        return self._apply(
            "paged_attention",
            out,
            shape,
            length=length,
            causal=causal,
            scale=scale,
            drop_nan=drop_nan,
            **views,
        )

    def embedding(
        self,
        table: Array | Sequence[Array],
        indices: Array,
        *,
        scale: float = 1,
        out: Output = None,
    ) -> Any:
        """Sums the rows that each bag of [bags, entries] chooses. A negative index adds nothing.

        The table is a matrix, or a list of matrices and vectors whose rows follow one another.
        """
        rows, bags = _blocks("table", table), _view("indices", indices)
        shape = (_shapes.at_least(2, "indices", bags.shape)[0], *rows[0].shape[-1:])
        return self._apply("embedding", out, shape, table=rows, indices=bags, scale=scale)
