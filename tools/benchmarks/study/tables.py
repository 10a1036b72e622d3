"""The manual's tables, as Markdown, and all of the times as CSV."""

import re
from collections.abc import Iterable

from . import dma
from .crossover import Range, ratios, wins
from .measurements import Measurements, StudyError
from .series import SERIES, Series, bytes_text, rounded
from .times import Scenario, other_scenarios


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in [header, *rows]]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def ranges_text(series: Series, ranges: list[Range]) -> str:
    def text(start: float | None, end: float | None) -> str:
        if start is None:
            return "always" if end is None else f"below {series.estimate_text(end)}"
        if end is None:
            return f"above {series.estimate_text(start)}"
        return f"{series.estimate_text(start)} to {series.estimate_text(end)}"

    return "; ".join(text(*ends) for ends in ranges) or "never"


def crossover_table(found: Measurements) -> str:
    contests = {
        "Coherent beats the driver": ("coherent", "driver"),
        "Coherent beats lean DMA": ("coherent", "lean"),
        "Lean DMA beats coherent": ("lean", "coherent"),
        "The CPU beats all three": ("cpu", "coherent", "driver", "lean"),
    }
    rows = []
    for series in SERIES:
        sizes = found[series.name]
        span = f"{series.size_text(min(sizes))} to {series.size_text(max(sizes))}"
        for scenario in map(Scenario, dma.LINKS):
            cells = [ranges_text(series, wins(sizes, scenario, *c)) for c in contests.values()]
            lean = ratios(sizes, scenario, "lean", "coherent")
            spread = f"{min(lean):.2f} to {max(lean):.2f}"
            rows.append([series.title, span, scenario.link.name, *cells, spread])
    return markdown(["Job", "Sizes", "Link", *contests, "Lean's time / coherent's"], rows)


def time_table(found: Measurements) -> str:
    rows = []
    for series in SERIES:
        sizes = found[series.name]
        for size in min(sizes), max(sizes):
            on_links = [Scenario(link).times(sizes[size]) for link in dma.LINKS]
            row = [series.title, series.size_text(size), rounded(on_links[0]["cpu"].host_us, 2)]
            listed = "lean-listed" in on_links[0] and all(
                times["lean-listed"].sum_us < times["lean"].sum_us for times in on_links
            )
            for way in "coherent", "driver", "lean-listed" if listed else "lean":
                row.append(rounded(on_links[0][way].host_us, 2) + "†" * (way == "lean-listed"))
                row.append(" / ".join(rounded(times[way].modelled_us) for times in on_links))
            rows.append(row)
    header = ["Job", "Size", "CPU alone"]
    for way in "Coherent", "Driver", "Lean":
        header += [f"{way}: host", "Modelled"]
    return markdown(header, rows)


def scenario_table(found: Measurements) -> str:
    def row(scenario: Scenario) -> list[str]:
        cells = [ranges_text(s, wins(found[s.name], scenario, "coherent", "lean")) for s in SERIES]
        return [scenario.title, scenario.link.name, *cells]

    return markdown(["If", "Link", *(s.title for s in SERIES)], map(row, other_scenarios()))


def fit_table(found: Measurements) -> str:
    def row(name: str, published: float, model: float) -> list[str]:
        return [name, rounded(published), rounded(model), f"{model / published - 1:+.1%}"]

    rows = [
        row(f"Lean, {bytes_text(size)}, µs", time, dma.LEAN.time_us(size, size))
        for size, time in dma.LEAN_LATENCY_US.items()
    ]
    for size in dma.LEAN_QUEUED_MIB_PER_S:
        model = dma.LEAN.time_us(dma.QUEUED * size, dma.QUEUED * size, dma.QUEUED)
        rows.append(
            row(f"Lean, {dma.QUEUED} of {bytes_text(size)}, µs", dma.queued_us(size), model)
        )
    size = max(found["copy"])
    for link in dma.LINKS:
        rate = 2 * size / Scenario(link).totals(found["copy"][size])["driver"] / 1e3
        name = f"Driver on {link.name}, with this host's copy, GB/s"
        rows.append(row(name, link.driver.rate_with_copy, rate))
    return markdown(["Measure", "Published", "Model", "Error"], rows)


def model_table() -> str:
    def row(link: dma.Link) -> list[str]:
        driver, lean = link.driver, link.lean
        values = [driver.call_us, driver.link_rate, lean.fixed_us, lean.rate, lean.descriptor_us]
        # Lean DMA was measured on x16 alone.
        marks = ["", ""] + ["" if link == dma.X16 else "*"] * 3
        cells = [rounded(value) + mark for value, mark in zip(values, marks, strict=True)]
        return [link.name, f"`{link.profile}`", *cells, rounded(driver.pinning_us(2**20), 2) + "*"]

    header = ["Link", "Coherent card", "Driver: a call, µs", "GB/s", "Lean: a job, µs", "GB/s"]
    return markdown([*header, "A descriptor, µs", "Pinning a MiB, µs"], map(row, dma.LINKS))


def all_tables(found: Measurements) -> list[str]:
    tables = [crossover_table(found), time_table(found), scenario_table(found)]
    return [*tables, model_table(), fit_table(found)]


def with_tables(manual: str, tables: list[str]) -> str:
    """Each takes the place of the manual's table that has the same header."""
    for table in tables:
        header = table.partition("\n")[0]
        old = re.search(rf"^{re.escape(header)}\n(\|.*\n)+", manual, re.MULTILINE)
        if old is None:
            raise StudyError(f"the manual has no table that begins {header}")
        manual = manual.replace(old[0], table)
    return manual


def times_csv(found: Measurements) -> str:
    lines = ["series,size,link,way,measured_host_us,modelled_us\n"]
    for series in SERIES:
        for size, ways in found[series.name].items():
            for link in dma.LINKS:
                job = f"{series.name},{size},{link.name}"
                lines += [
                    f"{job},{way},{time.host_us},{time.modelled_us:.4f}\n"
                    for way, time in Scenario(link).times(ways).items()
                ]
    return "".join(lines)
