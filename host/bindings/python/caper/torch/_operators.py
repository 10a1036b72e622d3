"""ATen's operators in terms of native ones.

Each function takes the builder, PyTorch's example of the result, and the arguments of the
operator's schema, with the defaults filled in. It raises Unsupported for a case that it lacks, and
gives None for any output that it lacks.
"""

import math
from collections.abc import Callable
from typing import Any

import torch

from caper.torch._builder import ONNX_NUMBERS, Builder, Value, require

Translation = Callable[..., Any]
TRANSLATIONS: dict[str, Translation] = {}
_END = 2**63 - 1


def translates(*names: str) -> Callable[[Translation], Translation]:
    def add(function: Translation) -> Translation:
        TRANSLATIONS.update({f"aten.{n if '.' in n else n + '.default'}": function for n in names})
        return function

    return add


def _fixed(*numbers: Any) -> None:
    is_fixed = all(isinstance(each, int | float) for each in numbers)
    require(is_fixed, "a number that it takes is complex, or changes from call to call")


def _cast(g: Builder, x: Any, dtype: torch.dtype) -> Value:
    if not isinstance(x, Value):
        _fixed(x)
        return g.scalar(x, dtype)
    if x.example is not None and x.example.dtype == dtype:
        return x
    require(x.example is None or x.example.dtype != torch.bool, "it works on bool")
    return g("Cast", x, to=ONNX_NUMBERS[dtype])


def _formula(g: Builder, out: Any, formula: Callable[..., Value], *operands: Any) -> Value:
    """For several steps, or a scalar that 16 bits would round. PyTorch does those in float32."""
    result = formula(*(_cast(g, each, torch.float32) for each in operands))
    return result if out.dtype == torch.float32 else _cast(g, result, out.dtype)


def _binary(g: Builder, out: Any, operation: str, a: Any, b: Any) -> Value:
    if all(isinstance(x, Value) and x.example.dtype == out.dtype for x in (a, b)):
        return g(operation, a, b)
    return _formula(g, out, lambda x, y: g(operation, x, y), a, b)


def _axes(axes: Any, x: Value) -> list[int]:
    require(x.example.ndim > 0, "it works on a scalar")
    return sorted(axis % x.example.ndim for axis in axes or range(x.example.ndim))


# Views.


@translates("view", "_unsafe_view", "squeeze", "squeeze.dim", "squeeze.dims", "unsqueeze")
def _reshape(g: Builder, out: Any, x: Value, *_: Any) -> Value:
    return g("Reshape", x, g.shape(*out.shape), allowzero=1)


@translates("expand")
def _expand(g: Builder, out: Any, x: Value, *_: Any) -> Value:
    return g("Expand", x, g.shape(*out.shape))


@translates("alias", "detach", "clone")
def _same(g: Builder, out: Any, x: Value, *_: Any) -> Value:
    return x


@translates("permute")
def _permute(g: Builder, out: Any, x: Value, axes: list[int]) -> Value:
    return g("Transpose", x, perm=[axis % out.ndim for axis in axes]) if out.ndim > 1 else x


@translates("t", "transpose.int")
def _transpose(g: Builder, out: Any, x: Value, first: int = 0, second: int = -1) -> Any:
    axes = list(range(max(out.ndim, 1)))
    axes[first], axes[second] = axes[second], axes[first]
    return _permute(g, out, x, axes)


@translates("slice.Tensor")
def _slice(g: Builder, out: Any, x: Value, axis: int, start: Any, end: Any, step: Any) -> Value:
    bounds = g.shape(0 if start is None else start), g.shape(_END if end is None else end)
    return g("Slice", x, *bounds, g.integers(axis), g.shape(step))


@translates("select.int")
def _select(g: Builder, out: Any, x: Value, axis: int, index: int) -> Any:
    _fixed(index)
    return _reshape(g, out, _slice(g, out, x, axis, index, index + 1 or None, 1))


@translates("split.Tensor", "split_with_sizes")
def _split(g: Builder, out: Any, x: Value, sizes: Any, axis: int) -> list[Value]:
    return g.many("Split", len(out), x, g.shape(*(part.shape[axis] for part in out)), axis=axis)


@translates("unbind.int")
def _unbind(g: Builder, out: Any, x: Value, axis: int) -> list[Value]:
    return [_select(g, part, x, axis, i) for i, part in enumerate(out)]


@translates("cat")
def _concatenate(g: Builder, out: Any, parts: list[Value], axis: int) -> Value:
    # PyTorch passes over an empty vector, whatever the others' shapes are.
    kept = [part for part in parts if part.example.ndim == out.ndim]
    return g("Concat", *(_cast(g, part, out.dtype) for part in kept), axis=axis)


@translates("_to_copy")
def _convert(g: Builder, out: Any, x: Value, *_: Any) -> Value:
    return _cast(g, x, out.dtype)


# Element by element.


def _add_simple_operators() -> None:
    for name in "Exp", "Log", "Relu", "Sigmoid", "Sqrt", "Tanh":
        translates(name.lower())(
            lambda g, out, x, name=name: g(name, _cast(g, x, out.dtype)),
        )
    for aten, name in [
        (("mul.Tensor", "mul.Scalar"), "Mul"),
        (("div.Tensor", "div.Scalar"), "Div"),
        (("maximum",), "Max"),
        (("minimum",), "Min"),
    ]:
        translates(*aten)(lambda g, out, a, b, name=name: _binary(g, out, name, a, b))
    for aten, name in (("add.Tensor", "add.Scalar"), "Add"), (("sub.Tensor", "sub.Scalar"), "Sub"):
        translates(*aten)(lambda g, out, a, b, alpha, name=name: _sum(g, out, name, a, b, alpha))


def _sum(g: Builder, out: Any, operation: str, a: Any, b: Any, alpha: Any) -> Value:
    _fixed(alpha)
    if alpha == 1:
        return _binary(g, out, operation, a, b)
    return _formula(g, out, lambda x, y, k: g(operation, x, g("Mul", y, k)), a, b, alpha)


_add_simple_operators()


@translates("rsub.Scalar", "rsub.Tensor")
def _subtract_from(g: Builder, out: Any, a: Any, b: Any, alpha: Any) -> Value:
    return _sum(g, out, "Sub", b, a, alpha)


@translates("neg")
def _negate(g: Builder, out: Any, x: Value) -> Value:
    return g("Mul", x, g.scalar(-1, out.dtype))


@translates("reciprocal")
def _reciprocal(g: Builder, out: Any, x: Value) -> Value:
    return g("Div", g.scalar(1, out.dtype), _cast(g, x, out.dtype))


@translates("rsqrt")
def _reciprocal_root(g: Builder, out: Any, x: Value) -> Value:
    return _formula(g, out, lambda y: g("Div", g.scalar(1), g("Sqrt", y)), x)


@translates("pow.Tensor_Scalar")
def _power(g: Builder, out: Any, x: Value, exponent: Any) -> Value:
    _fixed(exponent)
    require(exponent in (2, 3), "the card has only squares and cubes")
    return _formula(g, out, lambda y: g("Mul", g("Mul", y, y) if exponent == 3 else y, y), x)


@translates("gelu")
def _gelu(g: Builder, out: Any, x: Value, approximate: str) -> Value:
    return g("Gelu", x, approximate=approximate)


@translates("silu")
def _silu(g: Builder, out: Any, x: Value) -> Value:
    return _formula(g, out, lambda y: g("Mul", y, g("Sigmoid", y)), x)


@translates("leaky_relu")
def _leaky_relu(g: Builder, out: Any, x: Value, slope: Any) -> Value:
    _fixed(slope)
    return g("LeakyRelu", x, alpha=float(slope))


@translates("hardtanh", "clamp", "clamp_min")
def _clamp(g: Builder, out: Any, x: Value, least: Any, most: Any = None) -> Value:
    least, most = -math.inf if least is None else least, math.inf if most is None else most
    bounds = [_cast(g, each, out.dtype) for each in (least, most)]
    require(least <= most, "its bounds are NaN, or the wrong way round")
    return g("Clip", _cast(g, x, out.dtype), *bounds)


def _hard_curve(g: Builder, x: Value) -> Value:
    return g("Clip", g("Add", x, g.scalar(3)), g.scalar(0), g.scalar(6))


@translates("hardsigmoid")
def _hard_sigmoid(g: Builder, out: Any, x: Value) -> Value:
    return _formula(g, out, lambda y: g("Div", _hard_curve(g, y), g.scalar(6)), x)


@translates("hardswish")
def _hard_swish(g: Builder, out: Any, x: Value) -> Value:
    return _formula(g, out, lambda y: g("Div", g("Mul", y, _hard_curve(g, y)), g.scalar(6)), x)


@translates("masked_fill.Scalar")
def _masked_fill(g: Builder, out: Any, x: Value, mask: Value, filler: Any) -> Value:
    _fixed(filler)
    # The planner makes this the mask of a fused attention.
    require(filler <= -1e30, "the card has masks only in attention")
    return g("Where", mask, g.scalar(filler, out.dtype), x)


# Along axes.


@translates("_softmax")
def _softmax(g: Builder, out: Any, x: Value, axis: int, _: bool) -> Value:
    return g("Softmax", _cast(g, x, out.dtype), axis=_axes([axis], x)[0])


@translates("_log_softmax")
def _log_softmax(g: Builder, out: Any, x: Value, axis: int, _: bool) -> Value:
    return g("LogSoftmax", _cast(g, x, out.dtype), axis=_axes([axis], x)[0])


def _add_reductions() -> None:
    for aten, name in [
        (("mean.dim", "mean"), "ReduceMean"),
        (("sum.dim_IntList", "sum"), "ReduceSum"),
        (("amax",), "ReduceMax"),
        (("amin",), "ReduceMin"),
    ]:
        translates(*aten)(lambda g, out, x, *rest, name=name: _reduce(g, out, name, x, rest))


def _reduce(g: Builder, out: Any, operation: str, x: Value, rest: tuple[Any, ...]) -> Value:
    axes, keep = rest[:2] if len(rest) > 1 else (None, False)
    listed = g.integers(*_axes(axes, x))
    return g(operation, _cast(g, x, out.dtype), listed, keepdims=int(keep))


_add_reductions()


@translates("native_layer_norm")
def _layer_norm(
    g: Builder, out: Any, x: Value, shape: Any, scale: Any, bias: Any, epsilon: float
) -> list[Value | None]:
    _fixed(epsilon)
    dtype = out[0].dtype
    require(all(v.example.dtype == dtype for v in (scale, bias) if v), "its types are mixed")
    scale = scale or g("Expand", g.scalar(1, dtype), g.shape(*shape))
    normed = g("LayerNormalization", x, scale, bias, axis=-len(shape), epsilon=float(epsilon))
    # Only a backward pass reads these two.
    wide, axes = _cast(g, x, torch.float32), g.integers(*range(-len(shape), 0))
    mean = g("ReduceMean", wide, axes)
    centred = g("Sub", wide, mean)
    variance = g("ReduceMean", g("Mul", centred, centred), axes)
    inverse = g("Div", g.scalar(1), g("Sqrt", g("Add", variance, g.scalar(epsilon))))
    return [normed, _cast(g, mean, out[1].dtype), _cast(g, inverse, out[2].dtype)]


@translates("_native_batch_norm_legit_no_training")
def _batch_norm(g: Builder, out: Any, x: Value, *rest: Any) -> list[Value | None]:
    scale, bias, mean, variance, _, epsilon = rest
    _fixed(epsilon)
    require(scale and bias, "it has no scale or no bias")
    vectors = scale, bias, mean, variance
    require(all(v.example.dtype == out[0].dtype for v in vectors), "its types are mixed")
    return [g("BatchNormalization", x, *vectors, epsilon=float(epsilon)), None, None]


@translates("native_group_norm")
def _group_norm(g: Builder, out: Any, x: Value, scale: Any, bias: Any, *rest: Any) -> Any:
    groups, epsilon = rest[-2:]
    _fixed(groups, epsilon)
    require(scale and bias, "it has no scale or no bias")
    require(all(v.example.dtype == out[0].dtype for v in (scale, bias)), "its types are mixed")
    normed = g("GroupNormalization", x, scale, bias, num_groups=groups, epsilon=float(epsilon))
    return [normed, None, None]


# Products.


@translates("mm", "bmm", "mv", "dot")
def _matmul(g: Builder, out: Any, a: Value, b: Value) -> Value:
    return g("MatMul", a, b)


@translates("addmm")
def _dense(g: Builder, out: Any, bias: Value, a: Value, b: Value, beta: Any, alpha: Any) -> Value:
    _fixed(beta, alpha)
    require(alpha != 0, "its product is scaled by 0")
    factors = {name: float(k) for name, k in (("alpha", alpha), ("beta", beta)) if k != 1}
    return g("Gemm", a, b, bias, **factors)


@translates("baddbmm")
def _stacked(g: Builder, out: Any, bias: Value, a: Value, b: Value, beta: Any, alpha: Any) -> Value:
    _fixed(beta, alpha)
    require(alpha != 0, "its product is scaled by 0")
    product = Value(g("MatMul", a, b).number, out)
    if alpha != 1:
        product = Value(_binary(g, out, "Mul", product, alpha).number, out)
    return product if beta == 0 else _sum(g, out, "Add", product, bias, beta)


@translates("_scaled_dot_product_flash_attention_for_cpu")
def _attention(g: Builder, out: Any, query: Value, key: Value, value: Value, *rest: Any) -> Any:
    dropout, causal, mask, scale = rest
    _fixed(dropout, 1 if scale is None else scale)
    require(dropout == 0 and scale != 0, "it has dropout, or a scale of 0")
    factor = {} if scale is None else {"scale": float(scale)}
    if mask:
        # ONNX would pad a mask whose last size is 1, and PyTorch repeats it.
        mask = g("Expand", mask, g.shape(*mask.example.shape[:-1], key.example.shape[2]))
    return [g("Attention", query, key, value, mask, is_causal=int(causal), **factor), None]


def _window(rank: int, **lists: Any) -> dict[str, Any]:
    """PyTorch lets one number stand for every side."""
    _fixed(*(number for each in lists.values() for number in each))
    full = {name: list(each) * (rank // len(each)) for name, each in lists.items()}
    return full | {"pads": full["pads"] * 2}


@translates("convolution")
def _convolution(g: Builder, out: Any, x: Value, kernel: Value, bias: Any, *rest: Any) -> Value:
    stride, padding, dilation, transposed, extra, groups = rest
    _fixed(groups)
    require(out.ndim <= 4, "the card has no 3-D convolution")
    more = {"output_padding": extra} if transposed else {}
    window = _window(out.ndim - 2, strides=stride, pads=padding, dilations=dilation, **more)
    return g("ConvTranspose" if transposed else "Conv", x, kernel, bias, group=groups, **window)


@translates("max_pool2d_with_indices")
def _max_pool(g: Builder, out: Any, x: Value, *rest: Any) -> list[Value | None]:
    kernel, stride, padding, dilation, ceil = rest
    require(out[0].ndim == 4, "it has no batch")
    sides = _window(
        2, kernel_shape=kernel, strides=stride or kernel, pads=padding, dilations=dilation
    )
    return [g("MaxPool", x, ceil_mode=int(ceil), **sides), None]


@translates("avg_pool2d")
def _average_pool(g: Builder, out: Any, x: Value, *rest: Any) -> Value:
    kernel, stride, padding, ceil, count_padding, divisor = rest
    require(out.ndim == 4, "it has no batch")
    require(divisor is None, "it has its own divisor")
    sides = _window(2, kernel_shape=kernel, strides=stride or kernel, pads=padding)
    # Without padding, the native operator would count what a window has beyond the input.
    counted = int(count_padding and any(padding))
    return g("AveragePool", x, ceil_mode=int(ceil), count_include_pad=counted, **sides)
