"""Measures the profiles through an RTL AFU's pins, beside published measurements of real cards.

All of its times are modelled, so they repeat exactly. Its status is 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure

KIB, MIB = 1 << 10, 1 << 20
STREAM_BYTES = 16 * MIB
LARGEST_PREDICTED = 2 * MIB
DIRECTIONS = ("read", "write")

# In GB/s, for each direction.
PLATEAUS = {"capi1": (3.3, 4.2), "capi2": (12.321, 14.201), "opencapi": (20.3, 21.6)}
# Read by eye from figure 4 of Choi et al., ACM TRETS 12(1), 2019; good to about 0.1 GB/s.
POWER8 = {
    128: (0.15, 0.15),
    512: (0.5, 0.6),
    KIB: (0.9, 1.1),
    2 * KIB: (1.5, 1.9),
    4 * KIB: (2.4, 2.4),
    8 * KIB: (2.8, 3.2),
    32 * KIB: (3.2, 4.1),
    256 * KIB: (3.4, 4.3),
    2 * MIB: (3.4, 4.3),
    4 * MIB: (2.2, 1.7),
    16 * MIB: (2.3, 1.7),
    128 * MIB: (3.1, 3.6),
    1024 * MIB: (3.3, 4.2),
}


class Times(NamedTuple):
    """In nanoseconds: with nothing translated yet, and then again."""

    cold: float
    warm: float


Curve = dict[int, list[Times]]


def time_transfer(tree: Path, profile: str, direction: str, size: int) -> Times:
    def caper(*arguments: str | Path) -> str:
        return subprocess.check_output([tree / "bin/caper", *arguments], text=True)

    period = 1000 / tomllib.loads(caper("profile", "show", profile))["psl"]["clock_mhz"]
    flags = ["--quiet", "--profile", profile, "--afu", str(tree / "hdl/exerciser.afu")]
    program = tree / "tools/benchmarks/calibration/transfers"
    cycles = caper("run", *flags, "--", program, direction, str(size))
    return Times(*(int(count) * period for count in cycles.split()))


def error_percent(model: float, card: float) -> float:
    return 100 * (model - card) / card


def size_text(size: int) -> str:
    power = (size.bit_length() - 1) // 10
    return f"{size >> 10 * power} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def compare_fitted_values(tree: Path) -> float:
    """Prints their table, and gives the largest error in percent."""
    rows = [("capi1", "One read, ns", 882.0, time_transfer(tree, "capi1", "read", 128).warm)]
    for profile, rates in PLATEAUS.items():
        for direction, rate in zip(DIRECTIONS, rates, strict=True):
            model = STREAM_BYTES / time_transfer(tree, profile, direction, STREAM_BYTES).cold
            rows.append((profile, f"Streaming {direction}, GB/s", rate, model))
    print("| Profile | Measure | Card | Model | Error |\n|---|---|---|---|---|")
    for name, what, card, model in rows:
        print(
            f"| `{name}` | {what} | {card:g} | {model:.4g} | {error_percent(model, card):+.1f}% |"
        )
    return max(abs(error_percent(model, card)) for *_, card, model in rows)


def compare_curve(curve: Curve) -> float:
    """Prints its table, and gives the mean error in percent."""
    print("\n| Size | Read, card | Model | Error | Write, card | Model | Error |")
    print("|---|---|---|---|---|---|---|")
    warm, cold = [], []
    for size in filter(lambda size: size <= LARGEST_PREDICTED, curve):
        row = f"| {size_text(size)} |"
        for rate, times in zip(POWER8[size], curve[size], strict=True):
            error = error_percent(size / times.warm, rate)
            row += f" {rate} | {size / times.warm:.2f} | {error:+.1f}% |"
            warm.append(abs(error))
            cold.append(abs(error_percent(size / times.cold, rate)))
        print(row)
    print(f"\nMean error: {mean(warm):.1f}%,", end=" ")
    print(f"or {mean(cold):.1f}% for the first transfer after attach.")
    return mean(warm)


def plot(curve: Curve, file: Path) -> None:
    figure = Figure(figsize=(7, 3.7), layout="tight")
    axes = figure.subplots()
    for i, (direction, colour) in enumerate(zip(DIRECTIONS, ("#1f6fb5", "#d2691e"), strict=True)):
        card = [rates[i] for rates in POWER8.values()]
        model = [size / times[i].warm for size, times in curve.items()]
        axes.semilogx(list(POWER8), card, "o", color=colour, label=f"{direction}, POWER8")
        axes.semilogx(list(curve), model, color=colour, label=f"{direction}, capi1")
    ticks = [1 << power for power in range(7, 31, 3)]
    axes.set_xticks(ticks, [size_text(tick) for tick in ticks])
    axes.minorticks_off()
    axes.set(xlabel="Transfer size", ylabel="GB/s", ylim=(0, 5))
    axes.grid(axis="y", color="#ddd")
    axes.legend(loc="lower right", ncol=2)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "caper"}):
        figure.savefig(file, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a build tree, with the target transfers built")
    parser.add_argument("plot", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    tree = arguments.tree.absolute()
    worst_fit = compare_fitted_values(tree)
    curve = {
        size: [time_transfer(tree, "capi1", direction, size) for direction in DIRECTIONS]
        for size in POWER8
        if size <= STREAM_BYTES
    }
    mean_error = compare_curve(curve)
    plot(curve, arguments.plot)
    sys.exit(worst_fit > 5 or mean_error > 10)


if __name__ == "__main__":
    main()
