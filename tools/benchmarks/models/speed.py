"""Caper at fast speed beside ONNX Runtime's CPU provider. The status is 1 if a target is missed."""

import os
import pickle
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import workloads
from worker import Workload

ROUNDS = 7
LEAST_SPEED = 1.0
MOST_MEMORY = 1.0
TOLERANCE = 1e-3
# A last bit's difference can move an activation to the next of its 256 steps, and that spreads.
QUANTISED_TOLERANCE = 0.25


class Worker:
    def __init__(self, runtime: str, workload: Workload, threads: int) -> None:
        self.runtime = runtime
        script = Path(__file__).with_name("worker.py")
        self.process = subprocess.Popen(
            [sys.executable, "-B", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.output = self.ask(pickle.dumps((runtime, workload, threads)))
        self.rounds: list[float] = []
        self.peak_bytes = 0

    def ask(self, request: bytes) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(request)
        self.process.stdin.flush()
        try:
            return pickle.load(self.process.stdout)
        except EOFError:
            sys.exit(f"{self.runtime} ended with the status {self.process.wait()}")

    def run_round(self) -> None:
        seconds, self.peak_bytes = self.ask(b".")
        self.rounds.append(seconds)


def compare(workload: Workload, threads: int) -> bool:
    """Prints a row, and says whether it meets the targets."""
    ours, theirs = (Worker(runtime, workload, threads) for runtime in ("caper", "onnxruntime"))
    for index in range(ROUNDS):
        for worker in (ours, theirs) if index % 2 else (theirs, ours):
            worker.run_round()
    for worker in ours, theirs:
        worker.process.communicate()

    our_time, their_time = median(ours.rounds), median(theirs.rounds)
    speed, memory = their_time / our_time, ours.peak_bytes / theirs.peak_bytes
    difference = np.abs(ours.output - theirs.output).max()
    tolerance = QUANTISED_TOLERANCE if workload.quantised else TOLERANCE
    met = speed >= LEAST_SPEED, memory <= MOST_MEMORY, bool(difference <= tolerance)
    marks = ["" if each else " MISSED" for each in met]
    print(
        f"| {workload.title} | {threads} "
        f"| {our_time * 1e3:.2f} | {their_time * 1e3:.2f} | {speed:.2f}{marks[0]} "
        f"| {ours.peak_bytes >> 20} | {theirs.peak_bytes >> 20} | {memory:.2f}{marks[1]} "
        f"| {difference:.1e}{marks[2]} |",
        flush=True,
    )
    return all(met)


def main() -> int:
    chosen = [workloads.prepare(name) for name in sys.argv[1:] or workloads.NAMES]
    print(f"Wall-clock time and peak memory, beside ONNX Runtime {version('onnxruntime')} (ORT)\n")
    print(
        f"| Workload | Threads | Caper, ms | ORT, ms | Speed (at least {LEAST_SPEED}) "
        f"| Caper, MiB | ORT, MiB | Memory (at most {MOST_MEMORY}) | Largest difference |"
    )
    print("|---" * 9 + "|")
    counts = sorted({1, len(os.sched_getaffinity(0))})
    met = [compare(workload, threads) for workload in chosen for threads in counts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
