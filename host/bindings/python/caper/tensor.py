"""The tensor accelerator's operations, one at a time or as a job, on arrays where they lie."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from caper import _native
from caper._card import Design, Path, Precision, Speed, Statistics, card_options, tensor_options
from caper._errors import InputError
from caper._operations import Operations, Quantised

__all__ = ["Accelerator", "Job", "Operations", "Quantised", "Report"]


@dataclass(frozen=True)
class Report:
    """Modelled, from the fetch of the first operation to the last store."""

    cycles: int
    seconds: float
    array_busy_cycles: int


class Job(Operations):
    """Records operations, for the AFU to run as one list, any number of times.

    Each gives its output at once, which later ones may use, and which a run fills. A job keeps its
    arrays alive. Its precision is the accelerator's, unless given.
    """

    def __init__(self, precision: Precision | None = None) -> None:
        self._precision = precision
        self._operations: list[_native.Operation] = []

    def _take(self, operation: _native.Operation) -> None:
        self._operations.append(operation)


class Accelerator(Operations):
    """A card with the tensor AFU. An operation called on it runs at once.

    Any number of threads may use it, and they take turns.
    """

    def __init__(
        self,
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
        self._native = _native.Accelerator(
            card_options(afu, speed, profile, settings)
            | tensor_options(precision, capabilities, design, threads)
        )
        self._report: Report | None = None
        self._lock = threading.Lock()

    def run(self, job: Job) -> Report:
        return self._run(tuple(job._operations), job._precision)

    @property
    def precision(self) -> Precision:
        return self._native.precision()

    @property
    def last_report(self) -> Report:
        """Of the last job or operation that finished."""
        if self._report is None:
            raise InputError("there is no report before the first operation")
        return self._report

    def statistics(self) -> Statistics:
        """The card's counts since this was made."""
        with self._lock:
            return Statistics(**self._native.statistics())

    def _take(self, operation: _native.Operation) -> None:
        self._run((operation,), None)

    def _run(
        self, operations: tuple[_native.Operation, ...], precision: Precision | None
    ) -> Report:
        with self._lock:
            self._report = Report(*self._native.run(operations, precision))
            return self._report
