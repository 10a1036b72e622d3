"""VHDL through `caper build`, and its simulation by GHDL."""

import gzip
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[4]
BUILD = Path(os.environ["CAPER_BUILD"])
ENGINE = SOURCE / "examples/vhdl_copy.vhd"
QUIRKS = SOURCE / "tests/afus/quirks_afu.vhd"
COPY_HOST = BUILD / "examples/vhdl_copy"
QUIRKS_HOST = BUILD / "tests/tools/quirks_host"
FAILED = 125
GREETING = "it's \"; $(here)"

pytestmark = pytest.mark.skipif(shutil.which("ghdl") is None, reason="needs GHDL")


def caper(folder, *words, **variables):
    """Runs the command in a folder, which is also where temporary files go."""
    environment = {**os.environ, "TMPDIR": str(folder), **variables}
    environment.pop("LD_PRELOAD", None)
    return subprocess.run(
        [BUILD / "bin/caper", *words],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
    )


def build(folder, *words):
    result = caper(folder, "build", "-o", "x.afu", *words)
    assert result.returncode == 0, result.stderr
    return folder / "x.afu"


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """It is saved as Windows would, and its source has gone."""
    folder = tmp_path_factory.mktemp("engine")
    (folder / "copy.VHDL").write_text("-- \u2014\n" + ENGINE.read_text(), "utf-16", newline="\r\n")
    module = build(folder, "copy.VHDL")
    (folder / "copy.VHDL").unlink()
    return module


@pytest.fixture(scope="module")
def quirks(tmp_path_factory):
    generics = ["-G", "ANSWER=0x2a", "-G", f"greeting={GREETING}"]
    return build(tmp_path_factory.mktemp("quirks"), QUIRKS, *generics)


def test_an_engine_copies_under_chaos_and_replays_with_a_waveform(engine, tmp_path):
    chaos = ["--chaos", "--seed", "1", "--record", "r"]
    run = caper(tmp_path, "run", *chaos, "--afu", engine, "--", COPY_HOST, "50")
    assert (run.returncode, run.stdout) == (0, "copied 6400 bytes\n"), run.stderr
    assert "warning" not in run.stderr
    replay = caper(tmp_path, "replay", "r", "--wave", "w.fst")
    assert replay.returncode == 0, replay.stderr
    # GHDL packs the file as it closes it. Its header has the time of the last change.
    header = gzip.decompress((tmp_path / "w.fst").read_bytes()[17:])
    assert int.from_bytes(header[17:25], "big") > 0
    assert sorted(os.listdir(tmp_path)) == ["r", "w.fst"]

    window = ["--wave", "v.fst", "--wave-cycles", "5:9"]
    run = caper(tmp_path, "run", *window, "--afu", engine, "--", COPY_HOST)
    assert run.returncode != 0 and "can't record a window" in run.stderr


def test_a_missing_ghdl_is_named(engine, tmp_path):
    run = caper(tmp_path, "run", "--afu", engine, "--", COPY_HOST, PATH="/nowhere")
    assert run.returncode != 0 and "no ghdl on the PATH" in run.stderr
    assert not os.listdir(tmp_path)


def test_records_and_libraries_work_and_an_edit_rebuilds(tmp_path):
    shutil.copy(ENGINE, tmp_path / "engine.vhd")
    (tmp_path / "tb.vhd").write_text(
        "library vunit_lib; context vunit_lib.vunit_context; entity tb is end;\n"
        "architecture a of tb is begin dut : entity work.records_afu port map (open); end;\n"
    )
    words = ["tb.vhd", SOURCE / "tests/afus/records_afu.vhd", "engine.vhd", "-G", "bits=128"]
    build(tmp_path, *words)
    slower = ["--set", "clock_mhz.tick=170", "--wave", "w.fst"]
    run = caper(tmp_path, "run", *slower, "--afu", "x.afu", "--", COPY_HOST, "20")
    assert run.returncode == 0 and (tmp_path / "w.fst").stat().st_size > 1000, run.stderr

    again = caper(tmp_path, "build", "-o", "x.afu", *words).stderr
    assert "128-bit data" in again and "up to date" in again and "analysing" not in again
    (tmp_path / "engine.vhd").write_text(ENGINE.read_text().replace("<= lines", "<= liens"))
    assert "engine.vhd:83:" in caper(tmp_path, "build", "-o", "x.afu", *words).stderr


@pytest.mark.parametrize(
    ("quirk", "status", "words"),
    [
        (1, 0, f"(report note): {GREETING}\n"),
        (2, FAILED, "quirks_afu.vhd:85: assertion error: as asked"),
        (3, FAILED, f"bound check failure at {QUIRKS}:86"),
        (4, FAILED, "endless loop of delta cycles"),
        (5, 0, "output ah_tbreq is undefined"),
    ],
)
def test_what_a_design_says_or_does_wrong_is_reported(quirks, tmp_path, quirk, status, words):
    host = ["sh", "-c", '"$0" "$1"; true', QUIRKS_HOST, str(quirk)]
    run = caper(tmp_path, "run", "-q", "--afu", quirks, "--", *host)
    assert (run.returncode, run.stdout) == (status, "" if status else "42\n"), run.stderr
    assert words in run.stderr and "not reset yet" not in run.stderr
    assert status != 0 or len(run.stderr.splitlines()) == 1


def processes_naming(folder):
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(folder) in entry.read_bytes():
                yield entry.parent.name
        except OSError:
            continue


def test_ghdl_ends_with_a_program_that_is_killed(quirks, tmp_path):
    # Behind a shell, so that `caper run` sees no signal and ends nothing by itself.
    host = ["sh", "-c", '"$0" 0 kill; echo $?', QUIRKS_HOST]
    assert caper(tmp_path, "run", "-q", "--afu", quirks, "--", *host).stdout == "137\n"
    for _ in range(600):
        if not any(processes_naming(tmp_path)):
            break
        time.sleep(0.1)
    assert not any(processes_naming(tmp_path)) and not os.listdir(tmp_path)


UNBOUND = """entity top is generic (n : natural := 1); port (clk : in bit); end;
architecture a of top is component core port (clk : in bit); end component; begin
  unused : if n = 0 generate spare : core port map (clk); end generate;
  lanes : for i in 1 to n generate lane : core port map (clk); end generate;
end;"""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["top.vhd"], "no entity is bound to instance lanes(1).lane;"),
        (["top.vhd", "core.v"], "core.v is not VHDL"),
        (["top.vhd", "-G", "m=1"], "has no generic m; it has n"),
        (["top.vhd", "-G", "n=1; end"], "is not a value for generic n"),
        (["top.vhd", "-G", "n=1 --"], "is not a value for generic n"),
        (["top.vhd", "-G", "n=-1"], "constant n : natural := -1;"),
        (["top.vhd", "twin.vhd"], "both top.vhd and twin.vhd define top"),
        (["top.vhd", "--top", "other"], "no entity named 'other'"),
        (["top.vhd", "--", "--stop-time=1ns"], "can't be used"),
        ([QUIRKS], "-G answer=VALUE"),
        ([QUIRKS, "-G", "answer=1", "--", "--std=08"], "quirks_afu.vhd:38:"),
        ([QUIRKS, ENGINE], "more than one entity could be the AFU (quirks_afu, vhdl_copy)"),
    ],
)
def test_bad_input_is_refused(tmp_path, words, message):
    for name in ("top.vhd", "twin.vhd"):
        (tmp_path / name).write_text(UNBOUND)
    (tmp_path / "core.v").write_text("module core(input clk); endmodule\n")
    result = caper(tmp_path, "build", "-o", "x.afu", *words)
    assert result.returncode != 0 and message in result.stderr, result.stderr
