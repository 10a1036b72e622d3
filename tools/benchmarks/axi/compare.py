"""Runs copy_afu.sv in a bare loop, under Caper and under cocotb in turn, beside the targets.

compare.py FOLDER, where FOLDER has the built benchmarks.
"""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median

from cocotb_tools.runner import get_runner

HERE = Path(__file__).resolve().parent
# Many short rounds, as a shared machine's speed drifts from second to second.
ROUNDS = 21
COCOTB_EVERY = 7
# For each width: the bytes to copy, and the fewer for cocotb.
SIZES = {32: (8 << 20, 64 << 10), 512: (16 << 20, 256 << 10)}

Figures = dict[str, float]


def measure(*command: object) -> Figures:
    figures: Figures = json.loads(subprocess.check_output([str(word) for word in command]))
    return figures


def rate(figures: Figures) -> float:
    return figures["cycles"] / figures["seconds"]


def build_for_cocotb(folder: Path, bits: int, size: int) -> Callable[[], Figures]:
    runner = get_runner("verilator")
    runner.log.setLevel(logging.ERROR)
    runner.build(
        sources=[HERE / "copy_afu.sv"],
        hdl_toplevel="copy_afu",
        parameters={"DataBits": bits},
        build_args=["-O3"],
        timescale=("1ns", "1ps"),
        build_dir=folder,
        log_file=folder.with_suffix(".log"),
    )

    def run() -> Figures:
        result = folder / "result.json"
        result.unlink(missing_ok=True)
        settings = {"COPY_BYTES": size, "COPY_RESULT": result, "COCOTB_LOG_LEVEL": "WARNING"}
        runner.test(
            "cocotb_copy",
            "copy_afu",
            extra_env={name: str(value) for name, value in settings.items()},
            log_file=folder / "test.log",
        )
        figures: Figures = json.loads(result.read_text())
        return figures

    return run


def row(name: str, values: list[float], target: float | None = None) -> bool:
    met = target is None or median(values) >= target
    verdict = "" if target is None else f"  {target} or more: {'met' if met else 'MISSED'}"
    print(f"  {name:<40}{median(values):.4g} ({min(values):.4g}-{max(values):.4g}){verdict}")
    return met


def compare(folder: Path, bits: int) -> bool:
    size, cocotb_size = SIZES[bits]
    under_cocotb = build_for_cocotb(folder / f"cocotb-{bits}", bits, cocotb_size)
    bare, caper, cocotb = [], [], []
    for index in range(ROUNDS):
        bare.append(measure(folder / f"axi_bare_loop_{bits}", size))
        caper.append(measure(folder / "axi_host", folder / f"axi-copy-{bits}.afu", size))
        if index % COCOTB_EVERY == 0:
            cocotb.append(under_cocotb())
    print(f"Copying {size >> 20} MiB over {bits} bits")
    print(f"  {'cycles: bare loop, Caper':<40}{bare[0]['cycles']}, {caper[0]['cycles']}")
    row("bare Verilator loop, million cycles/s", [rate(run) / 1e6 for run in bare])
    row("Caper, million cycles/s", [rate(run) / 1e6 for run in caper])
    row("cocotb, thousand cycles/s", [rate(run) / 1e3 for run in cocotb])
    shares = [rate(ours) / rate(theirs) for ours, theirs in zip(caper, bare, strict=True)]
    # In bytes, as cocotb's memory has no latency and so needs fewer cycles.
    gains = [
        size / ours["seconds"] / (cocotb_size / theirs["seconds"])
        for ours, theirs in zip(caper[::COCOTB_EVERY], cocotb, strict=True)
    ]
    met = row("Caper / bare, round by round", shares, 0.9)
    return row("Caper / cocotb, in bytes a second", gains, 100) and met


def main() -> int:
    # conda-forge's Verilator would ask for its own compiler.
    os.environ["MAKEFLAGS"] = "CXX=c++ LINK=c++ AR=ar PYTHON3=python3"
    os.environ["PATH"] = f"{Path(os.environ['CAPER_VERILATOR']).parent}:{os.environ['PATH']}"
    print(f"Wall-clock speed: median (range) of {ROUNDS} rounds\n")
    met = [compare(Path(sys.argv[1]).resolve(), bits) for bits in SIZES]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
