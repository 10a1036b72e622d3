"""Each way's two kinds of time for a job, on one link and under one set of assumptions."""

from dataclasses import dataclass, replace

from . import dma
from .measurements import Measurement


@dataclass(frozen=True)
class Time:
    host_us: float  # Measured.
    modelled_us: float

    @property
    def sum_us(self) -> float:
        return self.host_us + self.modelled_us


@dataclass(frozen=True)
class Scenario:
    link: dma.Link
    title: str = "As above"
    page_kib: int = 2048
    overlap: bool = False
    pin_each_job: bool = False

    def times(self, ways: list[Measurement]) -> dict[str, Time]:
        return {way.way: self._time(way) for way in ways if self._applies(way)}

    def totals(self, ways: list[Measurement]) -> dict[str, float]:
        """With "lean" as the quicker of its two forms."""
        totals = {
            way: max(time.host_us, time.modelled_us) if self.overlap else time.sum_us
            for way, time in self.times(ways).items()
        }
        totals["lean"] = min(totals["lean"], totals.pop("lean-listed", totals["lean"]))
        return totals

    def _applies(self, way: Measurement) -> bool:
        if way.way == "coherent":
            return (way.profile, way.page_kib) == (self.link.profile, self.page_kib)
        # Nobody would pin a whole table for one job.
        return not (way.way == "lean-listed" and self.pin_each_job)

    def _time(self, way: Measurement) -> Time:
        sizes = way.bytes_to_card, way.bytes_to_host
        if way.way in ("cpu", "coherent"):
            return Time(way.host_us, way.card_us)
        if way.way == "driver":
            return Time(way.host_us, self.link.driver.time_us(*sizes))
        pinning_us = self.link.driver.pinning_us(sum(sizes)) if self.pin_each_job else 0
        return Time(way.host_us, self.link.lean.time_us(*sizes, way.descriptors) + pinning_us)


def other_scenarios() -> list[Scenario]:
    def on_x16(title: str, lean: dma.Lean) -> Scenario:
        return Scenario(replace(dma.X16, lean=lean), title)

    quickest = replace(dma.LEAN, fixed_us=dma.QUICKEST_LEAN_US, rate=dma.QUICKEST_LEAN_RATE)
    slowest = replace(dma.LEAN, rate=dma.X16.driver.link_rate)
    return [
        *(Scenario(link, "The host works while data moves", overlap=True) for link in dma.LINKS),
        *(Scenario(link, "DMA pins its pages each time", pin_each_job=True) for link in dma.LINKS),
        *(Scenario(link, "The coherent card has 64 KiB pages", page_kib=64) for link in dma.LINKS),
        on_x16(f"Lean DMA has {slowest.rate} GB/s", slowest),
        on_x16(f"Lean DMA has {quickest.fixed_us} µs and {quickest.rate} GB/s", quickest),
    ]
