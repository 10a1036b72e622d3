"""large_speed.py BUILD measures Caper on the large design of large_design.py.

It compares the speed of a copy with that of the quickest of several builds of the bare loop, and
times edits from the save until the design has run again. If $CAPER_BENCH_EARLIER names the `caper`
of another version, that is timed too.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from large_design import HDL, TOP, write_design

ROOT = HDL.parent
COPY_BYTES = 256 * 1024
ROUNDS = 15
SPEED_TARGET = 1.0
EDIT_TARGET = 0.5

# Functions of this size were the quickest, and compile far sooner than whole ones.
BARE_VERILATOR_FLAGS = ["-O3", "--x-assign", "fast", "--x-initial", "fast", "--no-timing"]
BARE_VERILATOR_FLAGS += ["--output-split-cfuncs", "4000", "-Wno-fatal", "-Wno-lint"]
BARE_COMPILER_FLAGS = ["-std=c++20", "-w", "-march=native", "-fno-pie", "-no-pie", "-pthread"]
# The threads, and the level of optimisation.
BARE_BUILDS = [(1, "-Os"), (1, "-O2"), (1, "-O3"), (2, "-Os")]

# The kind of module, a pattern in it, and what replaces that.
EDITS = {
    "changing an operator": ("hash_pipeline", r"b0_q <= b0_q \+", "b0_q <= b0_q -"),
    "adding a register": (
        "sorter",
        r"assign out_data = (\w+);",
        r"logic [31:0] last_q;\n  always_ff @(posedge clk) last_q <= \1;\n"
        r"  assign out_data = \1 ^ last_q;",
    ),
}


def run(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


class BareBuilder:
    """Builds the bare loop without assertions, and as one unit with the design."""

    def __init__(self, build: Path, files: list[Path]) -> None:
        self.verilator = os.environ.get("CAPER_VERILATOR", "verilator")
        self.version = run(self.verilator, "--version").split()[1]
        self.files = [*HDL.glob("psl/*_pkg.sv"), *HDL.glob("cells/*_pkg.sv"), *files]
        include = Path(run(self.verilator, "--getenv", "VERILATOR_ROOT").strip()) / "include"
        folders = [include, include / "vltstd", ROOT, build / "include"]
        self.compiler = ["c++", *BARE_COMPILER_FLAGS, *(f"-I{folder}" for folder in folders)]

    def translate(self, threads: int) -> None:
        folder = Path(f"threads{threads}")
        flags = [*BARE_VERILATOR_FLAGS, "--threads", str(threads), "--Mdir", str(folder)]
        if self.version >= "5.052":
            flags += ["--no-assert", "-fno-ico-change-detect"]
        flags += [f"-I{HDL}/psl", f"-I{HDL}/cells", "--prefix", "Vafu", "--top-module", TOP]
        run(self.verilator, "--cc", *flags, *self.files)
        names = [file.name for file in sorted(folder.glob("*.cpp"))]
        fast = [name for name in names if "Slow" not in name]
        for unit, parts in [
            ("fast", [*fast, "tools/benchmarks/bare_loop.cpp"]),
            ("slow", [name for name in names if "Slow" in name]),
            ("runtime", ["verilated.cpp", "verilated_threads.cpp"]),
        ]:
            (folder / f"{unit}.cc").write_text("".join(f'#include "{part}"\n' for part in parts))
        for unit, level in [("slow", "-O0"), ("runtime", "-O2")]:
            run(*self.compiler, level, "-c", folder / f"{unit}.cc", "-o", folder / f"{unit}.o")

    def compile(self, threads: int, level: str) -> Path:
        folder = Path(f"threads{threads}").resolve()
        flags = [level, f"-DBARE_LOOP_THREADS={threads}", f"-I{folder}"]
        inputs = [folder / name for name in ("fast.cc", "slow.o", "runtime.o")]
        run(*self.compiler, *flags, *inputs, "-o", folder / level)
        return folder / level

    def build_all(self) -> dict[str, Path]:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(self.translate, {threads for threads, _ in BARE_BUILDS}))
            programs = pool.map(lambda choice: self.compile(*choice), BARE_BUILDS)
            names = [f"{level} --threads {threads}" for threads, level in BARE_BUILDS]
            return dict(zip(names, programs, strict=True))


def bare_rate(program: Path) -> float:
    figures = json.loads(run(program, "copy", str(COPY_BYTES)))
    return float(figures["cycles"] / figures["seconds"])


def copy_under_caper(caper: Path, size: int, *flags: str, module: str = "large.afu") -> float:
    """Copies and checks so many bytes, and gives the seconds that the job took."""
    host = caper.parents[1] / "tools/benchmarks/workloads"
    output = run(caper, "run", "-q", "--afu", module, *flags, "--", host, "copy", str(size))
    return float(json.loads(output)["seconds"])


def seconds_until_it_runs(caper: Path, files: list[Path]) -> float:
    start = time.perf_counter()
    run(caper, "build", "-q", "-o", "large.afu", *files)
    copy_under_caper(caper, 4096)
    return time.perf_counter() - start


def row(name: str, value: str, target: str = "", met: bool = True) -> bool:
    verdict = f"{target:<14}{'met' if met else 'MISSED'}" if target else ""
    print(f"  {name:<52}{value:<28}{verdict}".rstrip(), flush=True)
    return met


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def compare_speed(caper: Path, files: list[Path], programs: dict[str, Path]) -> bool:
    run(caper, "build", "-q", "-o", "threads.afu", *files, "--", "--threads", "2")
    modules = {"--threads 1": "large.afu", "--threads 2": "threads.afu"}
    # From a run of its own, as gathering statistics takes time.
    copy_under_caper(caper, COPY_BYTES, "--stats", "stats.json")
    cycles = json.loads(Path("stats.json").read_text())["cards"][0]["busy_cycles"]
    bare: dict[str, list[float]] = {name: [] for name in programs}
    ours: dict[str, list[float]] = {name: [] for name in modules}
    for _ in range(ROUNDS):
        for name, program in programs.items():
            bare[name].append(bare_rate(program) / 1e3)
        for name, module in modules.items():
            ours[name].append(cycles / copy_under_caper(caper, COPY_BYTES, module=module) / 1e3)
    print(f"Copying {COPY_BYTES // 1024} KiB, thousand cycles/s")
    for side, builds in [("bare loop", bare), ("Caper", ours)]:
        for name, rates in builds.items():
            row(f"{side}, {name}", spread(rates))

    def shares(ending: str) -> list[float]:
        """Round by round, for each side's quickest build among those with that ending."""
        above, below = (
            max((side[name] for name in side if name.endswith(ending)), key=statistics.median)
            for side in (ours, bare)
        )
        return [rate / other for rate, other in zip(above, below, strict=True)]

    row("Caper / bare loop, on one thread", spread(shares("--threads 1")))
    met = statistics.median(shares("")) >= SPEED_TARGET
    return row(
        "Caper / bare loop, each at its best", spread(shares("")), f"{SPEED_TARGET} or more", met
    )


def time_edits(caper: Path, files: list[Path]) -> bool:
    print("From an edit until the design has run again, seconds")
    longest = 0.0
    for name, (kind, pattern, replacement) in EDITS.items():
        file = next(file for file in files if file.name.startswith(kind))
        text, count = re.subn(pattern, replacement, file.read_text())
        if count != 1:
            raise ValueError(f"{file.name} doesn't hold {pattern} once")
        file.write_text(text)
        seconds = seconds_until_it_runs(caper, files)
        longest = max(longest, seconds)
        row(name, f"{seconds:.1f}")
    if not os.environ.get("CAPER_BENCH_EARLIER"):
        return True
    earlier = Path(os.environ["CAPER_BENCH_EARLIER"])
    # So that what all designs share is in its cache too.
    run(earlier, "build", "-q", "-o", "small.afu", HDL / "memcopy/memcopy_afu.sv")
    before = seconds_until_it_runs(earlier, files)
    row("the earlier version", f"{before:.1f}")
    share = longest / before
    return row(
        "longest edit / earlier", f"{share:.2f}", f"{EDIT_TARGET} or less", share <= EDIT_TARGET
    )


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    caper = build / "bin/caper"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        # Or a second run would find its edits compiled.
        os.environ["XDG_CACHE_HOME"] = scratch
        files = write_design(Path("rtl"))
        lines = sum(file.read_text().count("\n") for file in files)
        print(f"A design of {lines:,} lines in {len(files)} files")
        row(
            "first build, with an empty cache, seconds",
            f"{seconds_until_it_runs(caper, files):.1f}",
        )
        is_quick = compare_speed(caper, files, BareBuilder(build, files).build_all())
        return 0 if time_edits(caper, files) and is_quick else 1


if __name__ == "__main__":
    sys.exit(main())
