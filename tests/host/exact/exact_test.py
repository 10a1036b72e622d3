"""Programs that are built for an exact host."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from reports import BUILD, SOURCE, caper

HOST = BUILD / "tests/exact_host"
ATOMICS = BUILD / "tests/exact_atomics"
QUIRKS = BUILD / "tests/quirks.afu"
PROBE = BUILD / "tests/probe.afu"
FOLDER = SOURCE / "tests/host/exact"
PROFILES = ["capi1", "cxl-fpga"]
NRES = 5
US = 1e-6

pytestmark = [
    pytest.mark.usefixtures("in_own_folder"),
    pytest.mark.skipif(not HOST.exists(), reason="a sanitizer's build has no exact host"),
]


class Run:
    def __init__(self, afu, *command, flags=(), **more):
        words = ["run", "--stats", "s.json", "--timeout", 60, "--afu", afu, *flags, "--", *command]
        done = caper(*map(str, words), **more)
        self.output, self.summary = done.stdout.split(), done.stderr
        statistics = json.loads(Path("s.json").read_text())
        self.card, self.times = statistics["cards"][0], statistics["end_to_end"]
        self.regions = {region["name"]: region for region in self.times["regions"]}
        self.profile = statistics["profile"]["values"]

    def result(self):
        return self.output, self.card["cycles"], self.card["cache"], self.times["whole"]


def place(comment):
    file = "exact_host.cpp"
    lines = (FOLDER / file).read_text().splitlines()
    (number,) = (at for at, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))
    return f"{file}:{number} "


@pytest.mark.parametrize("profile", PROFILES)
def test_threads_that_contend_with_an_afu_repeat_to_the_cycle(profile):
    runs = [
        Run(QUIRKS, HOST, "contend", 300, flags=("--profile", profile), env={"PADDING": "x" * size})
        for size in (0, 40, 1000)
    ]
    assert runs[0].output[0] == "900"
    assert runs[0].card["cache"]["snoops"] > 10
    assert runs[0].result() == runs[1].result() == runs[2].result()
    assert (runs[0].times["host"], runs[0].card["host_dependent_bursts"]) == ("exact", 0)
    assert runs[0].times["races"] == runs[0].times["false_sharing"] == []


def test_chaos_gives_each_seed_its_own_interleaving():
    def order(scenario, seed):
        return Run(QUIRKS, HOST, scenario, 30, flags=("--chaos", "--seed", seed)).output

    for scenario in ("contend", "block"):
        orders = [order(scenario, seed) for seed in (1, 2, 3, 1)]
        assert orders[0] == orders[3]
        assert len({order[0] for order in orders}) == 1
        assert len({order[-1] for order in orders}) == 3


def test_threads_block_on_each_other_in_every_way_and_repeat():
    first, second = (Run(QUIRKS, HOST, "block") for _ in range(2))
    assert first.output[:3] == ["150", "3", "1"]
    assert first.result() == second.result()
    assert first.times["whole"]["core_seconds"] > first.times["whole"]["host_seconds"]


def test_threads_that_wait_in_the_kernel_go_on():
    assert Run(QUIRKS, HOST, "pipe").output == ["1", "x"]


@pytest.mark.parametrize("profile", PROFILES)
def test_a_value_that_is_changed_and_restored_costs_the_reservation(profile):
    flags = "--profile", profile
    assert Run(PROBE, ATOMICS, "undisturbed", flags=flags).output == ["0"]
    assert Run(PROBE, ATOMICS, "aba", flags=flags).output == [str(NRES)]


@pytest.mark.parametrize("profile", PROFILES)
def test_a_lock_shuts_the_host_out(profile):
    run = Run(PROBE, ATOMICS, "lock", flags=("--profile", profile))
    assert run.output == ["0", "1"]
    assert run.regions["load"]["seconds"] == pytest.approx(300 * US, rel=0.03)


@pytest.mark.parametrize("profile", PROFILES)
def test_a_load_snoops_the_card(profile):
    run = Run(PROBE, ATOMICS, "load", flags=("--profile", profile))
    assert (run.output, run.card["cache"]["snoops"]) == (["1"], 1)
    assert run.regions["load"]["seconds"] > run.profile["cache.snoop_ns"] * 1e-9


@pytest.mark.parametrize("way", ["poll", "read"])
def test_a_wait_for_an_interrupt_ends_with_it(way):
    run = Run(PROBE, ATOMICS, way)
    expected = run.card["cycles"] / 250e6 + run.profile["host.wake_up_ns"] * 1e-9
    assert run.regions["countdown"]["seconds"] == pytest.approx(expected, rel=0.001)


@pytest.mark.parametrize("afu", ["memcopy", "memcopy-rtl"])
def test_a_spin_ends_when_the_card_stores_and_is_no_work(afu):
    run = Run(afu, HOST, "spin", 100_000, flags=("--speed", "fast") * (afu == "memcopy"))
    job = run.regions["job"]
    assert job["seconds"] == pytest.approx(run.card["cycles"] / 250e6, abs=0.4 * US)
    assert job["host_seconds"] + job["overlap_seconds"] < 0.1 * US
    assert (run.output, run.times["races"]) == (["1"], [])


def test_a_parent_goes_on_after_its_child():
    run = Run("memcopy", HOST, "fork", 100_000)
    assert run.times["whole"]["seconds"] > run.card["cycles"] / 250e6
    assert run.regions["job"]["count"] == 2


def test_misses_cost_what_their_pattern_allows():
    flags = "--set", "exact_host.shared_cache_ns=100"
    run = Run("memcopy", HOST, "memory", flags=flags)
    each = {name: region["seconds"] * 1e9 / 100_000 for name, region in run.regions.items()}
    assert each["chase"] == pytest.approx(100, rel=0.1)
    assert each["gather"] == pytest.approx(100 / 8, rel=0.15)
    assert each["hit"] < each["stream"] < 2


def test_a_load_of_card_memory_costs_what_ji_et_al_measured():
    regions = Run(PROBE, ATOMICS, "on-card", flags=("--profile", "cxl-fpga")).regions
    ratio = {name: it["seconds"] / regions["uncached"]["seconds"] for name, it in regions.items()}
    assert 1.11 < ratio["clean"] < 1.17
    assert 1.36 < ratio["dirty"] < 1.40
    assert ratio["pushed"] < 0.18


def test_the_host_pays_to_reach_card_memory():
    run = Run("memcopy", HOST, "card-memory", flags=("--profile", "cxl-asic"))
    assert run.regions["card"]["seconds"] > 1.5 * run.regions["host"]["seconds"]
    assert run.card["card_memory"]["host_stores"] == 1000


@pytest.mark.parametrize("afu", ["memcopy", "memcopy-rtl"])
@pytest.mark.parametrize("fault", ["writes early", "writes late", "reads early", "reads late"])
def test_a_race_is_named_with_both_places(afu, fault):
    run = Run(afu, HOST, "race-" + fault.replace(" ", "-"))
    (race,) = run.times["races"]
    writes = fault.startswith("writes")
    assert place("allocates the source" if writes else "allocates the copy") in race["object"]
    assert race["host_place"].startswith(f"a {'store' if writes else 'load'} at {place(fault)}")
    assert ("read_cl_na" if writes else "write_na") in race["afu_place"]
    assert race["host_place"] in run.summary


def test_a_cpp_afus_line_and_the_bytes_that_it_wants_are_known():
    (race,) = Run("memcopy", HOST, "word", 0).times["races"]
    number = int(re.findall(r"memcopy_afu.cpp:(\d+),", race["afu_place"])[0])
    assert "read(" in (SOURCE / "afu/memcopy/memcopy_afu.cpp").read_text().splitlines()[number - 1]
    assert race["object"].endswith("on a stack")
    assert Run("memcopy", HOST, "word", 1).times["races"] == []


def test_freeing_what_the_afu_reads_is_a_race():
    (race,) = Run("memcopy", HOST, "race-frees").times["races"]
    assert place("allocates the source") in race["object"]


@pytest.mark.parametrize("afu", ["memcopy", "memcopy-rtl"])
def test_filling_one_half_of_a_buffer_while_the_afu_reads_the_other_is_none(afu):
    assert Run(afu, HOST, "race-other-half").times["races"] == []


@pytest.mark.parametrize("scenario", ["signals", "cancel", "c11"])
def test_signals_cancellation_and_c11s_threads_work(scenario):
    run = Run(PROBE, ATOMICS, scenario)
    assert run.output == ["1"]
    assert run.times["whole"]["core_seconds"] > 100 * US


@pytest.mark.parametrize("afu", ["memcopy", "memcopy-rtl"])
def test_reading_what_the_afu_reads_is_no_race(afu):
    assert Run(afu, HOST, "race-none").times["races"] == []


@pytest.mark.parametrize("profile", PROFILES)
def test_false_sharing_is_named_by_symbol_or_allocation(profile):
    static, heap, apart = (
        Run(QUIRKS, HOST, f"share-{kind}", 200, flags=("--profile", profile))
        for kind in ("static", "heap", "apart")
    )
    (line,) = static.times["false_sharing"]
    assert line["object"] == "counters+8, beside the AFU's counters"
    assert place("counts") in line["host_place"]
    (line,) = heap.times["false_sharing"]
    assert line["object"].count(place("allocates the counters")) == 2
    assert apart.times["false_sharing"] == static.times["races"] == []
    assert static.card["cycles"] > 2 * apart.card["cycles"]


def test_it_repeats_without_caper_run_too():
    def output():
        return subprocess.check_output([HOST, "contend", "300"], env={"CAPER_AFU": str(QUIRKS)})

    assert output() == output()


def test_a_twin_is_refused():
    done = caper("run", "--afu", "memcopy", "--twin", "memcopy-rtl", "--", HOST, "spin", status=1)
    assert "built for an exact host can't use --twin" in done.stderr
