"""vhdl_speed.py BUILD runs vhdl_copy.vhd under Caper and in a bare GHDL bench, by turns.

The bench's memory gets the mean latency that Caper's card had. Each side's rate is the cycles that
a long copy has over a short one, by the seconds that it takes more, so neither counts its start.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENGINE = HERE.parents[2] / "examples" / "vhdl_copy.vhd"
SHORT, LONG = 1_000, 21_000
ROUNDS = 5
TARGET = 0.5


class Runs:
    """Each copies so many lines, checks them, and gives the cycles that the copy took."""

    def __init__(self, build: Path, scratch: Path) -> None:
        self.build = build
        self.scratch = scratch
        self.latency = 0
        self.run(build / "bin/caper", "build", "-q", "-o", "copy.afu", ENGINE)

    def run(self, *words: str | Path) -> str:
        return subprocess.check_output(words, cwd=self.scratch, text=True)

    def under_caper(self, lines: int) -> int:
        flags = ["-q", "--stats", "stats.json", "--afu", "copy.afu"]
        host = self.build / "examples/vhdl_copy"
        self.run(self.build / "bin/caper", "run", *flags, "--", host, str(lines))
        card = json.loads((self.scratch / "stats.json").read_text())["cards"][0]
        self.latency = round(card["latency"]["total_cycles"] / card["responses"])
        return int(card["cycles"])

    def bare(self, lines: int) -> int:
        generics = [f"-g{name}_latency={self.latency}" for name in ("read", "write")]
        bench = ["-r", "bare_bench", f"-glines={lines}", *generics, "--ieee-asserts=disable"]
        report = self.run("ghdl", "-c", "--std=08", ENGINE, HERE / "bare_bench.vhd", *bench)
        return int(re.findall(r"cycles (\d+)", report)[0])


def measure(copy: Callable[[int], int]) -> tuple[int, float]:
    """The cycles by which the long copy is longer, and how many of them run in a second."""
    start = time.perf_counter()
    short = copy(SHORT)
    middle = time.perf_counter()
    cycles = copy(LONG) - short
    return cycles, cycles / (time.perf_counter() - middle - (middle - start))


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        runs = Runs(Path(sys.argv[1]).resolve(), Path(scratch))
        version = runs.run("ghdl", "--version").splitlines()[0]
        rounds = [(measure(runs.under_caper), measure(runs.bare)) for _ in range(ROUNDS)]
    print(f"{version}; a latency of {runs.latency} cycles; medians of {ROUNDS} rounds\n")
    print("| vhdl_copy.vhd | Cycles | Cycles a second |\n|---|--:|--:|")
    for side, name in enumerate(("Under Caper", "In a bare GHDL bench")):
        rate = statistics.median(pair[side][1] for pair in rounds)
        print(f"| {name} | {rounds[0][side][0]:,} | {rate:,.0f} |")
    ratios = [caper[1] / bare[1] for caper, bare in rounds]
    ratio = statistics.median(ratios)
    print(
        f"\nCaper runs at {ratio:.2f} of the bare bench ({min(ratios):.2f} to {max(ratios):.2f})."
    )
    print(f"The target of {TARGET} is {'met' if ratio >= TARGET else 'MISSED'}.")
    return 0 if ratio >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
