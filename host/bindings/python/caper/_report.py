"""What a graph's run says of itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from caper import _native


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


def report_from(native: _native.Report) -> Report:
    fields = native.describe()
    return Report([Layer(*layer) for layer in fields.pop("layers")], **fields)


def table(rows: Sequence[Sequence[str]], aligned: str) -> str:
    """`aligned` has a < or a > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (zip(row, aligned, widths, strict=True) for row in rows)
    return "\n".join("  ".join(f"{c:{a}{w}}" for c, a, w in line).rstrip() for line in lines)
