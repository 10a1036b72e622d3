"""Work that an AFU has been given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from caper import _native

if TYPE_CHECKING:
    from caper._context import Context

Result = TypeVar("Result")


@dataclass(frozen=True)
class StreamResult:
    """The bytes that were moved, and TLAST, TUSER, TDEST and TID of the last beat."""

    bytes: int
    last: bool
    user: int
    dest: int
    id: int


class Future(Generic[Result]):
    """A kernel's run, a stream's buffer or a job. Dropping it does not cancel it."""

    def __init__(
        self,
        context: "Context",
        work: "_native.Work",
        unfinished: str,
        finish: Callable[[Any], Result],
    ) -> None:
        self._context = context
        self._work = work
        self._unfinished = unfinished
        self._finish = finish

    def ready(self) -> bool:
        """Whether wait() would return at once."""
        with self._context._noting_errors():
            return self._work.await_end(self._context._native, False, 0, None)

    def wait(self, timeout: float | None = None, *, cycles: int | None = None) -> Result:
        """Waits for at most `timeout` seconds of wall-clock time, and `cycles` of the card."""
        context = self._context
        limit = context._limit(timeout, cycles)
        with context._noting_errors():
            if not self._work.await_end(context._native, context._checks_faults, *limit):
                raise context._timed_out(self._unfinished, limit)
            return self._finish(self._work.result())
