"""Your own AFU in place of a model's operators."""

import inspect
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caper import _native
from caper._context import Context
from caper._errors import InputError, MismatchError, ModelError
from caper._report import report_from, table

# Inputs that hold a shape or a scale are no longer than this.
_MOST_ELEMENTS_KEPT = 64
_PRODUCTS = ("Dense", "Gemm", "Conv", "MatMulInteger")
_OPSETS = range(1, 100)


class Spec(NamedTuple):
    type: str  # As NumPy names it.
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Task:
    """What an AFU is asked to compute: a node, for inputs of particular shapes."""

    layer: str
    operation: str
    attributes: dict[str, Any]
    inputs: list[Spec | None]  # None for one that is left out.
    outputs: list[Spec]


@dataclass
class OffloadedLayer:
    """What has become of one task, over all runs."""

    task: Task
    declined: bool = False
    calls: int = 0
    cycles: int = 0  # Modelled, of all the calls.
    error: float | None = None  # The largest, as a fraction of the reference's largest magnitude.
    _short_inputs: dict[int, NDArray[Any]] = field(default_factory=dict, repr=False, compare=False)


def _names(what: str, names: str | Sequence[str] | None) -> list[str]:
    listed = [names] if isinstance(names, str) else [] if names is None else names
    if not isinstance(listed, list | tuple) or not all(isinstance(n, str) for n in listed):
        raise InputError(f"{what} is a name or a list of names, not {names!r}")
    return list(listed)


def _task_from(described: tuple[Any, ...]) -> Task:
    layer, operation, attributes, inputs, outputs = described
    for name, value in attributes.items():
        if isinstance(value, _native.Output):
            attributes[name] = np.asarray(value)
    specs = [each and Spec(*each) for each in inputs]
    return Task(layer, operation, attributes, specs, [Spec(*each) for each in outputs])


class Offload:
    """Gives some of a model's nodes to `run`, a function that drives the attached AFU `afu`.

    `operations` are ONNX's names, or "Dense" for every product by one matrix, and `layers` are
    patterns of layers' names. `run` gets the node's inputs as arrays, and returns its output or a
    tuple of them. It also gets the node's attributes, and the `task`, if it has keywords of those
    names. `accepts` gets each Task beforehand, and may decline it. Unless `check` is false, each
    result must be within `atol` + `rtol` * |reference|.
    """

    def __init__(
        self,
        afu: Context,
        operations: str | Sequence[str] | None,
        run: Callable[..., Any],
        *,
        layers: str | Sequence[str] | None = None,
        accepts: Callable[[Task], object] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        check: bool = True,
    ) -> None:
        if not isinstance(afu, Context):
            raise InputError(f"an Offload takes what card.attach() returns, not {afu!r}")
        self.operations, self.layers = _names("operations", operations), _names("layers", layers)
        if not self.operations and not self.layers:
            raise InputError("an Offload needs operations or layers to choose its nodes by")
        for name in self.operations:
            domain, _, own = name.rpartition(".")
            if name != "Dense" and not any(_native.supports(domain, own, n) for n in _OPSETS):
                raise InputError(f"{name!r} is not Dense, nor an ONNX operator that Caper has")
        if not callable(run) or not (accepts is None or callable(accepts)):
            raise InputError("run and accepts must be functions")
        for name, value in ("rtol", rtol), ("atol", atol):
            if value is not None and not 0 <= value < math.inf:
                raise InputError(f"{name} must be a finite number from 0 up, not {value!r}")
        self.afu, self.rtol, self.atol, self.check = afu, rtol, atol, check
        self.place = afu.card.name
        self._run, self._accepts = run, accepts
        try:
            self._parameters = list(inspect.signature(run).parameters.values())
        except ValueError:
            self._parameters = []
        self._seen: dict[str, OffloadedLayer] = {}
        self._session_keywords: dict[str, object] = {}
        self._turn = threading.Lock()

    def __repr__(self) -> str:
        return f"Offload(operations={self.operations}, layers={self.layers})"

    @property
    def results(self) -> list[OffloadedLayer]:
        """An entry for each layer and set of shapes that has run or been declined."""
        return [each for each in self._seen.values() if each.declined or each.calls]

    def built_in_cycles(self, layer: OffloadedLayer) -> int | None:
        """What one call takes on the built-in unit, or None if that does no part of it.

        It runs the task alone, twice, with the session's options, and counts the second run.
        """
        task, graph = layer.task, _native.Graph()
        feeds: dict[str, object] = {}
        values: list[_native.Value | None] = []
        for i, spec in enumerate(task.inputs):
            value = None
            if spec:
                kind = "float32" if spec.type == "bfloat16" else spec.type
                sample = layer._short_inputs.get(i, np.broadcast_to(np.ones((), kind), spec.shape))
                # As weights, they get the layout and the precision that they have in a model.
                if i > 0 and (task.operation in _PRODUCTS or i in layer._short_inputs):
                    value = graph.constant(sample, spec.type)
                else:
                    value, feeds[str(i)] = graph.input(str(i), spec.type), sample.copy()
            values.append(value)
        name = "MatMul" if task.operation == "Dense" else task.operation
        try:
            outputs = graph.apply(name, values, len(task.outputs), task.attributes, task.layer)
        except ModelError:  # Only the importer can expand it.
            return None
        for i, output in enumerate(outputs):
            graph.output(f"output {i}", output)
        session = _native.Session(graph, self._session_keywords)
        for _ in range(2):
            ran = session.run([], feeds, None, False, False, lambda *_: None, None)[1]
        report = report_from(ran)
        return report.cycles or None

    def summary(self) -> str:
        """A table of the results, with the cycles of one call here and on the built-in unit."""
        rows = [["layer", "operation", "inputs", "calls", "cycles", "built-in", "error"]]
        built_in: dict[str, int | None] = {}
        for each in self.results:
            task = each.task
            shapes = " ".join("x".join(map(str, s.shape)) or "1" for s in task.inputs if s)
            figures = ["0", "declined", "", ""]
            if not each.declined:
                key = repr((task.operation, task.attributes, task.inputs, task.outputs))
                if key not in built_in:
                    built_in[key] = self.built_in_cycles(each)
                figures = [
                    f"{each.calls:,}",
                    f"{each.cycles // each.calls:,}",
                    "none" if built_in[key] is None else f"{built_in[key]:,}",
                    "unchecked" if each.error is None else f"{each.error:.1e}",
                ]
            rows.append([task.layer, task.operation, shapes, *figures])
        return table(rows, "<<<>>>>") if rows[1:] else f"No node has been offered to {self!r}."

    # The session calls the rest.

    def _entry(self, described: tuple[Any, ...]) -> OffloadedLayer:
        task = _task_from(described)
        return self._seen.setdefault(repr(task), OffloadedLayer(task))

    def _name(self, task: Task) -> str:
        return f"{task.layer} ({task.operation}) on {self.place}"

    @contextmanager
    def _naming_the_layer(self, task: Task) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"The layer was {self._name(task)}.")
            raise

    def _is_accepted(self, described: tuple[Any, ...]) -> bool:
        entry = self._entry(described)
        with self._naming_the_layer(entry.task):
            entry.declined = self._accepts is not None and not self._accepts(entry.task)
        return not entry.declined

    def _keywords_for(self, task: Task, inputs: int) -> dict[str, Any]:
        takes_all = any(each.kind is each.VAR_KEYWORD for each in self._parameters)
        offered = dict(task.attributes) if takes_all else {}
        known = {**task.attributes, "task": task}
        for position, each in enumerate(self._parameters):
            is_free = each.kind is each.KEYWORD_ONLY or position >= inputs
            if is_free and each.name in known:
                offered[each.name] = known[each.name]
        return offered

    def _compute(self, described: tuple[Any, ...], given: list[Any]) -> list[NDArray[Any]]:
        entry = self._entry(described)
        task = entry.task
        inputs = [None if each is None else np.asarray(each) for each in given]
        for i, each in enumerate(inputs):
            if each is not None and each.size <= _MOST_ELEMENTS_KEPT:
                entry._short_inputs[i] = each.copy()
        with self._turn, self._naming_the_layer(task):
            before = self.afu.statistics().cycles
            result = self._run(*inputs, **self._keywords_for(task, len(inputs)))
            self.afu.check()
            entry.cycles += self.afu.statistics().cycles - before
            entry.calls += 1
        results = [np.asarray(r) for r in (result if isinstance(result, tuple) else [result])]
        if any(each.dtype.kind not in "biuf" for each in results):
            raise MismatchError(f"{self._name(task)}: it gave {result!r:.60}, not arrays")
        return [np.require(r, r.dtype.newbyteorder("="), "A") for r in results]

    def _passed(self, described: tuple[Any, ...], error: float) -> None:
        entry = self._entry(described)
        entry.error = max(error, entry.error or 0)

    def _counts(self) -> tuple[int, float, int, int]:
        counts = self.afu.statistics()
        return counts.cycles, counts.seconds, counts.bytes_read, counts.bytes_written
