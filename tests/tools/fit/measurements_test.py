"""How `caper profile fit` reads the benchmark's results."""

import csv
import io
from pathlib import Path

import pytest

from reports import caper

pytestmark = pytest.mark.usefixtures("in_own_folder")


def fitted(content):
    Path("r.csv").write_bytes(content)
    caper("profile", "fit", "r.csv", "--base", "capi2", "-o", "f.toml")
    return Path("f.toml").read_text()


def test_results_read_the_same_as_a_spreadsheet_saves_them():
    plain = "test,cycles,clock_khz\nread-latency,14600,400000\nwrite-latency,15400,400000\n"
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=";", quoting=csv.QUOTE_ALL)
    writer.writerows([["Results; of today"], [], ["Clock_kHz", " Test ", "Cycles"]])
    for row in csv.DictReader(plain.splitlines()):
        # The median of a test's rows counts.
        for factor in 9, 1, 0.5:
            cycles = f"{int(int(row['cycles']) * factor):,}".replace(",", ".")
            writer.writerows([[row["clock_khz"] + ",0", row["test"], cycles], ["", "", ""]])
    expected = fitted(plain.encode())
    assert "# fitted: link.read_ns = " in expected
    assert fitted(saved.getvalue().encode("utf-16")) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no header with the columns"),
        ("test,cycles,clock_khz\nnothing,1,1\n", "no row for any"),
        ("test,cycles,clock_khz\nread-latency,12.5,250000\n", "r.csv:2: cycles must be a whole"),
        ("test,cycles,clock_khz\nread-latency,0,250000\n", "cycles must be"),
        ("test,cycles,clock_khz\nread-latency,4000000000,250000\n", "from 96 to 4800000"),
        ("test,cycles,clock_khz\nread-latency,9999\n", "clock_khz must be"),
        ("test,cycles,clock_khz\n" + "read-latency,999,1000\nread-latency,999,2000", "in earlier"),
        ("test,cycles,clock_khz\ncard-latency,9999,250000\n", "card memory, which capi1 lacks"),
        ("\n" * 2**21, "larger than the limit"),
    ],
    ids=range(9),
)
def test_bad_results_are_refused_and_nothing_is_written(text, words):
    Path("r.csv").write_text(text)
    done = caper("profile", "fit", "r.csv", "--base", "capi1", "-o", "f.toml", status=2)
    assert words in done.stderr
    assert not Path("f.toml").exists()


def test_the_profile_never_replaces_the_results():
    Path("r.csv").write_text("kept")
    caper("profile", "fit", "r.csv", "--base", "capi1", "-o", "r.csv", status=2)
    assert Path("r.csv").read_text() == "kept"
