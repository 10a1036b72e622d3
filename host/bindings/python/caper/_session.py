"""ONNX models, behind ONNX Runtime's interface."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from caper import _native
from caper._card import (
    Design,
    Path,
    Precision,
    Speed,
    Statistics,
    card_options,
    encoded,
    tensor_options,
)
from caper._errors import InputError

_ONNX_TYPES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A size that isn't fixed is a name, or None."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class Layer:
    """One step of a run. Its cycles, bytes and utilisation need `measure_layers`."""

    name: str
    operation: str
    place: str
    why_host: str
    cycles: int
    bytes: int
    utilisation: float
    host_seconds: float  # Wall-clock.


@dataclass(frozen=True)
class Report:
    """Of one run. The cycles, seconds and bytes are modelled, and leave out the host's layers."""

    layers: list[Layer]
    lists: int
    intermediate_bytes: int
    bytes_without_reuse: int
    cycles: int
    seconds: float
    host_layers: int  # How many those leave out.
    latency: str  # The same in words, to print.
    bytes_read: int
    bytes_written: int
    host_seconds: float  # Wall-clock, of the host's layers.


class KvCache:
    """One sequence's keys and values, in pages, for one session. A failed run doesn't change it."""

    def __init__(self) -> None:
        self._native = _native.KvCache()
        self._lock = threading.Lock()

    def __reduce__(self) -> NoReturn:
        # A copy would share the pages, and so be no branch of the sequence.
        raise TypeError("a KvCache can't be copied or pickled: truncate() goes back to a prefix")

    @property
    def length(self) -> int:
        """In tokens."""
        with self._lock:
            return self._native.length()

    @property
    def pages(self) -> int:
        with self._lock:
            return self._native.pages()

    def truncate(self, length: int) -> None:
        """Forgets all but the first `length` tokens."""
        with self._lock:
            self._native.truncate(length)


class InferenceSession:
    """An ONNX model, from a path or from a file's bytes, on a card of its own.

    Of `sess_options`, only `intra_op_num_threads` counts, and the providers are ignored. Any number
    of threads may use a session, and their runs take turns.
    """

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: object = None,
        providers: object = None,
        provider_options: object = None,
        *,
        afu: Path = "tensor",
        speed: Speed = "fast",
        profile: Path = "capi1",
        settings: Sequence[str] = (),
        precision: Precision | None = None,
        capabilities: str = "everything",
        design: Design | None = None,
        threads: int | None = None,
    ) -> None:
        if threads is None:
            threads = getattr(sess_options, "intra_op_num_threads", None) or None
        self._native = _native.Session(
            path_or_bytes if isinstance(path_or_bytes, bytes) else encoded(path_or_bytes),
            not isinstance(path_or_bytes, bytes),
            card_options(afu, speed, profile, settings)
            | tensor_options(precision, capabilities, design, threads),
        )
        self._labels = self._native.labels()
        self._report: _native.Report | None = None
        # Unlike a wait for the library's own lock, a wait for this one ends on Ctrl-C.
        self._lock = threading.Lock()

    def get_inputs(self) -> list[NodeArg]:
        return [_tensor_arg(*port) for port in self._native.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        return [self._output_arg(*port) for port in self._native.outputs()]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: object = None,
        *,
        cache: KvCache | None = None,
        measure_layers: bool = False,
    ) -> list[Any]:
        """The outputs named, or all. It converts lists, and with a warning arrays of other types.

        A cache stands for `cached_inputs`, and for the outputs that continue them. `run_options` is
        ONNX Runtime's, and is ignored.
        """
        if isinstance(run_options, KvCache):
            raise InputError("the third argument is run_options: pass a KvCache as cache=")
        names = list(output_names or ())
        if isinstance(output_names, str) or not all(isinstance(name, str) for name in names):
            raise InputError(f"output_names is a list of names, or None, not {output_names!r}")
        if not isinstance(input_feed, Mapping):
            raise InputError("input_feed is a dict from each input's name to its array")
        feeds = {name: _as_array(name, value) for name, value in input_feed.items()}

        def note(name: str, given: str, taken: str) -> None:
            if not isinstance(input_feed[name], (list, tuple)):
                message = f"the input {name} is converted from {given} to the model's {taken}"
                warnings.warn(message, stacklevel=3)

        with self._lock, nullcontext() if cache is None else cache._lock:
            pages = None if cache is None else cache._native
            outputs, self._report = self._native.run(names, feeds, pages, measure_layers, note)
        return [self._present(name, output) for name, output in outputs]

    @property
    def cached_inputs(self) -> list[str]:
        """The past keys and values, which are not fed when there is a KvCache."""
        return self._native.cached_inputs()

    @property
    def precision(self) -> Precision:
        return self._native.precision()

    @property
    def last_report(self) -> Report:
        """Of the last run that finished."""
        if self._report is None:
            raise InputError("there is no report before the first run")
        fields = self._report.describe()
        return Report([Layer(*layer) for layer in fields.pop("layers")], **fields)

    def statistics(self) -> Statistics:
        """The card's counts since the session was made."""
        with self._lock:
            return Statistics(**self._native.statistics())

    def _output_arg(self, name: str, kind: str, shape: list[int | str | None]) -> NodeArg:
        if name not in self._labels:
            return _tensor_arg(name, kind, shape)
        of_columns, labels = self._labels[name]
        if not of_columns:
            return NodeArg(name, "tensor(string)", shape)
        key = "string" if labels and isinstance(labels[0], str) else "int64"
        return NodeArg(name, f"seq(map({key},tensor(float)))", [])

    def _present(self, name: str, output: _native.Output) -> object:
        array = np.asarray(output)
        if name not in self._labels:
            return array
        of_columns, labels = self._labels[name]
        if of_columns:
            return [dict(zip(labels, row, strict=True)) for row in np.atleast_2d(array).tolist()]
        return np.array(labels, object)[array]


def _as_array(name: str, value: object) -> object:
    if isinstance(value, np.ndarray) and not (value.dtype.isnative and value.flags.aligned):
        return value.astype(value.dtype.newbyteorder("="))
    try:
        return np.array(value) if isinstance(value, (list, tuple)) else value
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the input {name}: {error}") from error


def _tensor_arg(name: str, kind: str, shape: list[int | str | None]) -> NodeArg:
    return NodeArg(name, f"tensor({_ONNX_TYPES.get(kind, kind)})", shape)
