"""Divides one of AOTAutograd's graphs between the card and PyTorch.

Operators gather into a stage in the program's order. One that stays with PyTorch goes before the
stage unless it needs the stage's results. The stage ends when the card in turn needs such a result.
Only whole tensors leave a stage, and PyTorch makes its own views of them, so that what aliases in
the graph aliases in memory too.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from caper._session_options import SessionOptions
from caper.torch import _recording
from caper.torch._builder import FLOATS, Builder, Unsupported, require
from caper.torch._operators import TRANSLATIONS
from caper.torch._sizes import Symbols
from caper.torch._stage import Stage, left_to_pytorch, read_size, translate

aten = torch.ops.aten


def _schema_of(node: fx.Node) -> Any:
    return getattr(node.target, "_schema", None)


def _is_view(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.args[0])
    return bool(getattr(node.target, "is_view", False)) or node.target is aten._unsafe_view.default


def _mutates(node: fx.Node) -> bool:
    schema = _schema_of(node)
    return schema is not None and bool(schema.is_mutable)


def _keeps_its_turn(node: fx.Node) -> bool:
    """Random numbers and side effects come in the program's order."""
    tags = getattr(node.target, "tags", None)
    is_opaque = isinstance(node.target, torch._ops.HigherOrderOperator)
    return is_opaque or node.is_impure() or torch.Tag.nondeterministic_seeded in (tags or ())


def _is_empty(example: Any) -> bool:
    return isinstance(example, torch.Tensor) and statically_known_true(example.numel() == 0)


def _require_plain(example: Any, symbols: Symbols, types: Any) -> None:
    if not isinstance(example, torch.Tensor):
        require(symbols.decide(example), "it takes a number that only the run can tell")
        return
    require(example.device.type == "cpu", f"it is on the device {example.device}")
    require(example.layout == torch.strided and not example.is_nested, "its tensor is not dense")
    require(example.dtype in types, f"it works on {str(example.dtype).removeprefix('torch.')}")
    require(all(map(symbols.decide, example.shape)), "its shape depends on the data")


def _why_not(node: fx.Node, symbols: Symbols) -> str:
    """Nothing, if the card can take it."""
    try:
        require(str(node.target) in TRANSLATIONS, "the card has no such operation")
        example = node.meta.get("val")
        several = isinstance(example, list | tuple)
        read = [user.args[1] for user in node.users if user.target is operator.getitem]
        require(not several or len(read) == len(node.users), "its results are used as a list")
        for each in node.all_input_nodes:
            _require_plain(each.meta.get("val"), symbols, {*FLOATS, torch.bool})
        # A cache of keys begins as an empty tensor, to which the first ones are joined.
        operands = () if node.target is aten.cat.default else node.all_input_nodes
        examples = [example[0] if several else example, *(each.meta["val"] for each in operands)]
        require(not any(map(_is_empty, examples)), "a tensor is empty")
        _require_plain(example[0] if several else example, symbols, FLOATS)
        builder = Builder()
        values = translate(builder, node, lambda each: builder.input("", each.meta["val"]))
        for i in read:
            require(values[i], "its other results are needed too, as by a backward pass")
            _require_plain(example[i], symbols, FLOATS)
    except Unsupported as reason:
        return str(reason)
    return ""


def _drop_empty_tensors(graph: fx.Graph) -> None:
    """A batch norm saves two for its backward pass, which need not keep it off the card."""
    for node in graph.find_nodes(op="call_function", target=operator.getitem):
        example = node.meta.get("val")
        is_norm = node.args[0].target is aten._native_batch_norm_legit_no_training.default
        if is_norm and node.args[1] > 0 and _is_empty(example):
            with graph.inserting_before(node):
                like = {"dtype": example.dtype, "device": example.device}
                empty = graph.call_function(aten.empty.memory_format, ([0],), like)
            empty.meta = node.meta
            node.replace_all_uses_with(empty)
            graph.erase_node(node)


class _Partitioner:
    def __init__(self, source: fx.Graph, options: SessionOptions) -> None:
        self.graph = fx.Graph()
        self.left: list[Any] = []
        self._options = options
        self._symbols = Symbols(source)
        self._copies: dict[fx.Node, fx.Node] = {}
        self._stage: dict[fx.Node, None] = {}
        self._after: dict[fx.Node, None] = {}  # PyTorch's, which wait for the stage.
        for node in source.find_nodes(op="placeholder"):
            self._copies[node] = self.graph.node_copy(node)
        sizes = [
            self._copies[node]
            if axis is None
            else self.graph.call_method("size", (self._copies[node], axis))
            for node, axis in self._symbols.sources.values()
        ]
        self._values = self.graph.call_function(tuple, (sizes,))
        for node in source.nodes:
            if node.op != "placeholder":
                self._place(node)

    def _is_size(self, node: fx.Node) -> bool:
        example = node.meta.get("val")
        return isinstance(example, torch.SymInt) and self._symbols.decide(example)

    def _place(self, node: fx.Node) -> None:
        if self._is_size(node):
            return
        if node.op == "output" or _mutates(node):
            self._end_stage()
        sources = [each for each in node.all_input_nodes if not self._is_size(each)]
        if node.target is operator.getitem or _is_view(node):
            # A view of anything else is made by PyTorch, and the card follows its strides.
            on_card = sources[0] in self._stage and (
                node.target is operator.getitem or not _why_not(node, self._symbols)
            )
        elif node.op == "call_function":
            why = _why_not(node, self._symbols)
            on_card = not why
            if why and any(isinstance(x, torch.Tensor) for x in tree_leaves(node.meta.get("val"))):
                self.left.append(left_to_pytorch(node, why))
        else:
            on_card = False
        if on_card:
            if any(each in self._after for each in sources):
                self._end_stage()
            self._stage[node] = None
        elif any(each in self._stage or each in self._after for each in sources) or (
            _keeps_its_turn(node) and self._after
        ):
            self._after[node] = None
        else:
            self._copy(node)

    def _copy(self, node: fx.Node) -> fx.Node:
        """On demand, it also makes the sizes, and the views that a stage has kept to itself."""
        if node not in self._copies:
            self._copies[node] = (
                read_size(self.graph, self._symbols, self._values, node.meta["val"])
                if self._is_size(node)
                else self.graph.node_copy(node, self._copy)
            )
        return self._copies[node]

    def _is_read_outside(self, node: fx.Node) -> bool:
        return any(
            (_is_view(user) and self._is_read_outside(user))
            if user in self._stage
            else not self._is_size(user)
            for user in node.users
        )

    def _end_stage(self) -> None:
        outputs = [n for n in self._stage if not _is_view(n) and self._is_read_outside(n)]
        outputs = [n for n in outputs if isinstance(n.meta["val"], torch.Tensor)]
        if outputs:
            stage = Stage(list(self._stage), outputs, self._symbols, self._options)

            def on_card(*arguments: Any) -> Any:
                return stage(*arguments)

            inputs = (self._values, *map(self._copy, stage.inputs))
            results = self.graph.call_function(on_card, inputs)
            for i, node in enumerate(outputs):
                self._copies[node] = self.graph.call_function(operator.getitem, (results, i))
        for node in self._after:
            self._copy(node)
        self._stage, self._after = {}, {}


def partition(module: fx.GraphModule, options: SessionOptions) -> Callable[..., Any]:
    """A function that does what the module does."""
    _drop_empty_tensors(module.graph)
    parts = _Partitioner(module.graph, options)
    forward, left = fx.GraphModule(module, parts.graph).forward, parts.left

    def run(*arguments: Any) -> Any:
        for recording in list(_recording.active):
            recording.layers += left
        return forward(*arguments)

    return run
