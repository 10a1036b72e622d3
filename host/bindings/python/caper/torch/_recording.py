"""What ran where."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from caper._report import Layer, table

PYTORCH = "pytorch"


@dataclass(eq=False)
class Recording:
    """Of the compiled calls in a `with` block. The counts are modelled, of the cards alone."""

    measure_layers: bool = False
    layers: list[Layer] = field(default_factory=list, repr=False)
    cycles: int = 0
    seconds: float = 0
    bytes_read: int = 0
    bytes_written: int = 0

    def __str__(self) -> str:
        counts = Counter((each.place, each.operation, each.why_host) for each in self.layers)
        cycles: Counter[tuple[str, str, str]] = Counter()
        for each in self.layers:
            cycles[each.place, each.operation, each.why_host] += each.cycles
        rows = [["place", "operation", "layers", "cycles", "why not on the card"]]
        for key in sorted(counts, key=lambda key: (bool(key[2]), key[0], -counts[key])):
            used = f"{cycles[key]:,}" if cycles[key] else ""
            rows.append([key[0], key[1], f"{counts[key]:,}", used, key[2]])
        left_out = sum(each.place in ("host", PYTORCH) for each in self.layers)
        return (
            f"{table(rows, '<<>><')}\nmodelled: {self.cycles:,} cycles, which is "
            f"{self.seconds * 1e3:.3f} ms, without {left_out:,} of {len(self.layers):,} layers "
            "that ran on no card"
        )


active: list[Recording] = []


@contextmanager
def record(*, measure_layers: bool = False) -> Iterator[Recording]:
    """Collects the layers of all compiled calls, in any thread, and of their backward passes.

    With `measure_layers`, each of the built-in unit's layers is timed by itself.
    """
    recording = Recording(measure_layers)
    active.append(recording)
    try:
        yield recording
    finally:
        active.remove(recording)
