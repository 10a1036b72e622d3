"""`caper run --twin`, on the shipped twins and on a pair with a protocol of its own."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

from browser import browse
from reports import BUILD, CAPER, caper

HOST = BUILD / "tests/tools/twin_host"
ADD = BUILD / "tests/add.afu"
ON_RTL = "--afu", ADD, "--twin", BUILD / "tests/add-rtl.afu"
ON_ITSELF = "--afu", ADD, "--twin", ADD
COPY = "--afu", "memcopy", "--twin", "memcopy-rtl"

pytestmark = pytest.mark.usefixtures("in_own_folder")


def run(*arguments: object, status: int = 0) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in (CAPER, "run", "--stats", "s.json", "--timeout", 60, *arguments)]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    return result


def stats() -> Any:
    return json.loads(Path("s.json").read_text())


def jobs() -> tuple[int, int, int]:
    twin = stats()["twin"]
    return twin["jobs"], twin["twin_jobs"], twin["same_jobs"]


@pytest.mark.parametrize("mode", ["queue", "doorbell"])
@pytest.mark.parametrize(
    ("flags", "said", "count"),
    [
        ("", "the first 31 jobs, and then 16 at random", 31 + 16 + 16),
        ("--twin-every 10", "every 10th job", 12),
        ("--twin-jobs 15:18 --check", "jobs 15 to 18", 4),
        ("--twin-jobs :2,7,126: --speed fast", "jobs 1 to 2 and 7 and 126 onwards", 5),
        ("--twin-jobs 100: --twin-every 9 --check", "every 9th job of jobs 100 onwards", 4),
        ("--twin-jobs 500", "job 500", 0),
    ],
)
def test_the_twin_runs_the_chosen_jobs_in_their_turn(
    mode: str, flags: str, said: str, count: int
) -> None:
    assert f"memcopy-rtl runs {said}" in run(*COPY, *flags.split(), "--", HOST, mode, 127).stderr
    assert jobs() == (127, count, count)
    assert stats()["cards"][1]["bytes_written"] == count * (300 + 64)


@pytest.mark.parametrize(
    ("afu", "program"),
    [("memcopy", "memcopy"), ("walk", "walk"), ("kv", "phone_book"), ("tensor", "recommend")],
)
def test_the_shipped_twins_agree(afu: str, program: str) -> None:
    run("--afu", afu, "--twin", f"{afu}-rtl", "--check", "--", BUILD / "examples" / program)
    total, chosen, same = jobs()
    assert total == chosen == same > 0


@pytest.mark.parametrize(
    "flags", ["", "--check", "--check --speed fast", "--check --chaos --seed 1"]
)
@pytest.mark.parametrize("mode", ["registers", "counter"])
def test_a_job_in_place_is_done_once_with_the_earlier_settings(mode: str, flags: str) -> None:
    errors = run(*ON_RTL, "--twin-every", 4, *flags.split(), "--", HOST, mode, 21, "axi").stderr
    assert jobs() == (21, 5, 5)
    # The twin has counted only its own jobs.
    assert ("0x20 reads 0x1, but the program gets the C++ AFU's 0x4" in errors) == (
        mode == "counter"
    )


@pytest.mark.parametrize("mode", ["wed", "set-up"])
@pytest.mark.parametrize("choice", ["1,4", "3:4"])
def test_a_wed_is_a_job_or_a_setting(mode: str, choice: str) -> None:
    run(*ON_ITSELF, "--check", "--twin-jobs", choice, "--", HOST, mode, 6)
    assert jobs() == (6, 2, 2)


def test_atomics_lose_none_of_the_programs_updates() -> None:
    errors = run(*ON_ITSELF, "--twin-every", 2, "--", HOST, "atomic", 40).stderr
    assert jobs()[:2] == (40, 20) and stats()["twin"]["different_jobs"] == 0, errors


@pytest.mark.parametrize(
    ("bug", "offset", "values"),
    [
        (
            1,
            22,
            "the twin wrote 0x01, and the C++ AFU 0x00; the twin's command was write_na of 4 bytes",
        ),
        (2, 23, "the twin wrote nothing, and the C++ AFU 0x00; the twin set no strobe for it in"),
        (
            3,
            36,
            "the twin wrote 0x00, and the C++ AFU nothing; the twin's command was write_na",
        ),
    ],
)
def test_a_planted_bug_is_found_at_its_byte(bug: int, offset: int, values: str) -> None:
    flags = "--check", "--twin-jobs", 3, "--trace", "t.json", f"+bug={bug}"
    result = run(*ON_RTL, *flags, "--", HOST, "registers", 5, "axi", status=125)
    assert f"job 3 differs at {int(result.stdout, 16) + offset:#x}: {values}" in result.stderr
    # The program has had the C++ AFU's results.
    assert stats()["exit_code"] == 0
    assert stats()["twin"]["different_jobs"] == 1
    if "command was" in values:
        found = re.search(
            r"m_axi's write burst .* in cycle (\d+)\n.* cycles (\d+) to (\d+)", result.stderr
        )
        assert found and int(found[2]) < int(found[1]) < int(found[3])


@pytest.mark.parametrize("bug", [5, 7])
def test_a_write_that_faults_is_a_difference(bug: int) -> None:
    flags = "--check", "--twin-jobs", 3, f"+bug={bug}"
    errors = run(*ON_RTL, *flags, "--", HOST, "registers", 5, "axi", status=125).stderr
    assert re.search(r"job 3 differs at 0x8: only the twin faulted, .* write burst", errors)
    assert stats()["exit_code"] == 0


def test_a_bad_address_fails_on_both_though_an_axi_design_cannot_stop() -> None:
    run(*ON_RTL, "--", HOST, "null", 1, "axi")
    assert stats()["twin"]["failed_alike"] == 1


@pytest.mark.parametrize("choice", ["", "--twin-every 2", "--twin-every 4", "--twin-jobs 1,3,6"])
@pytest.mark.parametrize("mode", ["isr", "toggle", "retire", "pending"])
def test_the_twin_gets_only_its_own_jobs_acknowledgements(mode: str, choice: str) -> None:
    run(*ON_RTL, "--check", *choice.split(), "--", HOST, mode, 48, "axi")
    assert jobs()[1] == jobs()[2] > 0


@pytest.mark.parametrize("choice", ["1:", "1,3:5"])
@pytest.mark.parametrize("mode", ["ap-ctrl", "status", "counter"])
def test_a_twin_that_is_busy_after_its_last_write_is_waited_for(mode: str, choice: str) -> None:
    program = "+tail=20000", "--", HOST, mode, 5, "axi"
    run("--afu", ON_RTL[3], *program)
    whole = stats()["cards"][0]["cycles"]
    run(*ON_RTL, "--check", "--twin-jobs", choice, *program)
    assert jobs()[1] == jobs()[2]
    assert choice != "1:" or abs(stats()["twin"]["estimated_cycles"] - whole) <= 4 * 5


def test_a_poll_with_a_limit_in_cycles_waits_for_the_twin() -> None:
    program = """
import caper
card = caper.Card()
words = card.allocate(9, "uint32")
with card.attach() as afu:
    afu.write64(0x10, words)
    afu.write32(0x1C, 8)
    afu.wait_register(0x28, 2, mask=2, cycles=1_000_000)
"""
    run(*ON_RTL, "+tail=100000", "--", sys.executable, "-c", program)


@pytest.mark.parametrize("job", [1, 3])
@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ("ap-ctrl", "It has not set ap_done"),
        ("status", "polls the register at 0x28, which reads 0x9, and the C++ AFU's 0x2"),
        ("counter", "polls the register at 0x20, which reads 0x0"),
    ],
)
def test_a_twin_that_never_says_done_has_not_finished(mode: str, words: str, job: int) -> None:
    flags = "--twin-jobs", job, "--twin-limit", 30000, "+bug=8"
    errors = run(*ON_RTL, *flags, "--", HOST, mode, 4, "axi", status=125).stderr
    assert f"job {job}: the twin has not finished it" in errors and words in errors
    assert stats()["exit_code"] == 0


@pytest.mark.parametrize(("mode", "signal"), [("toggle", "interrupted"), ("ap-ctrl", "ap_done")])
def test_done_before_the_last_write_is_a_difference(mode: str, signal: str) -> None:
    flags = "--check", "--twin-jobs", 1, "+bug=9"
    errors = run(*ON_RTL, *flags, "--", HOST, mode, 2, "axi", status=125).stderr
    assert re.search(f"job 1 differs in its order: .*{signal}", errors)


def test_a_status_before_the_last_write_is_a_difference() -> None:
    twins = "--afu", "memcopy", "--twin", BUILD / "tests/hasty.afu"
    errors = run(*twins, "--check", "--", HOST, "queue", 1, status=125).stderr
    assert "job 1 differs in its order: the twin had written the status" in errors


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--twin-jobs 2 +tail=2000", "after job 2, it wrote to"),
        ("--twin-jobs 3 +tail=2000", "after job 3, it wrote to"),
        ("--twin-jobs 2 +tail=200 --set clock_mhz.clk=10", "job 2 differs"),
    ],
)
def test_a_late_stray_write_is_caught(flags: str, words: str) -> None:
    program = HOST, "registers", 3, "axi"
    result = run(*ON_RTL, "--check", "+bug=10", *flags.split(), "--", *program, status=125)
    assert words in result.stderr


def test_accesses_of_either_width_reach_both_twins_alike() -> None:
    run(*ON_RTL, "--check", "--twin-every", 2, "--record", "r.rec", "--", HOST, "widths", 4, "axi")
    assert jobs() == (4, 2, 2)
    caper("replay", "r.rec")


def test_a_failed_check_fails_its_replay() -> None:
    flags = "--check", "+bug=1", "--record", "r.rec"
    run(*ON_RTL, *flags, "--", HOST, "registers", 2, "axi", status=125)
    replay = subprocess.run([CAPER, "replay", "r.rec"], capture_output=True, text=True, check=False)
    assert replay.returncode == 125 and "ended with status 125" in replay.stderr
    assert "card0's twin failed: job 1 differs" in replay.stderr and "card1" not in replay.stderr


def test_a_wrong_last_write_is_waited_out_only_once() -> None:
    run(*ON_RTL, "--check", "+bug=11", "--", HOST, "registers", 6, "axi", status=125)
    assert stats()["twin"]["different_jobs"] == 6
    assert stats()["cards"][1]["simulated_cycles"] < 1_500_000


def test_a_limit_of_one_cycle_is_put_into_words() -> None:
    errors = run(*ON_RTL, "--twin-limit", 1, "--", HOST, "registers", 1, "axi", status=125).stderr
    found = re.search(r"in 1 cycle \(.* in cycles (\d+) to (\d+)", errors, re.DOTALL)
    assert found and int(found[1]) < int(found[2])


def test_without_the_check_the_program_gets_the_twins_results() -> None:
    result = run(*ON_RTL, "--twin-jobs", 3, "+bug=1", "--", HOST, "registers", 5, "axi", status=1)
    assert "warning: job 3 differs" in result.stderr


@pytest.mark.parametrize("check", [(), ("--check",)])
@pytest.mark.parametrize(
    ("bug", "words"),
    [(4, "job 2: the twin has not finished it in 30000 cycles"), (6, "the planted bug")],
)
def test_a_twin_that_stops_fails_the_run_but_not_the_program(
    bug: int, words: str, check: tuple[str]
) -> None:
    flags = "--twin-every", 2, "--twin-limit", 30000, f"+bug={bug}", *check
    assert words in run(*ON_RTL, *flags, "--", HOST, "registers", 5, "axi", status=125).stderr
    assert stats()["exit_code"] == 0 and jobs() == (5, 1, 0)


@pytest.mark.parametrize(
    ("mode", "words"), [("handshake", "keeps polling"), ("ticking", "without a command")]
)
def test_an_afu_that_never_rests_is_named_as_the_cause(mode: str, words: str) -> None:
    flags = "--twin-jobs", 2, "--twin-limit", 100000
    assert words in run(*ON_ITSELF, *flags, "--", HOST, mode, 3, status=125).stderr
    assert stats()["exit_code"] == 0


@pytest.mark.parametrize(("choice", "mode"), [("9", "queue"), ("1:", "bad-address")])
def test_a_check_of_nothing_fails(choice: str, mode: str) -> None:
    result = run(*COPY, "--check", "--twin-jobs", choice, "--", HOST, mode, 3, status=125)
    assert "the check has compared nothing" in result.stderr


def test_another_afu_is_pointed_out() -> None:
    result = run(
        "--afu", "memcopy", "--twin", "walk-rtl", "--check", "--", HOST, "queue", 3, status=125
    )
    assert "its device ID is 0x0002, and the C++ AFU's 0x0001" in result.stderr
    assert stats()["exit_code"] == 0


def test_directed_mode_is_refused() -> None:
    twins = "--afu", "walk-directed", "--twin", "walk-directed-rtl"
    program = HOST, "directed", 1
    assert "directed mode, which --twin doesn't" in run(*twins, "--", *program, status=1).stderr


@pytest.mark.parametrize("mode", ["queue", "registers"])
def test_the_estimate_holds_the_whole_runs_cycles(mode: str) -> None:
    twins, program = (
        (COPY, [HOST, mode, 320]) if mode == "queue" else (ON_RTL, [HOST, mode, 320, "axi"])
    )
    run("--afu", twins[3], "--", *program)
    whole = stats()["cards"][0]["cycles"]
    assert "at 95% confidence" in run(*twins, "--", *program).stderr
    twin = stats()["twin"]
    assert abs(twin["estimated_cycles"] - whole) <= twin["error_cycles"] < whole / 20
    assert f"{twin['estimated_cycles']:,} +/-" in caper("report", "s.json").stdout


def test_the_estimate_allows_for_a_cold_start_that_it_has_not_sampled() -> None:
    program = "--", HOST, "ap-ctrl", 40, "axi"
    run("--afu", ON_RTL[3], "--set", "clock_mhz.clk=10", *program)
    whole = stats()["cards"][0]["cycles"]
    run(*ON_RTL, "--set", "clock_mhz.clk=10", "--twin-every", 4, *program)
    twin = stats()["twin"]
    assert abs(twin["estimated_cycles"] - whole) <= twin["error_cycles"] < whole / 20


def test_the_page_shows_the_twin_and_the_estimate() -> None:
    run(*COPY, "--check", "--report", "r.html", "--", HOST, "queue", 64)
    text = browse()["text"]
    assert "card0's twin: memcopy-rtl" in text and "It ran 47 of 64 jobs" in text
    assert f"{stats()['twin']['estimated_cycles']:,} +/-" in text


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--twin-jobs 10:40", "no error bar, as a range of jobs is not a fair sample"),
        ("--twin-every 20", "no error bar, as that takes at least 5 sampled jobs"),
        ("--twin-every 99", "no estimate, as the twin has finished no job"),
        ("--chaos --seed 1", "no estimate, as under chaos"),
    ],
)
def test_a_poor_sample_gets_no_error_bar(flags: str, words: str) -> None:
    assert words in run(*COPY, *flags.split(), "--", HOST, "queue", 64).stderr
    assert stats()["twin"]["error_cycles"] is None


def test_jobs_are_numbered_across_processes_and_the_twin_can_be_replayed() -> None:
    script = f"'{HOST}' queue 5 && '{HOST}' doorbell 5"
    run(*COPY, "--afu", "walk", "--twin-jobs", "6:7", "--record", "r.rec", "--", "sh", "-c", script)
    assert jobs() == (10, 2, 2) and stats()["twin"]["card"] == 2
    caper("replay", "r.rec")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--twin memcopy-rtl", "--twin needs --afu"),
        ("--afu memcopy --check", "--check needs --twin"),
        ("--afu memcopy --twin-every 3", "--twin-every needs --twin"),
        ("--afu memcopy-rtl --twin memcopy", "must be in C++, but memcopy-rtl is RTL"),
        ("--afu memcopy --twin nothing", "nothing"),
        ("--afu memcopy --twin walk --twin kv", "--twin is given more than once"),
        ("--server socket --twin memcopy-rtl", "no --server"),
        ("--afu memcopy --twin walk --twin-every 0", "above 0, not '0'"),
        ("--afu memcopy --twin walk --twin-limit x", "above 0, not 'x'"),
        *[
            (f"--afu memcopy --twin walk --twin-jobs {text}", "--twin-jobs takes")
            for text in ("0", "5:4", "1,", "1-4", "1:2:3", "9" * 30, ",".join(["1"] * 65))
        ],
    ],
)
def test_bad_flags_are_refused(flags: str, words: str) -> None:
    assert words in run(*flags.split(), "--", "true", status=2).stderr
