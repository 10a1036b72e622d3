"""The modelled latency of each workload under each profile that the `caper` command lists."""

import subprocess
import sys
from typing import Literal

import caper
import workloads
from worker import Workload

PRECISIONS: tuple[Literal["float32", "bfloat16"], ...] = ("float32", "bfloat16")


def builtin_profiles(command: str) -> list[str]:
    listed = subprocess.check_output([command, "profile", "list"], text=True)
    return [line.split()[0] for line in listed.splitlines()]


def modelled_seconds(workload: Workload, session: caper.InferenceSession) -> float:
    """Of the second time, when the card's translations are as in steady use."""
    seconds = 0.0
    for _ in range(2):
        seconds = sum(session.last_report.seconds for _ in workload.runs(session, paged=True))
    return seconds


def main() -> None:
    profiles = builtin_profiles(sys.argv[1])
    chosen = [workloads.prepare(name) for name in workloads.NAMES]
    print("Modelled latency in ms, at fast speed, without the host's layers\n")
    print(
        "| Workload | Precision |", *(f"`{name}` |" for name in profiles), "Host layers left out |"
    )
    print("|---" * (3 + len(profiles)) + "|")
    for workload in chosen:
        for precision in PRECISIONS[: 1 if workload.quantised else None]:
            print(f"| {workload.title} | {precision} |", end="")
            for profile in profiles:
                session = caper.InferenceSession(
                    workload.model, profile=profile, precision=precision
                )
                print(f" {modelled_seconds(workload, session) * 1e3:.2f} |", end="", flush=True)
            print(f" {session.last_report.host_layers} of {len(session.last_report.layers)} |")


if __name__ == "__main__":
    main()
