"""Every command, on a design with AXI ports."""

import csv
import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from reports import BUILD, CAPER, caper, run

AFU = BUILD / "tests/axi-bugs.afu"
HOST = BUILD / "tests/tools/axi_copier"
COPY = "--afu", AFU, "--", HOST

pytestmark = pytest.mark.usefixtures("in_own_folder")


def test_the_summary_and_the_statistics_count_bursts():
    summary = caper("run", "--stats", "s.json", *COPY).stderr
    assert "AXI: 128 read bursts and 64 write bursts, with a mean length of 21.3" in summary
    read, write = json.loads(Path("s.json").read_text())["cards"][0]["axi"]["ports"]
    fields = "name", "direction", "bursts", "beats", "bytes", "most_outstanding", "ids"
    assert [read[field] for field in fields] == ["m", "read", 128, 2048, 8192, 2, 2]
    assert [write[field] for field in fields] == ["m", "write", 64, 2048, 8192, 1, 1]
    assert re.search(r"master +m: AXI4, 32 bits, on aclk", caper("info", AFU).stdout)


@pytest.mark.parametrize(
    ("setting", "limit"),
    [
        ("link.read_ns=882", "short bursts"),
        ("link.write_ns=9000", "few bursts outstanding"),
        ("clock_mhz.aclk=5", "a narrow bus"),
    ],
)
def test_the_verdict_names_the_design_and_its_trial_helps(setting, limit):
    first = run("--set", setting, *COPY)
    assert first.limit.startswith(f"the design itself, through {limit}")
    trial = [word for setting in first.trial for word in ("--set", setting)]
    assert run("--set", setting, *trial, *COPY).cycles < 0.75 * first.cycles


def test_a_sweep_varies_a_clock():
    caper("sweep", "--set", "clock_mhz.aclk=50,500", "-o", "out", *COPY)
    slow, fast = csv.DictReader(next(Path("out").glob("*.csv")).read_text("utf-8-sig").splitlines())
    # Each of the 4,096 beats takes 5 cycles of the card, or half of one. Some overlap with waits.
    assert (
        0.7 * 4096 * 4.5
        < int(slow["modelled_cycles"]) - int(fast["modelled_cycles"])
        < 1.2 * 4096 * 4.5
    )


def test_a_profile_keeps_a_designs_settings_and_a_wrong_name_is_refused():
    shown = caper(
        "profile", "show", "capi1", "--set", "clock_mhz.aclk=50", "--set", "caching.m=always"
    )
    Path("p.toml").write_text(shown.stdout)
    statistics = run("--profile", "p.toml", *COPY).statistics
    assert statistics["profile"]["values"]["clock_mhz.aclk"] == 50
    assert statistics["cards"][0]["cache"]["hits"] == 64
    for setting, why in [
        ("clock_mhz.clk=50", "names no clock of the design, which has aclk"),
        ("clock_mhz.aclk=0", "must be a number from 1 to 10000"),
        ("caching.gmem=never", "names no master of the design, which has m"),
        ("caching.m=yes", 'must be one of "axcache", "always", "never"'),
    ]:
        assert why in caper("run", "--set", setting, *COPY, status=2).stderr


def test_a_pointer_that_was_cut_short_is_diagnosed():
    errors = caper("run", *COPY, "short", status=1).stderr
    found = re.search(
        r"m's read burst of 16 x 4 bytes at 0x(\w+), ID 0: .*DECERR.* 0x\w+\1 cut short", errors
    )
    assert found, errors


def test_a_trace_has_each_burst_with_its_id():
    caper("run", "--trace", "t.json", *COPY)
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    begun = [event for event in events if event.get("cat") == "axi" and event["ph"] == "b"]
    assert len(begun) == 192
    second = next(event for event in begun if event["name"] == "m read burst, ID 1")
    assert (second["args"]["beats"], second["args"]["response"]) == (16, "OKAY")


def test_a_replay_repeats_chaos_and_clocks_and_lists_bursts():
    settings = "--chaos", "--set", "clock_mhz.aclk=333", "--set", "caching.m=always"
    caper("run", "--record", "r.rec", *settings, *COPY)
    assert "the same as recorded" in caper("replay", "r.rec").stderr
    listed = caper("replay", "r.rec", "--from", "0").stdout
    assert (
        len(re.findall(r"m's write burst of 32 x 4 bytes at \w+, ID 0, ends with OKAY", listed))
        == 64
    )


def test_a_served_card_serves_one_program_after_another():
    with subprocess.Popen([CAPER, "serve", "--quiet", "--socket", "s", "--afu", AFU]) as server:
        try:
            while not Path("s").exists() and server.poll() is None:
                time.sleep(0.01)
            errors = caper("run", "--server", "s", "--", HOST, "short", status=1).stderr
            assert "cut short" in errors
            assert "128 read bursts" in caper("run", "--server", "s", "--", HOST).stderr
        finally:
            server.terminate()


def test_attach_has_32_bit_accesses():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([HOST, "target"], **pipes) as process:
        source, target = process.stdout.readline().split()
        script = f"write 0 {source}\nwrite 8 {target}\nwrite32 0x10 64\nevent\nread32 0\nstats\n"
        shown = caper("attach", "--write", "--afu", AFU, str(process.pid), input=script).stdout
        assert shown.startswith(f"interrupt 1\n{(int(source, 16) + 8192) % 2**32:#010x}\n")
        assert shown.endswith("read_bursts=128 write_bursts=64\n")
    assert process.returncode == 0
