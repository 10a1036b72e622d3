"""ONNX models, behind ONNX Runtime's interface."""

import os
import threading
import warnings
import weakref
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import astuple, dataclass
from typing import Any, BinaryIO, NoReturn, Unpack

import numpy as np

from caper import _native
from caper._card import Path, Precision, Statistics, encoded
from caper._errors import InputError, ModelError
from caper._report import Report, report_from
from caper._runtime_options import options_from, poll_for
from caper._session_options import SessionKeywords

_ONNX_TYPES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A size that isn't fixed is a name, or None."""

    name: str
    type: str
    shape: list[int | str | None]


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


class _Source:
    """A model's file or bytes, to load again when other initialisers are fed."""

    def __init__(self, path_or_bytes: Path | bytes) -> None:
        self._is_path = not isinstance(path_or_bytes, bytes)
        self._source = path_or_bytes if isinstance(path_or_bytes, bytes) else encoded(path_or_bytes)
        self._file: BinaryIO | None = None

    def hold(self) -> None:
        """Keeps the file within reach, even if it is moved or removed."""
        if self._is_path:
            self._source = os.path.abspath(self._source)
            self._file = open(self._source, "rb")  # noqa: SIM115
            self._status = os.fstat(self._file.fileno())
            weakref.finalize(self, self._file.close)

    def load(self, fed: frozenset[str] = frozenset()) -> _native.Model:
        if self._file is None:
            return _native.Model(self._source, self._is_path, set(fed))
        now, then = os.fstat(self._file.fileno()), self._status
        if (now.st_mtime_ns, now.st_size) != (then.st_mtime_ns, then.st_size):
            raise ModelError(f"{os.fsdecode(self._source)} has changed since the session loaded it")
        if os.path.exists(self._source) and os.path.samestat(os.stat(self._source), then):
            return _native.Model(self._source, True, set(fed))
        self._file.seek(0)
        return _native.Model(self._file.read(), False, set(fed))


class InferenceSession:
    """An ONNX model, from a path or from a file's bytes, on a card of its own.

    The keywords are `offload` and those of `tensor.Accelerator`. ONNX Runtime's options are
    honoured or refused. Any number of threads may use a session, and their runs take turns.
    """

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: object = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **keywords: Unpack[SessionKeywords],
    ) -> None:
        self._providers, options = options_from(sess_options, providers, provider_options, keywords)
        self._options = options
        self._source: _Source | None = _Source(path_or_bytes)
        model = self._source.load()
        self._labels = model.labels()
        names = next((names for of_columns, names in self._labels.values() if not of_columns), [])
        self._strings: dict[str, int] = {name: index for index, name in enumerate(map(str, names))}
        self._initialisers = {port[0]: _tensor_arg(*port) for port in model.initialisers()}
        if self._initialisers:
            self._source.hold()
        else:
            self._source = None
        self._native = options.open(model.graph, must_match=True)
        # For the initialisers that were last fed. Each other set of them folds other constants.
        self._variant: tuple[frozenset[str], _native.Session] | None = None
        self._of_old_variants: list[Statistics] = []
        self._report: _native.Report | None = None
        # Unlike a wait for the library's own lock, a wait for this one ends on Ctrl-C.
        self._lock = threading.Lock()

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a value in the file, and so need not be fed."""
        return list(self._initialisers.values())

    def get_inputs(self) -> list[NodeArg]:
        return [self._port_arg(*port) for port in self._native.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        return [self._port_arg(*port) for port in self._native.outputs()]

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

        A cache stands for `cached_inputs`, and for the outputs that continue them.
        """
        if isinstance(run_options, KvCache):
            raise InputError("the third argument is run_options: pass a KvCache as cache=")
        poll = poll_for(run_options)
        names = list(output_names or ())
        if isinstance(output_names, str) or not all(isinstance(name, str) for name in names):
            raise InputError(f"output_names is a list of names, or None, not {output_names!r}")
        if not isinstance(input_feed, Mapping):
            raise InputError("input_feed is a dict from each input's name to its array")
        # The model's strings and then this run's others, each with its index.
        strings = dict(self._strings)
        feeds = {
            name: _numbered(name, x, strings) if name in self._labels else _as_array(name, x)
            for name, x in input_feed.items()
        }

        def note(name: str, given: str, taken: str) -> None:
            fed = input_feed[name]
            if not isinstance(fed, (list, tuple)) and str(getattr(fed, "dtype", "")) != taken:
                message = f"the input {name} is converted from {given} to the model's {taken}"
                warnings.warn(message, stacklevel=3)

        with self._lock, nullcontext() if cache is None else cache._lock:
            pages = None if cache is None else cache._native
            session = self._session_for(frozenset(self._initialisers.keys() & feeds))
            outputs, self._report = session.run(
                names, feeds, pages, measure_layers, False, note, poll
            )
        return [self._present(name, output, strings) for name, output in outputs]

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
        return report_from(self._report)

    def statistics(self) -> Statistics:
        """The card's counts since the session was made."""
        with self._lock:
            counts = [Statistics(**self._native.statistics()), *self._of_old_variants]
            if self._variant:
                counts.append(Statistics(**self._variant[1].statistics()))
            return Statistics(*map(sum, zip(*map(astuple, counts), strict=True)))

    def _session_for(self, fed: frozenset[str]) -> _native.Session:
        if not fed or self._source is None:
            return self._native
        if self._variant and self._variant[0] != fed:
            self._of_old_variants.append(Statistics(**self._variant[1].statistics()))
            self._variant = None
        if not self._variant:
            model = self._source.load(fed)
            self._variant = fed, self._options.open(model.graph)
        return self._variant[1]

    def _port_arg(self, name: str, kind: str, shape: list[int | str | None]) -> NodeArg:
        if name not in self._labels:
            return _tensor_arg(name, kind, shape)
        of_columns, labels = self._labels[name]
        if not of_columns:
            return NodeArg(name, "tensor(string)", shape)
        key = "string" if labels and isinstance(labels[0], str) else "int64"
        return NodeArg(name, f"seq(map({key},tensor(float)))", [])

    def _present(self, name: str, output: _native.Output, strings: dict[str, int]) -> object:
        array = np.asarray(output)
        if name not in self._labels:
            return array
        of_columns, labels = self._labels[name]
        if of_columns:
            return [dict(zip(labels, row, strict=True)) for row in np.atleast_2d(array).tolist()]
        return np.array(list(strings), object)[array]


def _numbered(name: str, value: object, strings: dict[str, int]) -> object:
    texts = np.asarray(value, object)
    indices = []
    for text in texts.flat:
        if not isinstance(text, (str, bytes)):
            raise InputError(f"the input {name} must be strings, but has {text!r}")
        key = text if isinstance(text, str) else text.decode(errors="surrogateescape")
        indices.append(strings.setdefault(key, len(strings)))
    return np.array(indices, np.int64).reshape(texts.shape)


def _is_narrow(value: object) -> bool:
    """Whether it has one of the types that ONNX adds to NumPy, such as bfloat16 or int4."""
    return isinstance(value, np.ndarray) and value.dtype.type.__module__ == "ml_dtypes"


def _as_array(name: str, value: object) -> object:
    if _is_narrow(value):
        return np.asarray(value).astype(np.float32)
    if isinstance(value, np.ndarray) and not (value.dtype.isnative and value.flags.aligned):
        return value.astype(value.dtype.newbyteorder("="))
    try:
        return np.array(value) if isinstance(value, (list, tuple)) else value
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the input {name}: {error}") from error


def _tensor_arg(name: str, kind: str, shape: list[int | str | None]) -> NodeArg:
    return NodeArg(name, f"tensor({_ONNX_TYPES.get(kind, kind)})", shape)
