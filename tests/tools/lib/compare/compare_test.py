"""`caper compare`. Its programs use set amounts of CPU time, which load doesn't change."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest

from reports import BUILD, CAPER, caper

PAYLOAD = BUILD / "tests/tools/payload"
EXACT = BUILD / "tests/tools/exact_payload"
COPY = "card=4000000"

pytestmark = pytest.mark.usefixtures("in_own_folder")


def compare(flags, cpu, accelerated, programs=(PAYLOAD, PAYLOAD)):
    commands = ["--", programs[0], *cpu.split(), "--", programs[1], *accelerated.split()]
    done = caper("compare", "--json", "c.json", "--speed", "fast", *flags.split(), *commands)
    return done.stdout, json.loads(Path("c.json").read_text())["profiles"]


def by_key(profile):
    return {row["key"]: row for row in profile["sensitivity"]}


def test_the_speed_up_and_the_energy_follow_from_the_runs():
    Path("quick.toml").write_text("base = 'opencapi'\nhost.speed = 2")
    watts = {"host_idle_": 50, "core_": 7, "card_idle_": 11, "card_": 30}
    power = " ".join(f"--set power.{name}watts={value}" for name, value in watts.items())
    flags = f"--profile capi1,quick.toml --region work --runs 3 --no-sensitivity {power}"
    text, (slow, quick) = compare(flags, "spin=20000", COPY)
    for profile in slow, quick:
        cpu, card = profile["cpu"], profile["accelerated"]
        assert (cpu["cards"], card["cards"], cpu["host"]) == (0, 1, "measured")
        assert [cpu["seconds"], card["seconds"]] == [cpu["runs"][1], card["runs"][1]]
        assert profile["speed_up"] == cpu["seconds"] / card["seconds"]
        assert profile["least_speed_up"] == min(cpu["runs"]) / max(card["runs"])
        assert cpu["joules"] == pytest.approx(57 * cpu["seconds"], rel=0.01)
        cores = card["core_seconds"] + card["hand_over_seconds"]
        joules = 61 * card["seconds"] + 7 * cores + 19 * card["all_cards_seconds"]
        assert card["joules"] == pytest.approx(joules)
        assert profile["energy_ratio"] == pytest.approx(card["joules"] / cpu["joules"])
        assert f"{profile['profile']}: it pays" in text
        assert profile["sensitivity"] == profile["warnings"] == []
    assert slow["cpu"]["seconds"] >= 0.019
    assert quick["cpu"]["seconds"] == pytest.approx(slow["cpu"]["seconds"] / 2, rel=0.01)
    assert quick["accelerated"]["all_cards_seconds"] < slow["accelerated"]["all_cards_seconds"] / 2
    assert all(label in text for label in ("Measured:", "Modelled:", "Assumed:", "median of 3"))


def test_the_value_that_decides_comes_first_and_a_reversal_is_named():
    # Walks take 977 x 100 us, one at a time.
    pages = "--set translation.page_kib=4 --set translation.walk_ns=100000"
    text, (profile,) = compare(f"{pages} --region work --runs 1", "spin=140000", "card=2000000")
    rows = by_key(profile)
    walk = rows["translation.walk_ns"]
    assert walk["halved"]["speed_up"] == pytest.approx(2 * profile["speed_up"], rel=0.1)
    assert (walk["halved"]["reverses"], walk["doubled"]["reverses"]) == (False, True)
    assert "turns the gain into a loss" in text
    assert "capi1: one run of a measured host gives no verdict" in text
    swings = [row["swing"] for row in profile["sensitivity"]]
    assert swings == sorted(swings, reverse=True)
    assert rows["host.speed"]["doubled"]["speed_up"] == pytest.approx(profile["speed_up"] / 2, 0.1)
    assert all(row["source"].startswith("assumed") for row in rows.values())
    assert "link.read_gb_per_s" not in rows
    assert rows["translation.page_kib"]["halved"]["why_not"] == "it is at the end of its range"
    card_watts = rows["power.card_watts"]
    assert card_watts["swing"] == 1
    assert card_watts["doubled"]["energy_ratio"] > 1.1 * profile["energy_ratio"]


def test_the_noise_of_the_host_is_not_taken_for_sensitivity():
    flags = "--region work --set link.read_gb_per_s=1 --set host_memory.cache_kib=0 "
    flags += "--vary cache.ways,cache.hit_cycles,link.read_gb_per_s"
    _, (profile,) = compare(flags, "spin=1000", f"noise=3000 {COPY}")
    assert profile["most_speed_up"] > 2 * profile["least_speed_up"]
    rows = by_key(profile)
    slower = profile["cpu"]["seconds"] / rows.pop("link.read_gb_per_s")["halved"]["speed_up"]
    # Four million bytes then take 8 ms, and not 4.
    assert slower - profile["accelerated"]["seconds"] == pytest.approx(0.004, rel=0.02)
    assert max(row["swing"] for row in rows.values()) < 1.002


def test_a_small_overlap_hides_no_change_of_the_card():
    # The overlap varies by 0.8 ms, of the card's 4.
    flags = "--region work --set link.read_gb_per_s=1 --set host_memory.cache_kib=0 "
    flags += "--set host.mmio_write_ns=100000 --vary host.mmio_write_ns"
    _, (profile,) = compare(flags, "spin=1000", f"busy=200 {COPY}")
    slower = profile["cpu"]["seconds"] / profile["sensitivity"][0]["doubled"]["speed_up"]
    assert slower - profile["accelerated"]["seconds"] == pytest.approx(100e-6, rel=0.1)


def test_a_change_that_noise_hides_has_no_figure():
    # The overlap varies by 3.2 ms, the total by more, and the card's time falls by only 2.
    flags = "--region work --set link.read_gb_per_s=1 --set host_memory.cache_kib=0 "
    flags += "--vary link.read_gb_per_s"
    text, (profile,) = compare(flags, "spin=1000", f"noise=3000 busy=800 {COPY}")
    doubled = profile["sensitivity"][0]["doubled"]
    assert (doubled["speed_up"], doubled["why_not"]) == (None, "the host's noise hides the change")
    assert "noise hides changes of up to" in text and "has no result" not in text


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("pcie-dma", {"link.read_ns", "link.transfer_ns", "link.stream_ns"}),
        ("cxl-fpga", {"link.write_ns", "link.caching_ns", "card_memory.host_bias_ns"}),
    ],
)
def test_what_is_fitted_to_an_assumed_value_is_varied(name, keys):
    _, (profile,) = compare(f"--runs 1 --profile {name}", "", "", ("true", "true"))
    assert keys <= by_key(profile).keys()


def test_values_that_cannot_matter_need_no_run():
    keys = "power.card_watts,exact_host.memory_ns,translation.fault_ns,translation.tlb_entries"
    _, (profile,) = compare(f"--runs 2 --vary {keys}", "noise=0", "noise=0 card=1000")
    assert [row["swing"] for row in profile["sensitivity"]] == [1] * 4
    assert Path("runs").read_text() == "\n" * 4


def test_a_value_out_of_range_or_a_failing_trial_does_not_end_the_comparison():
    Path("picky").write_text(f"#!/bin/sh\necho >> runs; [ $(wc -l < runs) != 2 ] && {PAYLOAD} $1")
    Path("picky").chmod(0o700)
    flags = "--runs 1 --set psl.read_machines=1 --set cache.kib=3 --set cache.ways=3 "
    flags += "--set translation.paged_percent=30 --vary psl.read_machines,cache.ways"
    text, (profile,) = compare(flags + ",translation.paged_percent", "", COPY, ("true", "./picky"))
    rows = by_key(profile)
    assert rows["psl.read_machines"]["doubled"]["why_not"] == "the run failed: exit status 1"
    assert "power of two of sets" in rows["cache.ways"]["halved"]["why_not"]
    assert rows["translation.paged_percent"]["doubled"]["value"] == 50
    assert "psl.read_machines=2 has no result" in text


@pytest.mark.skipif(not EXACT.exists(), reason="a sanitizer's build has no exact host")
def test_an_exact_host_runs_once_repeats_and_has_values_of_its_own():
    flags = "--region work --vary exact_host.block_ns,link.read_ns"
    text, found = compare(flags, "sum=20000", "card=1000", (EXACT, EXACT))
    assert compare(flags, "sum=20000", "card=1000", (EXACT, EXACT)) == (text, found)
    assert "Measured" not in text
    assert [len(found[0][side]["runs"]) for side in ("cpu", "accelerated")] == [1, 1]
    rows, speed_up = by_key(found[0]), found[0]["speed_up"]
    assert rows["exact_host.block_ns"]["doubled"]["speed_up"] > 1.1 * speed_up
    assert rows["link.read_ns"]["doubled"]["speed_up"] < 0.9 * speed_up

    text, _ = compare("--no-sensitivity", "sum=1", "card=1000", (PAYLOAD, EXACT))
    assert "host is measured and the accelerated one's is exact" in text


def test_what_would_mislead_gets_a_warning():
    text, _ = compare("--runs 1 --no-sensitivity --region work", "card=128", "spin=10 spin=10")
    assert "accelerated command used no card" in text
    assert "CPU-only command opened a card" in text
    assert "entered the region 1 time, and the accelerated one 2 times" in text


@pytest.mark.parametrize(
    "commands",
    [
        ["echo 'a b'", "echo -- c"],
        ["--cpu", 'echo "a b"', "--", "echo", "--", "c"],
        ["--", "echo", "a b", "--", "echo", "--", "c"],
    ],
)
def test_each_way_of_naming_the_commands(commands):
    found = json.loads(caper("compare", "--runs=1", "--json", "/dev/stdout", *commands).stdout)
    assert found["cpu_command"] == ["echo", "a b"]
    assert found["accelerated_command"] == ["echo", "--", "c"]


def test_a_command_that_fails_is_named_with_its_output():
    done = caper("compare", "--json", "c.json", "true", "sh -c 'echo oh no; exit 3'", status=1)
    assert "the accelerated command failed under capi1: exit status 3\n  | oh no" in done.stderr
    assert (done.stdout, list(Path().iterdir())) == ("", [])
    done = caper("compare", "--timeout", "0.05", "sleep 9", "true", status=1)
    assert "the CPU-only command failed under capi1: timed out" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--", "true"], "name two commands"),
        (["true", "true", "true"], "name two commands"),
        (["true | cat", "true"], "not one simple command"),
        (["$(touch made)", "true"], "not one simple command"),
        (["nothing", "true"], "not on the PATH"),
        (["--profile", "capi1,capi9", "true", "true"], "'capi9' is neither"),
        (["--vary", "link.read", "true", "true"], "the nearest is 'link.read_ns'"),
        (["--vary", "foo", "true", "true"], "the nearest is 'cache.kib'"),
        (["--vary", "translation.resident", "true", "true"], "is no number"),
        (["--runs", "0", "true", "true"], "--runs takes"),
        (["--json", PAYLOAD, PAYLOAD, "true"], "payload"),
        (["--region", "wrk", f"{PAYLOAD} spin=1", "true"], "has no region 'wrk'; it has 'work'"),
    ],
)
def test_refusals(arguments, words):
    assert words in caper("compare", *arguments, status=2).stderr
    assert not list(Path().iterdir())


def test_a_signal_ends_the_program_too():
    script = "sh -c 'echo $$ > p; mv p pid; exec sleep 100'"
    with subprocess.Popen([CAPER, "compare", script, "true"]) as process:
        while not Path("pid").exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
