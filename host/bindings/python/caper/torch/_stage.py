"""A run of neighbouring operators, as one graph on the card."""

import itertools
import operator
import os
import re
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import fx

from caper import _native
from caper._errors import InputError, ModelError
from caper._report import Layer, report_from
from caper._session_options import SessionOptions
from caper.torch import _recording
from caper.torch._builder import SIZES, Builder, Value, graph_of
from caper.torch._operators import TRANSLATIONS
from caper.torch._sizes import Symbols, formula_of, stride_order

# Weights and sizes are inputs, so a network's like layers, its instances and its recompilations all
# have equal graphs. Those share a session, and so a card.
_sessions: weakref.WeakValueDictionary[Hashable, "_Shared"] = weakref.WeakValueDictionary()
_opening = threading.Lock()
_clock = itertools.count()
# A process can have 256 cards, and the program may want some of its own.
_MOST_CARDS = 192


class _Shared:
    """A session that gives up its card when too many are open, and opens another on demand."""

    def __init__(self, open_session: Callable[[], _native.Session]) -> None:
        self.turn = threading.Lock()
        self._open_session = open_session
        self._session: _native.Session | None = None

    def session(self) -> _native.Session:
        self._last_use = next(_clock)
        if (session := self._session) is not None:
            return session
        with _opening:
            if self._session is None:
                holders = [each for each in _sessions.values() if each._session is not None]
                if len(holders) >= _MOST_CARDS:
                    min(holders, key=lambda each: each._last_use)._session = None
                self._session = self._open_session()
            return self._session


def layer_name(node: fx.Node) -> str:
    """The path of its module, as named_modules() has it, or else the node's own name."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    path = next(reversed(stack.values()))[0] if stack else ""
    words = [w for w in re.findall(r"\w+", path) if w not in ("_modules", "getattr")]
    # It begins with the variable that held the model, as L['self'].
    return ".".join(words[2:] if words[:1] in (["L"], ["G"]) else words) or str(node.name)


def left_to_pytorch(node: fx.Node, why: str) -> Layer:
    operation = str(node.target) if hasattr(node.target, "_schema") else node.target.__name__
    return Layer(layer_name(node), operation, _recording.PYTORCH, why, 0, 0, 0, 0)


def translate(builder: Builder, node: fx.Node, value_of: Any) -> Any:
    """`value_of` gives the builder's value for a node that is a tensor."""
    if node.target is operator.getitem:
        return value_of(node.args[0])[node.args[1]]

    def argument(each: fx.Node) -> Any:
        example = each.meta["val"]
        return value_of(each) if isinstance(example, torch.Tensor) else example

    given = [
        node.args[i] if i < len(node.args) else node.kwargs.get(each.name, each.default_value)
        for i, each in enumerate(node.target._schema.arguments)
    ]
    example = node.meta["val"]
    result = TRANSLATIONS[str(node.target)](builder, example, *fx.node.map_arg(given, argument))
    if isinstance(result, Value):
        return Value(result.number, example)
    return [each and Value(each.number, e) for each, e in zip(result, example, strict=True)]


class Stage:
    """Called with the symbols' values and its `inputs`, it gives its `outputs`."""

    def __init__(
        self,
        nodes: Sequence[fx.Node],
        outputs: Sequence[fx.Node],
        symbols: Symbols,
        options: SessionOptions,
    ) -> None:
        self.inputs: list[fx.Node] = []
        self._layers = [layer_name(node) for node in nodes]
        builder = Builder()
        values: dict[fx.Node, Any] = {}

        def value_of(node: fx.Node) -> Any:
            if node not in values:
                values[node] = builder.input(f"input {len(self.inputs)}", node.meta["val"])
                self.inputs.append(node)
            return values[node]

        for builder.layer, node in enumerate(nodes):
            values[node] = translate(builder, node, value_of)
        # What follows may count on the strides that PyTorch would have given.
        self._layouts = []
        for i, node in enumerate(outputs):
            example, value = node.meta["val"], values[node]
            order = stride_order(example)
            if order != sorted(order):
                builder.layer = nodes.index(node)
                value = builder("Transpose", value, perm=order)
            builder.output(f"output {i}", value)
            self._layouts.append((example.dtype, np.argsort(order).tolist()))
        self._sizes = symbols.evaluator(builder.sizes)
        self._entries, self._options = tuple(builder.entries), options
        # An offload chooses layers by name, and so needs the real ones.
        self._is_numbered = not options.offloads
        self._open()
        self._in_pytorch = _module_of(nodes, self.inputs, outputs, symbols)
        self._operations = [left_to_pytorch(n, "") for n in nodes if hasattr(n.target, "_schema")]

    def _open(self) -> None:
        entries, options, self._process = self._entries, self._options, os.getpid()
        names = [f"#{i}" for i in range(len(self._layers))] if self._is_numbered else self._layers
        key = entries, tuple(names), repr(options.keywords), tuple(options.offloads), self._process
        fresh = _Shared(lambda: options.open(graph_of(entries, names)))
        with _opening:
            self._shared = _sessions.setdefault(key, fresh)
        self._shared.session()  # So that a wrong option fails now.

    def __call__(self, symbols: tuple[int, ...], *inputs: torch.Tensor) -> Sequence[torch.Tensor]:
        if self._process != os.getpid():  # A forked child needs a card of its own.
            self._open()
        feeds: dict[str, object] = {SIZES: np.array(self._sizes(symbols), np.int64)}
        for i, tensor in enumerate(inputs):
            feeds[f"input {i}"] = _shareable(tensor)
        recordings = list(_recording.active)
        measure = any(each.measure_layers for each in recordings)
        try:
            with self._shared.turn:
                outputs, native = self._shared.session().run(
                    [], feeds, None, measure, True, None, None
                )
        except (InputError, ModelError) as refusal:
            # An offload notes the layer on whatever its functions raise.
            if hasattr(refusal, "__notes__"):
                raise
            # These shapes are past a limit of Caper's.
            why = self._with_names(str(refusal))
            for recording in recordings:
                recording.layers += [replace(each, why_host=why) for each in self._operations]
            return self._in_pytorch(symbols, *inputs)  # type: ignore[no-any-return]
        if recordings:
            report = report_from(native)
            layers = [replace(each, name=self._with_names(each.name)) for each in report.layers]
            for recording in recordings:
                recording.layers += layers
                recording.cycles += report.cycles
                recording.seconds += report.seconds
                recording.bytes_read += report.bytes_read
                recording.bytes_written += report.bytes_written
        return [
            _tensor_of(o, *layout) for (_, o), layout in zip(outputs, self._layouts, strict=True)
        ]

    def _with_names(self, text: str) -> str:
        if not self._is_numbered:
            return text
        return re.sub(r"^#(\d+)", lambda number: self._layers[int(number[1])], text)


def _shareable(tensor: torch.Tensor) -> torch.Tensor:
    tensor = tensor.detach().resolve_neg()
    is_usable = tensor.data_ptr() % tensor.element_size() == 0 and not tensor._is_zerotensor()
    return tensor if is_usable else tensor.clone()


def _tensor_of(output: _native.Output, dtype: torch.dtype, order: list[int]) -> torch.Tensor:
    """It has the output's memory, and to autograd it is no view."""
    array = np.asarray(output)
    if array.size == 0:
        return torch.empty(array.shape, dtype=dtype, device="cpu").permute(order)
    storage = torch.from_numpy(array).untyped_storage()
    shape = [array.shape[axis] for axis in order]
    strides = [array.strides[axis] // array.itemsize for axis in order]
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, 0, shape, strides)


def read_size(graph: fx.Graph, symbols: Symbols, values: fx.Node, size: Any) -> fx.Node:
    evaluate = symbols.evaluator([formula_of(size)])
    return graph.call_function(lambda known: evaluate(known)[0], (values,))


def _module_of(
    nodes: Sequence[fx.Node], inputs: list[fx.Node], outputs: Sequence[fx.Node], symbols: Symbols
) -> Any:
    """The same stage, for PyTorch to run."""
    graph = fx.Graph()
    values = graph.placeholder("symbols")
    copies = {node: graph.placeholder(f"input_{i}") for i, node in enumerate(inputs)}
    for node in nodes:
        copies[node] = graph.node_copy(
            node, lambda n: copies.get(n) or read_size(graph, symbols, values, n.meta["val"])
        )
    graph.output([copies[node] for node in outputs])
    return fx.Interpreter(torch.nn.Module(), graph=graph).run
