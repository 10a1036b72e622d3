"""The fused operators that PyTorch's own transformer modules use for inference, taken apart."""

import math
from typing import Any

import torch
from torch.nn import functional

_PADDING_MASK = 1


def _attention(
    query: Any,
    key: Any,
    value: Any,
    width: int,
    heads: int,
    weights_in: Any,
    bias_in: Any,
    weights_out: Any,
    bias_out: Any,
    mask: Any = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> Any:
    parts = zip((query, key, value), weights_in.chunk(3), bias_in.chunk(3), strict=True)
    q, k, v = (functional.linear(*p).unflatten(-1, (heads, -1)).transpose(1, 2) for p in parts)
    bias = None
    if mask is not None:
        hidden = (mask[:, None, None] if mask_type == _PADDING_MASK else mask).bool()
        bias = torch.zeros_like(hidden, dtype=q.dtype).masked_fill(hidden, -math.inf)
    if need_weights:
        scores = q @ k.mT / math.sqrt(width // heads)
        weights = (scores if bias is None else scores + bias).softmax(-1)
        mixed, shown = weights @ v, weights.mean(1) if average_weights else weights
    else:
        mixed, shown = functional.scaled_dot_product_attention(q, k, v, bias), None
    return functional.linear(mixed.transpose(1, 2).flatten(2), weights_out, bias_out), shown


def _encoder_layer(x: Any, *arguments: Any, **keywords: Any) -> Any:
    attention, (gelu, norm_first, epsilon) = arguments[:6], arguments[6:9]
    first_norm, second_norm, widen, narrow = (arguments[i : i + 2] for i in range(9, 17, 2))
    keywords |= zip(("mask", "mask_type"), arguments[17:], strict=False)
    keywords["need_weights"] = False

    def attend(y: Any) -> Any:
        return _attention(y, y, y, *attention, **keywords)[0]

    def feed_forward(y: Any) -> Any:
        activation = functional.gelu if gelu else functional.relu
        return functional.linear(activation(functional.linear(y, *widen)), *narrow)

    for block, (scale, bias) in (attend, first_norm), (feed_forward, second_norm):
        if norm_first:
            x = x + block(functional.layer_norm(x, scale.shape, scale, bias, epsilon))
        else:
            x = functional.layer_norm(x + block(x), scale.shape, scale, bias, epsilon)
    return x


DECOMPOSITIONS = {
    torch.ops.aten._native_multi_head_attention.default: _attention,
    torch.ops.aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
