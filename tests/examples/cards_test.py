"""AFUs that were written for CAPI, on the other kinds of card."""

import pytest

from reports import BUILD, caper

EXAMPLES = BUILD / "examples"
PROFILES = ("cxl-fpga", "pcie-dma", "nvlink-c2c")

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(
    ("afu", "program"),
    [
        ("memcopy", "memcopy"),
        ("memcopy-rtl", "memcopy"),
        ("walk-directed", "neighbours"),
        ("walk-directed-rtl", "neighbours"),
    ],
)
def test_they_are_right_in_every_way(profile: str, afu: str, program: str) -> None:
    fast = [] if afu.endswith("-rtl") else [["--speed", "fast"]]
    for way in ([], ["--chaos", "--seed", "2"], *fast):
        caper("run", "--profile", profile, "--afu", afu, *way, "--", EXAMPLES / program)
