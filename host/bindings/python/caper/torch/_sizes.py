"""The sizes that change from call to call, as formulas of a graph's inputs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import fx


def formula_of(size: Any) -> Any:
    return size.node.expr if isinstance(size, torch.SymInt) else size


def hint_of(size: Any) -> int:
    """Its value in the call that is being compiled. int() would fix it at that."""
    return int(size.node.hint or 0) if isinstance(size, torch.SymInt) else int(size)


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
        import sympy

        symbols = list(self.sources)

        @lru_cache(maxsize=16)
        def evaluate(values: tuple[int, ...]) -> list[int]:
            known = dict(zip(symbols, map(sympy.Integer, values), strict=True))
            return [int(f if isinstance(f, int) else f.xreplace(known)) for f in formulas]

        return evaluate
