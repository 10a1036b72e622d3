"""The shapes of the outputs that operations allocate. The accelerator checks all the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from caper._errors import InputError

Shape = tuple[int, ...]
Pair = int | tuple[int, int]
Padding = Pair | tuple[int, int, int, int] | Literal["same"]


def at_least(rank: int, name: str, shape: Shape) -> Shape:
    if len(shape) < rank:
        raise InputError(f"{name} is {list(shape)}, but needs {rank} dimensions")
    return shape


def broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(list(shape)) for shape in shapes)
        raise InputError(f"the shapes {listed} don't broadcast") from None


def reduced(shape: Shape, axes: Sequence[int], keepdims: bool) -> Shape:
    gone = {axis + len(shape) if axis < 0 else axis for axis in axes}
    return tuple(1 if i in gone else n for i, n in enumerate(shape) if keepdims or i not in gone)


def product(a: Shape, b: Shape, transpose_a: bool, transpose_b: bool) -> Shape:
    rows = at_least(2, "a", a)[-1 if transpose_a else -2]
    columns = at_least(2, "b", b)[-2 if transpose_b else -1]
    return (*broadcast(a[:-2], b[:-2]), rows, columns)


def pair(name: str, value: int | Sequence[int], least: int = 1) -> tuple[int, int]:
    both = tuple(value) if isinstance(value, Sequence) else (value, value)
    if len(both) != 2 or min(both) < least:
        raise InputError(f"{name} is {value!r}, but must be one or two numbers from {least} up")
    return both[0], both[1]


@dataclass(frozen=True)
class Window:
    """How a kernel moves over an image. Each pair is height, then width."""

    stride: tuple[int, int]
    dilation: tuple[int, int]
    before: tuple[int, int] = (0, 0)
    after: tuple[int, int] = (0, 0)
    same: bool = False

    @staticmethod
    def of(stride: Pair, padding: Padding, dilation: Pair) -> "Window":
        steps = pair("stride", stride), pair("dilation", dilation)
        if isinstance(padding, str):
            if padding != "same":
                raise InputError(f"padding is {padding!r}, but must be numbers or 'same'")
            return Window(*steps, same=True)
        sides: int | Sequence[int] = padding
        if isinstance(sides, Sequence) and len(sides) == 4:
            return Window(*steps, pair("padding", sides[:2], 0), pair("padding", sides[2:], 0))
        return Window(*steps, pair("padding", sides, 0), pair("padding", sides, 0))

    def output(self, images: Shape, channels: int, kernel: Shape) -> Shape:
        sizes = []
        for i, size in enumerate(images[-2:]):
            span = 1 if self.same else (kernel[i] - 1) * self.dilation[i] + 1
            sizes.append(
                max((size + self.before[i] + self.after[i] - span) // self.stride[i] + 1, 0)
            )
        return (images[0], channels, *sizes)
