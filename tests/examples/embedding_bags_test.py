"""The embedding bags, which also take a C++ AFU and real AXI RTL through each kind of card."""

import re
import subprocess
import time
from pathlib import Path
from typing import Any

import pytest

from reports import BUILD, CAPER, caper, run

EXAMPLES = BUILD / "examples"
CPP = EXAMPLES / "embedding-bags.afu"
RTL = EXAMPLES / "embedding-bags-rtl.afu"
# Rows of 192 bytes cross pages, and the sums and indices end within a burst.
SMALL = ("--rows", "3000", "--columns", "48", "--bags", "67", "--lookups", "19", "--batches", "2")
PROGRAM = ("--", EXAMPLES / "embedding_bags", *SMALL)
PROFILES = ("capi1", "cxl-fpga", "cxl-asic", "pcie-dma", "nvlink-c2c")

pytestmark = pytest.mark.usefixtures("in_own_folder")


def card(*arguments: Any) -> Any:
    return run(*arguments).statistics["cards"][0]


def test_the_cpu_needs_no_card() -> None:
    assert "on the CPU: correct" in caper("run", *PROGRAM, "--cpu").stdout


@pytest.mark.parametrize("words", ["--columns 20", "--rows x", "--bags", "--hot 3001", "--fast"])
def test_bad_options_are_refused(words: str) -> None:
    done = subprocess.run([*PROGRAM[1:], *words.split()], capture_output=True, text=True)
    assert done.returncode == 2
    assert words.split()[0] in done.stderr.splitlines()[0]


@pytest.mark.parametrize("profile", PROFILES)
def test_the_twins_agree(profile: str) -> None:
    done = caper("run", "--profile", profile, "--afu", CPP, "--twin", RTL, "--check", *PROGRAM)
    assert re.search(r"2 wrote the same 25,728 bytes", done.stderr)


@pytest.mark.parametrize("profile", PROFILES[1:])
@pytest.mark.parametrize("afu", [CPP, RTL], ids=["cpp", "rtl"])
def test_a_run_under_chaos_is_right_and_replays(profile: str, afu: Path) -> None:
    cached = ("--hot", "50", "--hot-in", "cache")
    for way in (["--chaos", "--seed", "3"], []):
        caper("run", "--profile", profile, "--afu", afu, *way, "--record", "r", *PROGRAM, *cached)
        caper("replay", "r")


@pytest.mark.parametrize("afu", [CPP, RTL], ids=["cpp", "rtl"])
def test_hot_rows_near_the_card_stay_off_the_link(afu: Path) -> None:
    def fetched(*where: str) -> int:
        counts = card("--profile", "cxl-fpga", "--afu", afu, *PROGRAM, *where)
        return int(counts["link"]["lines_to_card"])

    plain = fetched()
    for place in ("card", "cache"):
        assert fetched("--hot", "100", "--hot-in", place) < 0.6 * plain


def test_axuser_chooses_the_caching_of_real_rtl() -> None:
    def pushes(*way: str) -> int:
        return int(card(*way, "--afu", RTL, *PROGRAM)["commands_by_kind"]["write_inj"])

    assert pushes("--profile", "cxl-fpga") > 0
    assert pushes("--profile", "cxl-fpga", "--set", "caching.m_axi=axcache") == 0
    assert pushes() == 0
    assert pushes("--set", "caching.m_axi=axuser") > 0


def test_a_served_cxl_card_sums_them(tmp_path: Path) -> None:
    socket = tmp_path / "s"
    command = [CAPER, "serve", "--profile", "cxl-fpga", "--afu", CPP, "--socket", socket]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while not socket.exists() and time.monotonic() < deadline:
                time.sleep(0.01)
            done = caper("run", "--server", socket, *PROGRAM, "--hot", "100")
            assert "on the card: correct" in done.stdout
        finally:
            server.terminate()


@pytest.mark.parametrize("afu", [CPP, RTL], ids=["cpp", "rtl"])
def test_it_fills_the_link_of_a_cxl_asic(afu: Path) -> None:
    sizes = ("--rows", "4096", "--bags", "512", "--lookups", "100", "--batches", "1")
    counts = card("--profile", "cxl-asic", "--afu", afu, *PROGRAM[:2], *sizes)
    # A cycle is a nanosecond, and reads can reach about 56 GB/s.
    assert 52 < counts["bytes_read"] / counts["cycles"] < 57
