"""`caper profile fit` recovers the profiles that the benchmark was run under."""

import csv
import json
import random
import tomllib
from functools import cache
from pathlib import Path

import pytest

from reports import BUILD, caper

HOST = BUILD / "tests/tools/cardbench_host"
XRT_HOST = BUILD / "tests/tools/cardbench_xrt_host"
LINK = ["link.read_ns", "link.write_ns", "link.read_gb_per_s", "link.write_gb_per_s"]
CACHE = ["cache.kib", "cache.hit_cycles"]
ERAT = ["translation.page_kib", "translation.erat_entries", "translation.erat_miss_cycles"]
TLB = ["translation.tlb_entries", "translation.walk_ns"]

pytestmark = pytest.mark.usefixtures("in_own_folder")


def settings(changes):
    return [word for change in changes.split() for word in ("--set", change)]


@cache
def results(profile, changes="", flags=""):
    command = ["--profile", profile, *settings(changes), "--", HOST, *flags.split()]
    return caper("run", "--quiet", *command).stdout


def values(text):
    tables = {name: table for name, table in tomllib.loads(text).items() if type(table) is dict}
    return {f"{name}.{key}": value for name in tables for key, value in tables[name].items()}


def fit(base, *texts):
    files = [Path(f"{number}.csv") for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
    report = caper("profile", "fit", *files, "--base", base, "-o", "fitted.toml").stdout
    return report, Path("fitted.toml").read_text()


def only(text, *tests):
    return "".join(line for line in text.splitlines(True) if line.startswith(("test,", *tests)))


@pytest.mark.parametrize(
    ("base", "profile", "changes", "keys"),
    [
        ("capi2", "on-chip", "", LINK[:2] + CACHE),
        ("capi2", "opencapi", "", ["psl.clock_mhz", *LINK, *CACHE, *ERAT, *TLB]),
        (
            "capi1",
            "capi1",
            "link.read_ns=600 link.write_ns=700 link.read_gb_per_s=2.5 link.write_gb_per_s=3 "
            "cache.kib=64 cache.hit_cycles=30 translation.page_kib=4 translation.erat_entries=16 "
            "translation.tlb_entries=256 translation.erat_miss_cycles=40 translation.walk_ns=300",
            [*LINK, *CACHE, *ERAT, *TLB],
        ),
        (
            "cxl-asic",
            "cxl-fpga",
            "",
            [*LINK, *CACHE, *ERAT, "host_memory.hit_saving_ns", "link.caching_ns"],
        ),
        ("cxl-fpga", "cxl-asic", "", [*LINK, *CACHE, *ERAT, "link.caching_ns"]),
        (
            "cxl-fpga",
            "cxl-fpga",
            "link.read_ns=900 host_memory.hit_saving_ns=200 link.read_gb_per_s=12 cache.kib=512 "
            "link.write_gb_per_s=9 link.duplex_percent=70 translation.page_kib=64 "
            "translation.tlb_entries=512 translation.walk_ns=1500 translation.walkers=3",
            [
                *LINK,
                *CACHE,
                *ERAT,
                *TLB,
                "host_memory.hit_saving_ns",
                "link.duplex_percent",
                "translation.walkers",
            ],
        ),
        (
            "pcie-dma",
            "pcie-dma",
            "link.read_ns=1500 link.read_gb_per_s=11 link.write_gb_per_s=7 link.transfer_ns=90",
            [*LINK, "link.transfer_ns"],
        ),
    ],
)
def test_a_known_profile_is_recovered(base, profile, changes, keys):
    report, text = fit(base, results(profile, changes))
    known = values(caper("profile", "show", profile, *settings(changes)).stdout)
    found = values(text)
    assert {key: found[key] for key in keys} == pytest.approx({k: known[k] for k in keys}, rel=0.03)
    assert all(f"# fitted: {key} = {found[key]} " in text for key in keys), report
    assert "Warning" not in report


def test_card_memory_is_recovered_from_a_second_file():
    changes = "card_memory.latency_ns=450 card_memory.gb_per_s=14"
    on_card = results("cxl-fpga", changes, "--memory card")
    found = values(fit("cxl-fpga", only(results("cxl-fpga"), "read-latency"), on_card)[1])
    assert found["card_memory.latency_ns"] == pytest.approx(450, rel=0.02)
    assert found["card_memory.gb_per_s"] == pytest.approx(14, rel=0.02)


def test_a_card_on_a_faster_wire_than_the_base_is_followed():
    changes = "link.wire_gb_per_s=128 link.read_gb_per_s=110 psl.clock_mhz=2000"
    report, text = fit("cxl-asic", only(results("cxl-asic", changes), "read-stream-512"))
    assert values(text)["link.read_gb_per_s"] == pytest.approx(110, rel=0.03)
    assert values(text)["link.wire_gb_per_s"] == pytest.approx(128, rel=0.05)
    assert "Warning" not in report


def test_a_test_that_is_out_of_reach_is_not_said_to_agree():
    # No rate gets more through the port than it carries.
    header, row = only(results("pcie-dma"), "read-stream-512").splitlines()
    name, cycles, *rest = row.split(",")
    report, _ = fit("pcie-dma", f"{header}\n{name},{int(cycles) * 2 // 3},{','.join(rest)}")
    assert "link.read_gb_per_s: 30 misses read-stream-512 by +50%" in report
    assert "agrees" not in report


def test_noise_of_a_real_card_moves_no_size():
    rows = list(csv.reader(results("opencapi").splitlines()))
    noise = random.Random(1)
    for row in rows[1:]:
        row[1] = str(round(int(row[1]) * noise.gauss(1, 0.01)))
    report, text = fit("capi2", "\n".join(map(",".join, rows)))
    found, known = values(text), values(caper("profile", "show", "opencapi").stdout)
    for key in "cache.kib", *ERAT[:2], TLB[0]:
        assert found[key] == known[key]
    assert [found[key] for key in LINK] == pytest.approx([known[key] for key in LINK], rel=0.04)
    assert "The largest are" in report


def test_what_the_results_cannot_show_is_left_alone_and_named():
    # The port moves 25.6 GB/s at most, and the buffer has too few huge pages to fill the TLB.
    report, text = fit("pcie-dma", results("pcie-dma"))
    open_part = report.partition("Not determined")[2]
    for key in "cache.kib", "translation.walk_ns", "link.read_gb_per_s", "card_memory.gb_per_s":
        assert f"  {key}: " in open_part
        assert f"fitted: {key} =" not in text
    assert values(text)["link.read_gb_per_s"] == 30


def test_a_card_that_the_model_cannot_follow_gets_a_warning():
    rows = only(results("opencapi"), "read-latency", "read-depth-4,").splitlines()
    name, cycles, *rest = rows[2].split(",")
    report, _ = fit("opencapi", "\n".join([*rows[:2], ",".join([name, cycles + "0", *rest])]))
    assert "read-depth-4" in report and "-90.0%" in report and "Warning" in report


def test_a_fitted_value_is_not_taken_for_an_assumed_one_until_it_is_changed():
    def assumed():
        flags = ["--profile", "fitted.toml", "--runs", "1", "--json", "/dev/stdout"]
        found = json.loads(caper("compare", *flags, "true", "true").stdout)
        return [row["key"] for row in found["profiles"][0]["sensitivity"]]

    _, text = fit("capi1", only(results("opencapi"), "write-latency"))
    assert "link.write_ns" not in assumed()
    assert "# fitted: link.write_ns = " in caper("profile", "show", "fitted.toml").stdout
    Path("fitted.toml").write_text(text.replace("\nwrite_ns = ", "\nwrite_ns = 1"))
    assert "link.write_ns" in assumed()


@pytest.mark.skipif(not XRT_HOST.exists(), reason="needs XRT's headers")
def test_the_host_for_xrt_measures_the_same_and_the_project_has_all_its_files():
    flags = ["--mib", "2", "--xclbin", "none.xclbin", "--clock-mhz", "400"]
    module = next(BUILD.glob("lib*/**/cardbench.afu"))
    run = caper("run", "-q", "--profile", "opencapi", "--afu", module, "--", XRT_HOST, *flags)
    assert run.stdout == results("opencapi", "", "--mib 2")
    caper("new", "mine", "--benchmark")
    assert (
        "cardbench.sv cardbench_requests.sv kernel.xml" in Path("mine/CMakeLists.txt").read_text()
    )
    assert Path("mine/xrt_device.hpp").exists()
