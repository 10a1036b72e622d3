"""What study_measure found: the host's time, the coherent card's, and each job's results."""

import csv
import os
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path


class StudyError(Exception):
    pass


@dataclass(frozen=True)
class Measurement:
    way: str
    host_us: float
    bytes_to_card: int
    bytes_to_host: int
    descriptors: int
    # These three are for the coherent way, which has a measurement for each card.
    profile: str
    page_kib: int
    card_us: float


# By series, and then by rising size.
Measurements = dict[str, dict[int, list[Measurement]]]


def fixed_addresses() -> list[str]:
    """Where huge pages begin moves a card's time by up to 30%. Some containers forbid this."""
    prefix = ["setarch", "--addr-no-randomize"]
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else []


def measure(program: Path, quick: bool = False) -> str:
    """Gives the program's CSV."""
    # Huge pages for the host too, as the cards and the published DMA have them.
    environment = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
    command = [*fixed_addresses(), str(program), *(["--quick"] if quick else [])]
    run = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if run.returncode != 0:
        raise StudyError(f"{program} ended with status {run.returncode}")
    return run.stdout


def parse(text: str) -> Measurements:
    """Refuses ways whose results differ."""
    found: Measurements = defaultdict(lambda: defaultdict(list))
    firsts: dict[tuple[str, str], dict[str, str]] = {}
    for row in sorted(csv.DictReader(text.splitlines()), key=lambda row: int(row["size"])):
        first = firsts.setdefault((row["series"], row["size"]), row)
        if row["digest"] != first["digest"]:
            raise StudyError(
                f"{row['series']} of size {row['size']}: "
                f"the results of {row['way']} differ from those of {first['way']}"
            )
        found[row["series"]][int(row["size"])].append(
            Measurement(
                way=row["way"],
                host_us=float(row["host_us"]),
                bytes_to_card=int(row["bytes_to_card"]),
                bytes_to_host=int(row["bytes_to_host"]),
                descriptors=int(row["descriptors"]),
                profile=row["profile"],
                page_kib=int(row["page_kib"] or 0),
                card_us=float(row["card_us"]),
            )
        )
    return {series: dict(sizes) for series, sizes in found.items()}
