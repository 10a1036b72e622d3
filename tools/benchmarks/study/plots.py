"""A figure for each job. In each row: the host's measured time, and then a panel for each link."""

import math
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from . import dma
from .crossover import wins
from .measurements import Measurement, Measurements
from .series import SERIES, Series, rounded
from .times import Scenario

# Each way's name, colour and line. The colours are safe for the colour-blind.
WAYS = {
    "coherent": ("Coherent pointers", "#0072b2", "-"),
    "driver": ("DMA by a driver", "#d55e00", "-"),
    "lean": ("Lean DMA", "#009e73", "-"),
    "lean-listed": ("Lean DMA, a descriptor a row", "#cc79a7", "-"),
    "cpu": ("The CPU alone", "#000000", "--"),
}
SHADE = "#e1eef8"
STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "caper"}


def draw_row(row: list[Axes], series: Series, sizes: dict[int, list[Measurement]]) -> None:
    def line(axes: Axes, way: str, times_us: list[float], dotted: bool = False) -> None:
        _, colour, dashes = WAYS[way]
        shares = [time * series.share / size for size, time in zip(sizes, times_us, strict=True)]
        width = 1.1 if dotted or way == "cpu" else 1.8
        axes.loglog(list(sizes), shares, ":" if dotted else dashes, color=colour, linewidth=width)

    row[0].set_title(f"{series.title}\nhost CPU, measured")
    row[0].set_ylabel(f"µs for {series.share_name}")
    for axes, link in zip(row[1:], dma.LINKS, strict=True):
        axes.set_title(f"Gen3 {link.name}, {link.profile}\nmeasured + modelled")
        times = [Scenario(link).times(ways) for ways in sizes.values()]
        for way in filter(times[0].__contains__, WAYS):
            line(axes, way, [time[way].sum_us for time in times])
            if link == dma.X8:
                line(row[0], way, [time[way].host_us for time in times])
            if way in ("driver", "lean"):
                line(axes, way, [time[way].modelled_us for time in times], dotted=True)
        for start, end in wins(sizes, Scenario(link), "coherent", "lean"):
            axes.axvspan(start or min(sizes), end or max(sizes), color=SHADE, linewidth=0)
    finish_row(row, series, list(sizes))


def finish_row(row: list[Axes], series: Series, sizes: list[int]) -> None:
    """The links share a scale. The host has its own, since it spans less or far more."""
    row[1].set_ylim(row[2].get_ylim()[0], row[1].get_ylim()[1])
    row[2].set_ylim(row[1].get_ylim())
    # What lies further below is as good as nothing.
    low, high = row[0].get_ylim()
    row[0].set_ylim(max(low, high / 1e4), high)
    ticks = sizes[:: -math.ceil(len(sizes) / 4)]
    for axes in row:
        axes.set_xlim(sizes[0], sizes[-1])
        axes.set_xticks(ticks, [series.size_text(tick) for tick in ticks], fontsize=8)
        axes.set_xlabel(series.unit)
        low, high = axes.get_ylim()
        steps = (1, 2, 5) if high / low < 200 else (1,)
        axes.yaxis.set_major_locator(LogLocator(subs=steps))
        axes.yaxis.set_major_formatter(lambda value, _: rounded(value))
        axes.minorticks_off()
        axes.grid(color="#d8d8d8", linewidth=0.5)
        axes.tick_params(bottom=False, left=False)


def draw_job(job: str, found: Measurements) -> Figure:
    rows = [series for series in SERIES if series.job == job]
    height = 2.9 * len(rows) + 0.6
    figure = Figure(figsize=(9.6, height))
    for row, series in zip(figure.subplots(len(rows), 3, squeeze=False), rows, strict=True):
        draw_row(list(row), series, found[series.name])
    drawn = {way.way for ways in found[rows[0].name].values() for way in ways}
    keys = [
        Line2D([], [], label=name, color=colour, linestyle=dashes)
        for way, (name, colour, dashes) in WAYS.items()
        if way in drawn
    ]
    dotted = Line2D([], [], label="DMA's modelled time alone", color="grey", linestyle=":")
    shaded = Patch(label="Coherent beats lean DMA", color=SHADE)
    figure.legend(handles=[*keys, dotted, shaded], loc="lower center", ncol=4, frameon=False)
    figure.tight_layout(rect=(0, 0.45 / height, 1, 1))
    return figure


def write_plots(found: Measurements, folder: Path, suffix: str = "svg") -> list[Path]:
    files = {series.job: folder / f"study-{series.job}.{suffix}" for series in SERIES}
    with matplotlib.rc_context(STYLE):
        for job, file in files.items():
            draw_job(job, found).savefig(file, metadata={"Date": None, "Creator": None})
    return list(files.values())
