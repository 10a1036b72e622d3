"""The end-to-end time of unmodified programs.

The program works until its own CPU clock says so, so the figures hold however busy this machine is.
"""

import contextlib
import functools
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from reports import BUILD, CAPER, caper

HOST = BUILD / "tests/timed_host"
MS = 1e-3
BYTES = 4_000_000
VISIBLE_WAITS = ["register", "event", "pending", "future", "ready"]
SPINS = ["spin", "count", "yield", "sleep", "poll"]
PARTS = "host_seconds", "hand_over_seconds", "card_seconds", "overlap_seconds"
CAN_SAMPLE = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2

pytestmark = pytest.mark.usefixtures("in_own_folder")


def measured(test):
    """Gives a test three tries, as a virtual machine may lose its core in the middle of one."""

    @functools.wraps(test)
    def tried(*arguments, **fixtures):
        for _ in range(2):
            with contextlib.suppress(AssertionError):
                return test(*arguments, **fixtures)
        return test(*arguments, **fixtures)

    return tried


def run(*arguments):
    caper("run", "--stats", "s.json", *map(str, arguments))
    statistics = json.loads(Path("s.json").read_text())
    spans = statistics["end_to_end"]
    for span in (spans["whole"], *spans["regions"]):
        assert sum(span[part] for part in PARTS) == pytest.approx(span["seconds"], rel=1e-6)
    return statistics


def jobs(afu, *arguments, flags=()):
    statistics = run("--afu", *afu.split(), *flags, "--", HOST, *arguments)
    card = statistics["cards"][0]
    return statistics["end_to_end"]["regions"][0], card["cycles"] / card["clock_mhz"] / 1e6


@pytest.mark.parametrize("afu", ["memcopy-rtl", "memcopy --speed fast"])
@pytest.mark.parametrize("way", VISIBLE_WAITS + SPINS)
@measured
def test_a_wait_takes_the_cards_time_and_not_the_simulators(way, afu):
    region, card = jobs(afu, way, BYTES, 0, 0, 0)
    assert card <= region["seconds"] < card + 1 * MS
    assert region["card_seconds"] + region["overlap_seconds"] == pytest.approx(card, rel=0.002)


@pytest.mark.parametrize("way", VISIBLE_WAITS + SPINS)
@measured
def test_work_before_and_after_a_job_adds_to_it(way):
    region, card = jobs("memcopy-rtl", way, BYTES, 4000, 0, 4000, 2)
    assert region["seconds"] == pytest.approx(16 * MS + card, rel=0.15)
    assert region["card_seconds"] > 0.7 * card


@pytest.mark.parametrize("way", VISIBLE_WAITS + SPINS)
@measured
def test_work_during_a_job_overlaps_it(way):
    if way in SPINS and not CAN_SAMPLE:
        pytest.skip("the kernel forbids profiling")
    region, card = jobs("memcopy-rtl", way, 2 * BYTES, 0, 12_000, 0)
    assert region["seconds"] == pytest.approx(12 * MS, rel=0.35)
    assert region["overlap_seconds"] == pytest.approx(card, rel=0.01)


@pytest.mark.parametrize("afu", ["memcopy-rtl", "memcopy --speed fast"])
@measured
def test_each_result_of_a_batch_comes_at_its_own_time(afu):
    region, card = jobs(afu, "batch", BYTES // 2, 0, 0, 400, 10)
    assert region["seconds"] == pytest.approx(card + 0.4 * MS, rel=0.15)
    assert region["overlap_seconds"] > 3.3 * MS


@measured
def test_a_job_begins_no_sooner_than_it_is_submitted():
    region, card = jobs("memcopy-rtl", "ahead", BYTES, 4000, 0, 0, 3)
    assert region["seconds"] == pytest.approx(12 * MS + card / 3, rel=0.1)
    assert region["card_seconds"] == pytest.approx(card / 3, rel=0.1)


@measured
def test_the_profile_scales_the_host_and_prices_its_reads():
    flags = "--set", "host.speed=100", "--set", "host.mmio_read_ns=5000"
    statistics = run("--afu", "memcopy", *flags, "--", HOST, "register", 128, 20_000, 0, 0)
    work, reads = statistics["end_to_end"]["regions"]
    assert work["host_seconds"] == pytest.approx(0.2 * MS, rel=0.1)
    assert reads["seconds"] == pytest.approx(5 * MS, rel=0.02)


@measured
def test_two_threads_with_a_card_each_run_side_by_side():
    flags = "--afu", "memcopy", "--set", "link.read_gb_per_s=0.002"
    region, card = jobs("memcopy", "threads", 100_000, 0, 5000, 5000, flags=flags)
    assert region["seconds"] == pytest.approx(10 * MS + card, rel=0.1)
    assert region["all_cards_seconds"] == pytest.approx(2 * card, rel=0.01)
    assert region["core_seconds"] > 15 * MS


@measured
def test_a_thread_that_never_calls_caper_counts():
    region, card = jobs("memcopy", "helper", 128, 10_000, 0, 0, 2)
    assert region["seconds"] == pytest.approx(20 * MS + card, rel=0.2)


@measured
def test_a_kernels_run_takes_its_cycles():
    statistics = run("--set", "host.speed=1000", "--", BUILD / "tests/tools/scale_host")
    card = statistics["cards"][0]["cycles"] / 250e6
    assert card < statistics["end_to_end"]["whole"]["seconds"] < card + 0.03 * MS


@measured
def test_a_twin_leaves_the_time_of_the_cpp_afu():
    region, card = jobs("memcopy --twin memcopy-rtl", "future", BYTES // 4, 3000, 0, 0, 2)
    assert region["seconds"] == pytest.approx(6 * MS + card, rel=0.1)


@measured
def test_a_served_card_is_timed(tmp_path):
    socket = tmp_path / "socket"
    with subprocess.Popen([CAPER, "serve", "--afu", "memcopy-rtl", "--socket", socket]) as server:
        try:
            while not socket.exists():
                assert server.poll() is None
                time.sleep(0.01)
            statistics = run("--server", socket, "--", HOST, "future", BYTES, 3000, 0, 0, 2)
        finally:
            server.terminate()
    card = statistics["cards"][0]["cycles"] / 250e6
    region = statistics["end_to_end"]["regions"][0]
    assert region["seconds"] == pytest.approx(6 * MS + card, rel=0.1)


@measured
def test_a_program_without_caper_and_a_script_of_several_are_timed():
    spin = "import time\nwhile time.process_time() < 0.2: pass"
    alone = run("--", "/usr/bin/python3", "-c", spin)["end_to_end"]
    assert alone["host"] == "measured"
    assert 0.2 <= alone["whole"]["host_seconds"] < 0.3
    twice = run("--", "sh", "-c", f"{HOST} alone 0 30000 0 0; {HOST} alone 0 30000 0 0; true")
    (region,) = twice["end_to_end"]["regions"]
    assert (region["count"], region["seconds"]) == (2, pytest.approx(60 * MS, rel=0.05))


@pytest.mark.parametrize("helper", ["pool", "process", "command"])
@measured
def test_work_that_a_thread_waits_for_is_in_its_region(helper):
    program = f"""if True:
        import caper, concurrent.futures, multiprocessing, os, time
        def work():
            with caper.region("helper"): pass
            end = time.thread_time() + 0.1
            while time.thread_time() < end: pass
        pool = concurrent.futures.ThreadPoolExecutor(1)
        for _ in range(2):
            with caper.region("waiter"):
                if {helper == "pool"}: pool.submit(work).result()
                if {helper == "command"}: os.system("{HOST} alone 0 100000 0 0")
                if {helper == "process"}:
                    child = multiprocessing.get_context("fork").Process(target=work)
                    child.start()
                    child.join()"""
    region = run("--", sys.executable, "-c", program)["end_to_end"]["regions"][0]
    assert region["seconds"] == pytest.approx(200 * MS, rel=0.25)


@measured
def test_a_python_program_has_regions_whose_names_stay_text():
    program = """if True:
        import caper, time
        with caper.region("<b>\\n"):
            end = time.thread_time() + 0.02
            while time.thread_time() < end: pass"""
    (region,) = run("--", sys.executable, "-c", program)["end_to_end"]["regions"]
    assert (region["name"], region["seconds"]) == ("<b>\n", pytest.approx(20 * MS, rel=0.1))


@measured
def test_the_trace_shows_the_thread_beside_its_job():
    jobs(
        "memcopy",
        "event",
        100_000,
        1000,
        0,
        0,
        2,
        flags=("--trace", "t.json", "--set", "host.speed=1000"),
    )
    events = json.loads(Path("t.json").read_text())["traceEvents"]

    def named(name):
        return sorted((it for it in events if it["name"] == name), key=lambda it: it["ts"])

    for write, job, wake in zip(named("MMIO write"), named("job"), named("wake-up"), strict=True):
        assert job["ts"] == pytest.approx(write["ts"] + write["dur"], abs=0.01)
        assert wake["ts"] == pytest.approx(job["ts"] + job["dur"], abs=1)
    assert (len(named("job")), len(named("jobs"))) == (2, 1)
