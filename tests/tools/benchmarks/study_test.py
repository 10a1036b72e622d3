"""The study of docs/results/study.md, at small sizes. No test here depends on a measured time."""

import csv
import os
from dataclasses import replace
from pathlib import Path

import pytest

from study import crossover, dma, measurements, series, tables, times

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def measured():
    program = Path(os.environ["CAPER_BUILD"]) / "tools/benchmarks/study/study_measure"
    return measurements.measure(program, quick=True)


@pytest.fixture(scope="module")
def found(measured):
    return measurements.parse(measured)


def test_all_ways_give_the_same_results(measured):
    jobs = {}
    for row in csv.DictReader(measured.splitlines()):
        jobs.setdefault((row["series"], row["size"]), []).append(row)
    assert {name for name, _ in jobs} == {each.name for each in series.SERIES}
    for (name, _), rows in jobs.items():
        listed = ["lean-listed"] if name.startswith("gather") else []
        assert [row["way"] for row in rows] == ["cpu", "driver", "lean", *listed, *["coherent"] * 4]
        assert len({row["digest"] for row in rows}) == 1
        assert all((float(row["card_us"]) > 1) == (row["way"] == "coherent") for row in rows)
    # The jobs of a series differ, so their results must.
    assert len({(name, rows[0]["digest"]) for (name, _), rows in jobs.items()}) == len(jobs)


def test_results_that_differ_are_refused(measured):
    with pytest.raises(measurements.StudyError, match="copy of size 64: the results of coherent"):
        measurements.parse(measured.rstrip() + "0\n")


@pytest.mark.parametrize(
    ("name", "size", "way", "traffic"),
    [
        ("kv-large", 128, "lean", (128 * 68, 128 * 36, 1)),
        ("gather-rows", 64, "driver", (64 * 256, 4 * 256, 1)),
        ("gather-width", 128, "lean-listed", (32 * 128, 2 * 128, 32)),
        ("copy", 4096, "lean", (4096, 4096, 1)),
    ],
)
def test_packets_hold_what_the_job_needs(found, name, size, way, traffic):
    (it,) = (each for each in found[name][size] if each.way == way)
    assert (it.bytes_to_card, it.bytes_to_host, it.descriptors) == traffic


def test_lean_dma_is_near_its_published_points():
    for size, published in dma.LEAN_LATENCY_US.items():
        # The log's own small transfers scatter from 3.1 to 3.8 µs.
        tolerance = 0.15 if size <= 1024 else 0.02
        assert dma.LEAN.time_us(size, size) == pytest.approx(published, rel=tolerance)
    # Neither of these is fitted: one waits for its descriptors, and one for the link.
    for size, published in (2048, 11.5), (65536, 167.7):
        assert dma.queued_us(size) == pytest.approx(published, rel=0.001)
        assert dma.LEAN.time_us(32 * size, 32 * size, 32) == pytest.approx(published, rel=0.07)


def test_the_times_of_a_job():
    link = dma.Link("x", "capi1", dma.Driver(100, 2, 1, 0.5), dma.Lean(3, 4, 0.5))
    sent = measurements.Measurement("", 10, 8000, 2000, 1, "", 0, 0)
    card = replace(sent, way="coherent", host_us=1, profile="capi1", page_kib=2048, card_us=20)
    ways = [
        replace(sent, way="driver"),
        replace(sent, way="lean"),
        replace(sent, way="lean-listed", host_us=1, descriptors=10),
        card,
        replace(card, page_kib=64, card_us=30),
        replace(card, profile="capi2", card_us=5),
    ]

    def totals(**assumptions):
        return times.Scenario(link, **assumptions).totals(ways)

    # The driver's copy is in its host's time alone.
    assert totals() == pytest.approx({"driver": 215, "lean": 8.7, "coherent": 21})
    assert totals(overlap=True) == pytest.approx({"driver": 205, "lean": 7.7, "coherent": 20})
    assert totals(pin_each_job=True)["lean"] == pytest.approx(25)
    assert totals(page_kib=64)["coherent"] == 31


@pytest.mark.parametrize(
    ("ratios", "text"),
    [
        ([0.5, 0.9, 0.5], "always"),
        ([2, 1, 1], "never"),
        ([0.5, 2, 4], "below 10"),
        ([4, 2, 0.125], "above 320"),
        ([2, 0.5, 2], "10 to 1,000"),
        ([0.5, 2, 0.5], "below 10; above 1,000"),
    ],
)
def test_crossovers(ratios, text):
    ranges = crossover.ranges_below_one([1, 100, 10_000], ratios)
    assert tables.ranges_text(series.SERIES[0], ranges) == text


def test_a_narrow_lead_is_no_win():
    def job(cpu_us):
        cpu = measurements.Measurement("cpu", cpu_us, 0, 0, 1, "", 0, 0)
        return [cpu, replace(cpu, way="lean", host_us=0)]

    link = replace(dma.X8, lean=dma.Lean(100, 1, 0))
    for cpu_us, ranges in (95, []), (85, [(None, None)]):
        sizes = {1: job(cpu_us), 2: job(cpu_us)}
        assert crossover.wins(sizes, times.Scenario(link), "cpu", "lean") == ranges


def test_the_manual_takes_each_table(found):
    manual = (ROOT / "docs/results/study.md").read_text("utf-8")
    new_tables = tables.all_tables(found)
    updated = tables.with_tables(manual, new_tables)
    assert all(table in updated for table in new_tables)
    assert updated.count("\n") == manual.count("\n")
    # No measurement enters this one.
    assert tables.model_table() in manual
    with pytest.raises(measurements.StudyError, match="no table that begins"):
        tables.with_tables("# Empty\n", new_tables)
