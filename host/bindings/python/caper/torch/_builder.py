"""A list of native operators, as a plain value from which a graph can be made."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from caper import _native

FLOATS = {torch.float32: "float32", torch.float16: "float16", torch.bfloat16: "bfloat16"}
ONNX_NUMBERS = {torch.float32: 1, torch.float16: 10, torch.bfloat16: 16}
SIZES = "sizes"


class Unsupported(Exception):
    """An operator stays with PyTorch, for this reason."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Unsupported(reason)


@dataclass(frozen=True)
class Value:
    """One of the builder's tensors. `example` has PyTorch's type, shape and strides for it."""

    number: int
    example: Any = None


class Builder:
    """Sizes are no part of the graph but one more input, so one graph serves every shape."""

    def __init__(self) -> None:
        self.layer = 0
        self.sizes: list[Any] = []  # Integers, and SymPy's expressions.
        self.entries: list[tuple[Hashable, ...]] = [("input", SIZES, "int64")]

    def _add(self, *entry: Hashable) -> Value:
        self.entries.append(entry)
        return Value(len(self.entries) - 1)

    def input(self, name: str, example: Any) -> Value:
        kind = "bool" if example.dtype == torch.bool else FLOATS[example.dtype]
        return Value(self._add("input", name, kind).number, example)

    def output(self, name: str, value: Value) -> None:
        self._add("output", name, value.number)

    def scalar(self, number: float, dtype: torch.dtype = torch.float32) -> Value:
        # As text, so that -0.0 differs from 0.0 and NaN is like itself.
        return self._add("constant", repr(float(number)), FLOATS[dtype])

    def integers(self, *numbers: int) -> Value:
        return self._add("constant", numbers, "int64")

    def shape(self, *sizes: Any) -> Value:
        """A list of sizes that may change from call to call."""
        places = []
        for size in sizes:
            known = size.node.expr if isinstance(size, torch.SymInt) else size
            if known not in self.sizes:
                self.sizes.append(known)
            places.append(self.sizes.index(known))
        return self("Gather", Value(0), self.integers(*places))

    def __call__(self, operation: str, *inputs: Value | None, **attributes: Any) -> Value:
        return self.many(operation, 1, *inputs, **attributes)[0]

    def many(
        self, operation: str, outputs: int, *inputs: Value | None, **attributes: Any
    ) -> list[Value]:
        numbers = tuple(each and each.number for each in inputs)
        fixed = tuple((k, tuple(v) if isinstance(v, list) else v) for k, v in attributes.items())
        first = self._add("apply", operation, numbers, outputs, fixed, self.layer)
        return [first, *(self._add("result", first.number, i) for i in range(1, outputs))]


def graph_of(entries: Sequence[tuple[Any, ...]], layers: Sequence[str]) -> _native.Graph:
    graph = _native.Graph()
    made: list[list[_native.Value]] = []
    for entry in entries:
        values = []
        match entry:
            case "input", name, kind:
                values = [graph.input(name, kind)]
            case "constant", numbers, kind:
                array = np.array(numbers, np.int64 if kind == "int64" else np.float64)
                values = [graph.constant(array, kind)]
            case "apply", operation, numbers, outputs, fixed, layer:
                inputs = [None if each is None else made[each][0] for each in numbers]
                attributes = {k: list(v) if isinstance(v, tuple) else v for k, v in fixed}
                values = graph.apply(operation, inputs, outputs, attributes, layers[layer])
            case "result", number, position:
                values = [made[number][position]]
            case "output", name, number:
                graph.output(name, made[number][0])
        made.append(values)
    return graph
