"""The com.microsoft operators, which only ONNX Runtime defines, beside it."""

import numpy as np
import pytest

from onnx_models import floats

pytest.importorskip("onnxruntime")
import peer


@pytest.fixture(params=range(12))
def dice(request):
    return peer.Dice(request.param)


def agree(*arguments, **attributes):
    return peer.agree(*arguments, domain="com.microsoft", **attributes)


def int32(values):
    return np.array(values, np.int32)


def padding(dice, keys):
    """For a batch of two, each of which may see its first key."""
    ends = int32(dice.whole(1, keys, 2))
    return dice.one(None, ends, int32(np.arange(keys) < ends[:, None]))


def test_attention(dice):
    past = dice.one(None, dice.floats(2, 2, 2, 3, 4))
    keys = 5 if past is None else 8
    bias = dice.one(None, dice.floats(1, 2, 5, keys)) if past is None else None
    inputs = [
        dice.floats(2, 5, 6),
        dice.floats(6, 24),
        dice.floats(24),
        padding(dice, keys),
        past,
        bias,
    ]
    agree(
        "Attention",
        inputs,
        "y" if past is None else "y p",
        num_heads=2,
        unidirectional=dice.whole(0, 1),
    )


def test_multi_head_attention(dice):
    past = dice.one(0, 3)
    inputs = [*dice.floats(3, 2, 5, 8), dice.one(None, dice.floats(24)), padding(dice, past + 5)]
    inputs += [dice.one(None, dice.floats(2, 2, 5, past + 5))]
    inputs += list(dice.floats(2, 2, 2, past, 4)) if past else []
    agree(
        "MultiHeadAttention",
        inputs,
        "y k v" if past else "y",
        fed=3,
        num_heads=2,
        unidirectional=dice.whole(0, 1),
    )


def test_group_query_attention(dice):
    batch, past, tokens = dice.one((2, 0, 5), (2, 6, 1), (1, 4, 3))
    parts = [dice.floats(batch, tokens, heads * 16) for heads in (4, 2, 2)]
    inputs = dice.one(parts, [np.concatenate(parts, -1), None, None])
    inputs = [*inputs, *dice.floats(2, batch, 2, past, 16)]
    inputs += [int32([past + tokens - 1] * batch), int32(past + tokens), *dice.floats(2, 9, 8)]
    agree(
        "GroupQueryAttention",
        inputs,
        "y k v",
        fed=9,
        num_heads=4,
        kv_num_heads=2,
        do_rotary=dice.whole(0, 1),
        rotary_interleaved=dice.whole(0, 1),
        local_window_size=dice.one(-1, 2),
        softcap=dice.one(0.0, 3.0),
    )


def test_rotary_embedding(dice):
    x = dice.one(dice.floats(2, 3, 16), dice.floats(2, 2, 3, 8))
    ids = np.array(dice.one([2], dice.whole(0, 8, (2, 3))))
    agree("RotaryEmbedding", [x, ids, *dice.floats(2, 9, 4)], fed=2, interleaved=dice.whole(0, 1))


def test_norms(dice):
    x, vectors = dice.floats(2, 2, 3, 8), [*dice.floats(2, 8), dice.one(None, dice.floats(8))]
    agree("SkipLayerNormalization", [*x, *vectors], "y - - sum", fed=2, epsilon=1e-5)
    agree("SkipSimplifiedLayerNormalization", [*x, *vectors[1:]], "y - - sum", fed=2, epsilon=1e-5)
    ids = [int32(dice.whole(0, most, (2, 3))) for most in (8, 1)]
    inputs = [*ids, dice.floats(9, 8), dice.floats(4, 8), dice.floats(2, 8), *vectors[:2]]
    agree("EmbedLayerNormalization", [*inputs, int32([[1, 1, 0], [1, 1, 1]])], "y n", fed=2)


def test_activations_and_products(dice):
    x = dice.floats(3, 4, 4, 4)
    for operation in "BiasGelu", "FastGelu":
        agree(operation, [x, dice.floats(4)])
    agree("QuickGelu", [x], alpha=dice.one(1.0, 1.702))
    flags = {name: dice.whole(0, 1) for name in ("transA", "transB")}
    across = dict.fromkeys(("transBatchA", "transBatchB"), dice.whole(0, 1))
    agree("FusedMatMul", [x[0], x[1]], fed=2, alpha=0.5, **flags, **across)
    agree("FusedGemm", [*x[0, :3]], activation="LeakyRelu", activation_alpha=0.2, **flags)
    inputs = [x, dice.floats(4, 4, 1, 1), dice.floats(4), dice.one(None, x)]
    agree("FusedConv", inputs, activation="Clip", activation_params=[-0.5, 2.0])


def test_weights_of_few_bits(dice):
    bits, depth = dice.one(4, 8), dice.one(32, 40, 48)
    blocks = -(-depth // 16)
    zeros = dice.one(None, dice.codes("u1", 5, -(-blocks * bits // 8)))
    inputs = [dice.floats(2, 3, depth), dice.codes("u1", 5, blocks, 2 * bits)]
    inputs += [dice.floats(5, blocks) / 50, zeros, None, dice.one(None, dice.floats(5))]
    report = agree("MatMulNBits", inputs, K=depth, N=5, bits=bits, block_size=16)
    assert report.host_layers == 0
    inputs = [dice.codes("u1", 7, 16), np.array([[1, 6]]), dice.floats(7, 8 // bits)]
    agree("GatherBlockQuantized", inputs, fed=2, bits=bits, block_size=16)


def test_quantised_operators(dice):
    """The scales are powers of two, so that no rounding depends on the order of the work."""

    def quantised(*shape, scale=0.25):
        return [dice.codes("u1", *shape), floats(scale)[0], dice.codes("u1")]

    x, output = quantised(1, 4, 4, 4), [floats(2)[0], np.uint8(128)]
    agree("QLinearMul", [*x, *quantised(4), *output])
    agree("QLinearLeakyRelu", [*x, *output], alpha=0.125)
    agree("QLinearGlobalAveragePool", [*x, *output], channels_last=dice.whole(0, 1))
    agree("QLinearConcat", [*output, *x, *quantised(1, 2, 4, 4)], fed=3, axis=1)
    weights, scale, zero = quantised(6, 5, scale=2**-10)
    inputs = [*quantised(3, 6), weights, scale, zero, int32(dice.whole(-999, 999, 5))]
    agree("QGemm", inputs + dice.one([], output))
    agree("DynamicQuantizeMatMul", [dice.floats(2, 3, 6), weights, scale, zero, dice.floats(5)])


def test_a_quantised_lstm(dice):
    """ONNX Runtime also rounds the inputs and the states to 8 bits, hence the tolerance."""
    sides, kind = dice.one(1, 2), dice.one("i1", "u1")
    each = dice.one((sides,), (sides, 12))
    # It takes only one zero point for all columns, and small codes can't saturate its sums.
    middle = 0 if kind == "i1" else 40
    w, r = ((dice.codes("i1", sides, rows, 12) // 4 + middle).astype(kind) for rows in (5, 3))
    inputs = [dice.floats(4, 2, 5), w, r, dice.floats(sides, 24), None, dice.floats(sides, 2, 3)]
    inputs += [None, None]
    for _ in w, r:
        inputs += [abs(dice.floats(*each)) / 100 + 0.005, np.full(each, middle, kind)]
    options = {"hidden_size": 3, "direction": "forward" if sides == 1 else "bidirectional"}
    agree("DynamicQuantizeLSTM", inputs, "y h c", tolerance=2e-2, **options)
