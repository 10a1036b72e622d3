"""How long DMA takes, from published figures. docs/results/study.md has the sources.

Times are in microseconds, and rates in GB/s.
"""

import statistics
from dataclasses import dataclass

import numpy as np

# Coyote's first example, on Gen3 x16. A transfer reads so many bytes and writes as many back.
LEAN_LATENCY_US = {
    64: 3.56208,
    128: 3.80692,
    256: 3.10088,
    512: 3.19032,
    1 << 10: 3.26204,
    64 << 10: 8.62716,
    256 << 10: 23.984,
    1 << 20: 85.9373,
    4 << 20: 332.033,
}
# The same with this many transfers queued at once. It prints MiB/s as "MB/s".
QUEUED = 32
LEAN_QUEUED_MIB_PER_S = {
    64: 153.503,
    128: 314.424,
    256: 772.629,
    512: 1507.03,
    1 << 10: 2952.99,
    2 << 10: 5434.65,
    64 << 10: 11928.1,
}
# The quickest run in the same log.
QUICKEST_LEAN_US = 2.4
QUICKEST_LEAN_RATE = 15.5


def transfer_us(size: float, rate: float) -> float:
    return size / rate / 1e3


def queued_us(size: int) -> float:
    return QUEUED * size / (LEAN_QUEUED_MIB_PER_S[size] * 2**20) * 1e6


@dataclass(frozen=True)
class Lean:
    """The answer streams back while the packet still arrives."""

    fixed_us: float
    rate: float
    descriptor_us: float

    def time_us(self, to_card: int, to_host: int, descriptors: int = 1) -> float:
        stream = transfer_us(max(to_card, to_host), self.rate)
        issue = (descriptors - 1) * self.descriptor_us + stream / descriptors
        return self.fixed_us + max(stream, issue)


@dataclass(frozen=True)
class Driver:
    """A call for each direction, one after the other, as Choi et al. measured them."""

    call_us: float
    link_rate: float
    rate_with_copy: float
    rate_with_allocation: float

    def time_us(self, to_card: int, to_host: int) -> float:
        """Without the copies to and from pinned memory, which the host really makes."""
        return 2 * self.call_us + transfer_us(to_card + to_host, self.link_rate)

    def pinning_us(self, size: int) -> float:
        return transfer_us(size, self.rate_with_allocation) - transfer_us(size, self.rate_with_copy)


@dataclass(frozen=True)
class Link:
    name: str
    profile: str  # Of the coherent card on the same link.
    driver: Driver
    lean: Lean


def fit_lean() -> Lean:
    """By least squares of the relative errors."""
    terms = np.array([[1 / time, size / time] for size, time in LEAN_LATENCY_US.items()])
    fixed_us, us_per_byte = np.linalg.lstsq(terms, np.ones(len(terms)), rcond=None)[0]
    # Transfers this small wait for their descriptors, and not for the link.
    gaps = [
        (queued_us(size) - time) / (QUEUED - 1)
        for size, time in LEAN_LATENCY_US.items()
        if size <= 1 << 10
    ]
    return Lean(float(fixed_us), float(1e-3 / us_per_byte), statistics.median(gaps))


LEAN = fit_lean()
# Nobody's lean DMA on x8 is at hand, so it is assumed to have the rate of that link alone.
X8 = Link("x8", "capi1", Driver(160, 5.2, 2.7, 1.6), Lean(LEAN.fixed_us, 5.2, LEAN.descriptor_us))
X16 = Link("x16", "capi2", Driver(127, 10.4, 1.6, 1.0), LEAN)
LINKS = (X8, X16)
