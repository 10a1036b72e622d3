"""The sizes that change from call to call, as formulas of a graph's inputs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import sympy
import torch
from torch import fx


def formula_of(size: Any) -> Any:
    return size.node.expr if isinstance(size, torch.SymInt) else size


def stride_order(example: torch.Tensor) -> list[int]:
    """Its axes from the longest stride to the shortest. Comparing symbols would add guards."""
    strides = [s.node.hint if isinstance(s, torch.SymInt) else s for s in example.stride()]
    if None in strides:
        formulas = [sympy.sympify(formula_of(stride)) for stride in example.stride()]
        strides = [f.xreplace(dict.fromkeys(f.free_symbols, sympy.Integer(1000))) for f in formulas]
    return sorted(range(example.ndim), key=lambda axis: -strides[axis])


class Symbols:
    """Where each symbol can be read: an input that is an integer, or a size of an input."""

    def __init__(self, graph: fx.Graph) -> None:
        self.sources: dict[Any, tuple[fx.Node, int | None]] = {}
        for node in graph.find_nodes(op="placeholder"):
            example = node.meta.get("val")
            is_tensor = isinstance(example, torch.Tensor) and not example.is_nested
            for axis, size in enumerate(example.shape) if is_tensor else [(None, example)]:
                if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
                    self.sources.setdefault(size.node.expr, (node, axis))

    def decide(self, size: Any) -> bool:
        if isinstance(size, torch.SymInt):
            return bool(size.node.expr.free_symbols <= self.sources.keys())
        return isinstance(size, int)

    def evaluator(self, formulas: Sequence[Any]) -> Callable[[tuple[int, ...]], list[int]]:
        """It takes the symbols' values, in the order of `sources`."""
        symbols = list(self.sources)

        @lru_cache(maxsize=16)
        def evaluate(values: tuple[int, ...]) -> list[int]:
            known = dict(zip(symbols, map(sympy.Integer, values), strict=True))
            return [int(f if isinstance(f, int) else f.xreplace(known)) for f in formulas]

        return evaluate
