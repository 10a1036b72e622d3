"""twin_estimates.py CAPER TWIN_JOBS [SEEDS] holds the estimates of --twin to whole runs on RTL."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CHOICES = {
    "default": [],
    "every 20th": ["--twin-every", "20"],
    "every 100th": ["--twin-every", "100"],
}
# Intervals at 95% miss more than this share only by rare chance.
LEAST_COVERED = 0.85


def run(caper: str, flags: list[str], program: list[str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder) / "stats.json"
        subprocess.run([caper, "run", "-q", "--stats", stats, *flags, "--", *program], check=True)
        return json.loads(stats.read_text())


def main(caper: str, jobs: str, seeds: str = "10") -> int:
    print("| AFU | Jobs on RTL | Mean error | Worst error | Mean bar | Within it | Time / RTL's |")
    print("|---|---|---|---|---|---|---|")
    covered = []
    for afu in ("kv", "memcopy", "walk"):
        programs = [[jobs, afu, str(seed)] for seed in range(int(seeds))]
        wholes = [run(caper, ["--afu", f"{afu}-rtl"], program) for program in programs]
        for name, choice in CHOICES.items():
            errors, bars, times = [], [], []
            for program, whole in zip(programs, wholes, strict=True):
                result = run(
                    caper, ["--afu", afu, "--twin", f"{afu}-rtl", "--check", *choice], program
                )
                twin, cycles = result["twin"], whole["cards"][0]["cycles"]
                errors.append(twin["estimated_cycles"] / cycles - 1)
                bars.append(None if twin["error_cycles"] is None else twin["error_cycles"] / cycles)
                times.append(result["wall_seconds"] / whole["wall_seconds"])
            within = [
                abs(error) <= bar
                for error, bar in zip(errors, bars, strict=True)
                if bar is not None
            ]
            covered += within
            print(
                f"| `{afu}` | {name}: {twin['twin_jobs']} | {statistics.mean(errors):+.2%} | "
                f"{max(errors, key=abs):+.2%} | {statistics.mean(filter(None, bars)):.2%} | "
                f"{sum(within)} of {len(within)} | {statistics.median(times):.2f} |",
                flush=True,
            )
    print(f"\n{sum(covered)} of {len(covered)} intervals hold the true count; 95% should.")
    return 0 if statistics.mean(covered) >= LEAST_COVERED else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
