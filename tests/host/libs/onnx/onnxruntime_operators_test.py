"""ONNX's operators beside ONNX Runtime, with seeded random shapes and attributes."""

import numpy as np
import pytest

from onnx_models import check, floats, ints

pytest.importorskip("onnxruntime")
from peer import Dice, agree


@pytest.fixture(params=range(25))
def dice(request):
    return Dice(request.param)


def on_host(report):
    return [layer.operation for layer in report.layers if layer.place == "host"]


def test_conv_transpose(dice):
    sides, groups = dice.one(1, 2, 2, 3), dice.whole(1, 3)
    channels, filters = dice.whole(1, 3, 2)
    strides = dice.whole(1, 3, sides)
    x = dice.floats(dice.whole(1, 2), groups * channels, *dice.whole(3, 6, sides))
    kernel = dice.floats(groups * channels, filters, *dice.whole(3, 5, sides))
    padding = dice.one(
        {"pads": dice.whole(0, 2, 2 * sides)},
        {"pads": dice.whole(0, 2, 2 * sides), "output_padding": [s - 1 for s in strides]},
        {"auto_pad": dice.one("SAME_UPPER", "SAME_LOWER", "VALID")},
        {"output_shape": [(n - 1) * s + 1 for n, s in zip(x.shape[2:], strides, strict=True)]},
    )
    inputs = [x, kernel, dice.one(None, dice.floats(groups * filters))]
    dilations = dice.whole(1, 2, sides)
    report = agree(
        "ConvTranspose", inputs, group=groups, strides=strides, dilations=dilations, **padding
    )
    assert sides == 3 or groups > 1 or not on_host(report)


def test_resize(dice):
    mode = dice.one("nearest", "linear", "cubic")
    x = dice.floats(2, 3, *dice.whole(2, 9, 2))
    scales = floats(1, 1, dice.one(0.5, 0.75, 1, 1.5, 2, 3), dice.one(0.6, 1.25, 2, 4))
    target = dice.one([scales], [None, ints(2, 3, *dice.whole(1, 12, 2))])
    agree(
        "Resize",
        [x, None, *target],
        mode=mode,
        coordinate_transformation_mode=dice.one(
            "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"
        ),
        nearest_mode=dice.one("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        exclude_outside=dice.whole(0, 1) if mode == "cubic" else 0,
    )


def test_resize_with_antialiasing(dice):
    inputs = [dice.floats(1, 2, 12, 11), None, None, ints(1, 2, *dice.whole(2, 10, 2))]
    agree("Resize", inputs, mode=dice.one("linear", "cubic"), antialias=1)


@pytest.mark.parametrize(("operation", "opset"), [("Resize", 10), ("Upsample", 9)])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_the_old_forms_of_resize(operation, opset, mode):
    inputs = [Dice(0).floats(1, 2, 4, 5), floats(1, 1, 2, 1.5)]
    agree(operation, inputs, opset=opset, mode=mode)


def test_the_card_repeats_pixels_by_itself():
    inputs = [Dice(0).floats(1, 2, 4, 5), None, floats(1, 1, 2, 3)]
    assert not on_host(agree("Resize", inputs))


def test_grid_sample(dice):
    agree(
        "GridSample",
        [dice.floats(2, 3, 5, 4), dice.floats(2, 3, 6, 2)],
        mode=dice.one("linear", "nearest", "cubic"),
        padding_mode=dice.one("zeros", "border", "reflection"),
        align_corners=dice.whole(0, 1),
    )


def test_roi_align(dice):
    corners = dice.floats(4, 2) * 4 + 4
    agree(
        "RoiAlign",
        [
            dice.floats(2, 3, 9, 8),
            np.hstack([corners, corners + abs(dice.floats(4, 2)) * 6]),
            ints(0, 1, 1, 0),
        ],
        opset=16,
        output_height=dice.whole(1, 3),
        output_width=dice.whole(1, 3),
        sampling_ratio=dice.whole(0, 2),
        spatial_scale=dice.one(0.5, 1.0),
        coordinate_transformation_mode=dice.one("half_pixel", "output_half_pixel"),
    )


def test_einsum(dice):
    sizes = dict(zip("abcdE", dice.whole(1, 4, 5), strict=True))
    terms = [
        "".join(dice.one(*sizes) for _ in range(dice.whole(1, 3))) for _ in range(dice.whole(1, 3))
    ]
    result = "".join(dice.random.permutation(sorted(set("".join(terms))))[: dice.whole(0, 3)])
    dots = dice.one("", "...")
    equation = ",".join(dots + term for term in terms) + dice.one("", f"->{dots}{result}")
    inputs = [
        dice.floats(*([dice.one(1, 2)] if dots else []), *map(sizes.get, term)) for term in terms
    ]
    # ONNX Runtime refuses some of these.
    check("Einsum", inputs, np.einsum(equation, *inputs), equation=equation)


def test_gathers_and_scatters(dice):
    shape = dice.whole(2, 4, 3)
    x = dice.floats(*shape)
    depth = dice.whole(1, 2)
    tuples = np.stack(
        [dice.whole(-size, size - 1, (shape[0], 3)) for size in shape[1 : depth + 1]], -1
    )
    agree("GatherND", [x, tuples], fed=2, batch_dims=1)
    reduction = dice.one("add", "mul", "max", "min")
    updates = dice.floats(shape[0], 3, *shape[depth + 1 :])
    agree("ScatterND", [x[0], tuples, updates], fed=3, reduction=reduction)
    axis = dice.whole(-3, 2)
    indices = np.array(dice.whole(-shape[axis], shape[axis] - 1, (2, 2, 2)))
    agree(
        "ScatterElements", [x, indices, dice.floats(2, 2, 2)], fed=3, axis=axis, reduction=reduction
    )


def test_selections(dice):
    x = np.array(dice.whole(0, 2, dice.whole(2, 5, 3)), dice.one("f4", "i8"))
    axis = dice.whole(-3, 2)
    agree("TopK", [x, ints(dice.whole(1, 2))], "y z", axis=axis, largest=dice.whole(0, 1))
    agree("NonZero", [x * dice.one(0, 1, 1)])
    agree("Unique", [x], "a b c d", sorted=dice.whole(0, 1), **dice.one({}, {"axis": axis}))
    agree("Compress", [x, dice.floats(2) > 0], fed=2, axis=axis)


def test_non_max_suppression(dice):
    inputs = [abs(dice.floats(2, 30, 4)), dice.floats(2, 3, 30), ints(dice.whole(0, 20))]
    inputs += [floats(dice.one(0.1, 0.5)), dice.one(None, floats(0))]
    agree("NonMaxSuppression", inputs, fed=2, center_point_box=dice.whole(0, 1))


def test_integer_convolutions(dice):
    groups, sides = dice.whole(1, 2), dice.whole(1, 2)
    x = dice.codes("u1", 2, 2 * groups, *dice.whole(5, 8, sides))
    kernel = dice.codes("u1", 3 * groups, 2, *dice.whole(1, 3, sides))
    window = {
        "group": groups,
        "pads": dice.whole(0, 2, 2 * sides),
        "strides": dice.whole(1, 2, sides),
        "dilations": dice.whole(1, 2, sides),
    }
    agree("ConvInteger", [x, kernel, dice.codes("u1"), dice.codes("u1")], **window)
    # Powers of two, so that no rounding is left to the order of the arithmetic.
    scales = np.exp2(dice.whole(-3, 0, 3 * groups), dtype="f4")
    inputs = [x, floats(0.5)[0], dice.codes("u1"), kernel, scales, dice.codes("u1")]
    inputs += [floats(64)[0], dice.codes("u1"), dice.codes("i2", 3 * groups).astype("i4")]
    agree("QLinearConv", inputs, **window)


def test_attention(dice):
    shared, tokens, past = dice.whole(1, 2), dice.whole(1, 5), dice.one(0, 3)
    query = dice.floats(2, shared * dice.whole(1, 3), tokens, 8)
    mask = dice.floats(*dice.one((), (2, 1)), tokens, past + tokens)
    inputs = [query, *dice.floats(2, 2, shared, tokens, 8), dice.one(None, mask, mask > -2.5)]
    inputs += list(dice.floats(2, 2, shared, past, 8)) if past else []
    softcap = dice.one(0.0, 0.0, 2.0)
    report = agree(
        "Attention",
        inputs,
        "y k v" if past else "y",
        fed=3,
        opset=23,
        is_causal=dice.whole(0, 1),
        softcap=softcap,
    )
    assert softcap or not on_host(report)


def test_fourier_transforms(dice):
    x = dice.floats(2, dice.whole(1, 9), dice.whole(1, 9), dice.whole(1, 2))
    length = dice.one(None, ints(dice.whole(1, 12))[0])
    agree("DFT", [x, length, ints(dice.whole(1, 2))[0]], inverse=dice.whole(0, 1))
    size = dice.whole(2, 9)
    agree(
        "STFT", [dice.floats(2, 40, 1), ints(dice.whole(1, 5))[0], dice.floats(size), ints(size)[0]]
    )


def test_norms_and_pools(dice):
    x = dice.floats(2, 6, 5, 4)
    agree("GroupNormalization", [x, *dice.floats(2, 6)], num_groups=dice.one(1, 2, 3, 6))
    agree("LRN", [x], size=dice.one(1, 3, 5), alpha=0.5)
    agree(
        "LpPool",
        [x],
        kernel_shape=[2, 3],
        strides=dice.whole(1, 2, 2),
        pads=dice.whole(0, 1, 4),
        p=dice.whole(1, 3),
    )
    agree("ReduceLogSumExp", [x * 100, ints(dice.whole(0, 3))], keepdims=dice.whole(0, 1))


def test_rnn(dice):
    direction = dice.one("forward", "reverse", "bidirectional")
    ways = 1 + (direction == "bidirectional")
    inputs = [dice.floats(4, 2, 3), dice.floats(ways, 5, 3), dice.floats(ways, 5, 5) / 2]
    inputs += [dice.floats(ways, 10), np.array(dice.whole(1, 4, 2), "i4"), dice.floats(ways, 2, 5)]
    agree("RNN", inputs, "y h", direction=direction, hidden_size=5, activations=["Relu", "Tanh"])
