"""Runs that are built to have a limit, and their reports."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["CAPER_BUILD"]).resolve()
SOURCE = Path(__file__).resolve().parents[2]
FILES = SOURCE / "tests/tools/lib/results/fixtures"
CAPER = BUILD / "bin" / "caper"
EXERCISER = BUILD / "hdl" / "exerciser.afu"


def caper(*arguments: Any, status: int = 0, **more: Any) -> subprocess.CompletedProcess[str]:
    command = [CAPER, *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=300, **more
    )
    assert done.returncode == status, done
    return done


def build_host(folder: Path) -> Path:
    host = folder / "limits_host"
    library = next(BUILD.glob("lib*/**/caper/libcxl.so.1"))
    includes = [f"-I{SOURCE}", f"-I{BUILD}/include", f"-I{BUILD}/include/caper/libcxl"]
    flags = [*includes, library, f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["cc", "-o", host, FILES / "limits_host.c", *flags], check=True)
    return host


@dataclass
class Run:
    statistics: dict[str, Any]
    text: str

    @property
    def cycles(self) -> int:
        return int(self.statistics["cards"][0]["cycles"])

    @property
    def limit(self) -> str:
        found = re.search(r"Limited by (.*?):", self.text)
        assert found, self.text
        return found[1]

    @property
    def trial(self) -> list[str]:
        return re.findall(r"--set (\S+)", self.text)


def run(*arguments: Any, status: int = 0) -> Run:
    """Leaves the statistics in s.json."""
    caper("run", "--quiet", "--stats", "s.json", *arguments, status=status)
    return Run(json.loads(Path("s.json").read_text()), caper("report", "s.json").stdout)
