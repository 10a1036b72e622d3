"""The study's series of jobs, and how their sizes are written."""

from dataclasses import dataclass


def rounded(value: float, digits: int = 3) -> str:
    value = float(f"{value:.{digits}g}")
    return f"{value:,.0f}" if value >= 100 else f"{value:g}"


def bytes_text(size: float) -> str:
    unit, scale = ("MiB", 2**20) if size >= 2**20 else ("KiB", 1024) if size >= 1024 else ("B", 1)
    return f"{rounded(size / scale)} {unit}"


@dataclass(frozen=True)
class Series:
    name: str
    job: str
    title: str
    unit: str
    # Plots give the time for so much of the size.
    share: int
    share_name: str

    def size_text(self, size: float) -> str:
        return bytes_text(size) if self.unit.startswith("bytes") else f"{size:,.0f}"

    def estimate_text(self, size: float) -> str:
        """For a size between two that were measured."""
        scale = 1
        while self.unit.startswith("bytes") and size >= scale * 1024:
            scale *= 1024
        estimate = float(f"{size / scale:.2g}") * scale
        return rounded(estimate) if estimate < 10 else self.size_text(estimate)


SERIES = (
    Series("kv-small", "kv", "Lookups, small table", "lookups", 1, "a lookup"),
    Series("kv-large", "kv", "Lookups, large table", "lookups", 1, "a lookup"),
    Series("gather-rows", "gather", "Gather, by rows", "rows of 256 B", 1, "a row"),
    Series(
        "gather-width", "gather", "Gather, by width", "bytes in each of 4,096 rows", 256, "a MiB"
    ),
    Series("copy", "copy", "Copy", "bytes", 1024, "a KiB"),
)
