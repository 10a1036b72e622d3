"""What counts as an array."""

from typing import Any, Protocol

from numpy.typing import NDArray


class SupportsDlpack(Protocol):
    def __dlpack__(self) -> Any: ...


# Anything else with the buffer protocol works too.
Array = NDArray[Any] | SupportsDlpack | memoryview
