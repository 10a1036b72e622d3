"""The verdict, on runs that are built to have each limit."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from reports import BUILD, EXERCISER, FILES, SOURCE, Run, build_host, caper, run

LATENCY = "latency, with too few commands in flight"
START = "the round trips that start and end a job"
COMPUTE = "the AFU's own compute"
WRITE, CACHED, AHEAD = "opcode=0x0D00", "opcode=0x0A50", "opcode=0x0A60"
WIDE_LINK = "link.read_gb_per_s=100 link.write_gb_per_s=100"
MORE_CREDITS = "psl.credits=200"
HUGE_PAGES = "translation.page_kib=65536"
ALL, CPP = ("rtl", "timed", "fast"), ("timed", "fast")
READING_AHEAD = ("ahead", *CPP)
NEAR = "link.read_ns=441"


@dataclass
class Case:
    """Words with a dot in their name are for --set, and the others for limits_host.c."""

    limit: str
    speeds: tuple[str, ...]
    words: str
    useless: tuple[str, ...]  # What would help with another limit.
    advised: str = ""  # What the advice asks of the program, if anything.
    has_trial: bool = True


CASES = {
    "one at a time": Case(LATENCY, CPP, "lanes=1", (WIDE_LINK, MORE_CREDITS), "lanes=8"),
    "a few at a time": Case(LATENCY, CPP, "lanes=14", (WIDE_LINK, MORE_CREDITS), "lanes=28"),
    "fewer tags than credits": Case(
        LATENCY,
        CPP,
        f"count=8000 link.read_ns=8000 psl.read_machines=255 {MORE_CREDITS}",
        (WIDE_LINK, "psl.credits=255"),
    ),
    "few credits": Case("credits", ALL, "psl.credits=4", (WIDE_LINK, HUGE_PAGES)),
    "credits that nearly fill the link": Case(
        "credits", ALL, "count=8000 psl.credits=16", (WIDE_LINK, HUGE_PAGES)
    ),
    "a link that is only just full": Case(
        "the link", ALL, "count=8000 psl.credits=34", (MORE_CREDITS, HUGE_PAGES)
    ),
    "a full link, which also starves it of credits": Case(
        "the link", ALL, "count=8000", (MORE_CREDITS, HUGE_PAGES)
    ),
    "writes": Case("the link", ALL, f"count=8000 {WRITE}", (MORE_CREDITS, HUGE_PAGES)),
    "a narrow slot": Case("the link", ALL, "slot.lanes=2", (MORE_CREDITS, HUGE_PAGES)),
    "a page for each line": Case(
        "translation", ALL, "count=1000 stride=65536", (WIDE_LINK, MORE_CREDITS)
    ),
    "small pages, each translated in turn": Case(
        "translation",
        ALL,
        "count=8000 stride=256 translation.page_kib=4 link.read_ns=400",
        (WIDE_LINK, MORE_CREDITS),
    ),
    "page faults": Case(
        "translation",
        ALL,
        "translation.resident=touched translation.page_kib=4",
        (WIDE_LINK, MORE_CREDITS),
    ),
    "counters that the host shares": Case(
        "snoops",
        ("rtl", "timed"),
        f"{CACHED} lanes=1 count=400 jobs=20 shares=1",
        (MORE_CREDITS, HUGE_PAGES, "cache.kib=4096"),
        "shares=0",
        has_trial=False,
    ),
    "computing": Case(
        COMPUTE,
        CPP,
        "lanes=1 count=200 compute=4000",
        (WIDE_LINK, MORE_CREDITS, "link.read_ns=441"),
        "compute=2000",
        has_trial=False,
    ),
    "computing while it reads far ahead": Case(
        COMPUTE,
        READING_AHEAD,
        f"{AHEAD} lanes=64 compute=90",
        (WIDE_LINK, MORE_CREDITS, NEAR),
        "compute=45",
        has_trial=False,
    ),
    "computing a little on each of many lines": Case(
        COMPUTE,
        READING_AHEAD,
        f"{AHEAD} lanes=64 count=8000 compute=16",
        (WIDE_LINK, MORE_CREDITS, NEAR),
        "compute=8",
        has_trial=False,
    ),
    "computing on one buffer while it loads the other": Case(
        COMPUTE,
        READING_AHEAD,
        f"{AHEAD} lanes=2 count=500 compute=400",
        (WIDE_LINK, MORE_CREDITS, NEAR),
        "compute=200",
        has_trial=False,
    ),
    "reading too little ahead": Case(
        LATENCY, READING_AHEAD, f"{AHEAD} lanes=4 compute=10", (WIDE_LINK, "compute=5"), "lanes=8"
    ),
    "lanes of which one always computes": Case(
        LATENCY, CPP, "lanes=16 compute=30 link.read_ns=1400", ("compute=15",), "lanes=28"
    ),
    "all read machines": Case(
        "the PSL's read or write machines",
        ALL,
        "count=8000 link.read_ns=2500",
        (WIDE_LINK, MORE_CREDITS),
    ),
    "all write machines": Case(
        "the PSL's read or write machines",
        ALL,
        f"count=8000 {WRITE} link.write_ns=2500",
        (WIDE_LINK, MORE_CREDITS),
    ),
    "one line": Case(
        "commands to the same line",
        ALL,
        f"count=500 stride=0 {WRITE}",
        (WIDE_LINK, MORE_CREDITS),
        "stride=128",
        has_trial=False,
    ),
    "buffer reads in turn": Case(
        "the buffer interfaces",
        ALL,
        f"count=8000 {WRITE} {WIDE_LINK} link.write_ns=200",
        ("link.write_gb_per_s=400", MORE_CREDITS, HUGE_PAGES),
    ),
    "tiny jobs": Case(
        START, ALL, "count=2 jobs=50", (WIDE_LINK, MORE_CREDITS), "count=100 jobs=1", False
    ),
}

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build_host(tmp_path_factory.mktemp("host"))


@pytest.fixture(scope="module")
def afus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("afu")
    source = ["-I", SOURCE, FILES / "limits_afu.cpp", "--", "-O0", "-g0"]
    caper("build", "-o", folder / "page.afu", *source)
    caper("build", "-o", folder / "strict.afu", "-DSTRICT", *source)
    caper("build", "-o", folder / "ahead.afu", FILES / "ahead_afu.sv")
    return {
        "rtl": ["--afu", EXERCISER],
        "ahead": ["--afu", folder / "ahead.afu"],
        **{s: ["--afu", folder / "page.afu", "--speed", s] for s in CPP},
        **{f"strict {s}": ["--afu", folder / "strict.afu", "--speed", s] for s in CPP},
    }


def run_with(afu: list, host: Path, words: str) -> Run:
    settings = [word for word in words.split() if "." in word.split("=")[0]]
    rest = [word for word in words.split() if word not in settings]
    return run(*afu, *(f"--set={setting}" for setting in settings), "--", host, *rest)


@pytest.mark.parametrize(
    ("name", "speed"), [(name, speed) for name, case in CASES.items() for speed in case.speeds]
)
def test_the_advice_helps_and_nothing_else_does(name, speed, afus, host):
    case = CASES[name]
    first = run_with(afus[speed], host, case.words)
    assert first.limit == case.limit, first.text
    assert bool(first.trial) == case.has_trial, first.text
    assert ("from a formula" in first.text) == (speed == "fast")

    def speed_up(change: str) -> float:
        return first.cycles / run_with(afus[speed], host, f"{case.words} {change}").cycles

    for change in filter(None, [" ".join(first.trial), case.advised]):
        assert speed_up(change) > 1.3, (change, first.text)
    for change in case.useless:
        assert speed_up(change) < 1.1, (change, first.text)


@pytest.mark.parametrize("speed", ALL)
def test_strict_ordering_is_named_where_page_ordering_gains(speed, afus, host):
    def both_ways(words: str) -> tuple[Run, float]:
        words += " translation.page_kib=2048 stride=2097152"
        strict = run_with(afus.get(f"strict {speed}", afus[speed]), host, f"{words} ordering=0")
        assert strict.limit == "translation"
        assert "huge pages" not in strict.text
        return strict, strict.cycles / run_with(afus[speed], host, words).cycles

    looks, gain = both_ways("count=500 jobs=30 translation.erat_miss_cycles=30")
    assert "Try: Use Page ordering" in looks.text
    assert gain > 1.3
    walks, gain = both_ways("count=2000")
    assert "Try: The pages already have 2 MiB" in walks.text
    assert gain < 1.1
    followed = f"count=2000 translation.page_kib=2048 stride=2097152 {' '.join(walks.trial)}"
    assert run_with(afus[speed], host, followed).cycles < walks.cycles / 1.3


def test_rtl_that_always_works_and_keeps_its_window_full_gets_no_verdict(afus, host):
    both = run_with(afus["ahead"], host, "lanes=8 compute=33")
    assert "can't tell the AFU's own compute from latency" in both.text
    assert both.trial


def test_a_file_as_first_released_still_has_its_verdict():
    text = caper("report", FILES / "statistics-2.json").stdout
    assert f"Limited by {START}: 1 burst took 1,243 cycles" in text
    caper("report", FILES / "statistics-2.json", "-o", "page.html")


@pytest.mark.parametrize("afu", ["walk-rtl", "walk"])
def test_a_walk_waits_for_each_node_unless_it_has_hardly_any(afu):
    walk = ["--afu", afu, "--", BUILD / "examples" / "walk"]
    assert run(*walk, "1").limit == START
    first = run(*walk, "500")
    assert first.limit == LATENCY
    assert "1.0 commands in flight, of 64 credits" in first.text
    assert run(*(f"--set={each}" for each in first.trial), *walk, "500").cycles < first.cycles / 1.3


def test_rtl_is_limited_by_its_compute_when_memory_is_near():
    near = ["--set=link.read_ns=1", "--set=link.read_gb_per_s=100"]
    walk = ["--afu", "walk-rtl", "--", BUILD / "examples" / "walk", "2000"]
    first = run(*near, *walk)
    assert first.limit == COMPUTE, first.text
    assert run(*near, f"--set={MORE_CREDITS}", *walk).cycles == first.cycles


def test_a_close_second_is_named_with_its_own_advice(afus, host):
    both = run_with(afus["timed"], host, "lanes=1 count=200 compute=260")
    assert both.limit == COMPUTE
    assert f"A close second is {LATENCY}. Keep more" in both.text
    assert "close second" not in run_with(afus["timed"], host, "lanes=1 compute=4000").text


def test_a_part_that_would_be_the_next_limit_is_named(afus, host):
    near = [*afus["rtl"], "--profile", "on-chip"]
    first = run_with(near, host, f"count=8000 {HUGE_PAGES}")
    assert first.limit == "the link"
    assert "Expect little without also relieving the buffer interfaces" in first.text
    assert (
        run_with(near, host, f"count=8000 {HUGE_PAGES} link.read_gb_per_s=999").cycles
        > first.cycles / 1.1
    )
    assert "Expect little" not in run_with(afus["rtl"], host, "count=8000").text


def test_each_card_has_its_own(afus, host):
    script = f"'{host}' card=0 && '{host}' card=1 stride=0 {WRITE}"
    text = run(*afus["rtl"] * 3, "--", "sh", "-c", script).text
    sentences = [part.splitlines()[1] for part in f"\n{text}".split("\ncard")[1:]]
    assert [sentence.strip().split(":")[0] for sentence in sentences] == [
        "Limited by the link",
        "Limited by commands to the same line",
        "The program never opened this card.",
    ]


def test_chaos_gets_no_verdict(afus, host):
    text = run(*afus["rtl"], "--chaos", "--seed", "1", "--", host, "count=50").text
    assert "under chaos, times predict nothing" in text
    assert "Limited" not in text


def test_runs_without_work_say_so(afus, host):
    assert run("--", "true").text == "The program opened no card.\n"
    assert "The AFU issued no commands." in run(*afus["rtl"], "--", host, "jobs=0").text


def test_a_command_that_is_never_answered_gets_no_verdict(host):
    # The page fault takes 1,000 million cycles.
    slow = ["translation.resident=touched", "translation.fault_ns=1e8", "psl.clock_mhz=10000"]
    flags = [f"--set={setting}" for setting in slow]
    flags += ["--no-skip", "--timeout", "2"]
    text = run("--afu", EXERCISER, *flags, "--", host, status=124).text
    assert "before a command was answered" in text
