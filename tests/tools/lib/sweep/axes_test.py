"""Sweeps over a design and a program, and the end-to-end time of their points."""

import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from reports import BUILD, FILES, SOURCE, caper

COPY = ["--afu", "memcopy", "--", BUILD / "examples/memcopy"]
PAYLOAD = BUILD / "tests/tools/payload"

pytestmark = pytest.mark.usefixtures("in_own_folder")


def rows():
    with open("caper-sweep/results.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(name):
    return [row[name] for row in rows()]


def logs():
    return [Path("caper-sweep", log).read_text() for log in column("log")]


def test_arguments_and_variables_reach_the_program_and_its_repeating_line(monkeypatch):
    monkeypatch.setenv("MODE", "outside")
    script = ["sh", "-c", 'echo "$# $* ${MODE-unset} ${MODE}" | tee -a runs', "sh"]
    sweep = ["sweep", "--arg", "flag=,$(a b)", "--env", "MODE=,x", "--", *script, "{flag}", "{}"]
    caper(*sweep)
    printed = ["1 {} unset ", "1 {} x x", "2 $(a b) {} unset ", "2 $(a b) {} x x"]
    assert [log.splitlines()[0] for log in logs()] == printed
    assert column("env.MODE") == ["", "x", "", "x"]
    again = [subprocess.check_output(line, shell=True, text=True) for line in column("command")]
    assert again == [line + "\n" for line in printed]

    Path("runs").unlink()
    sweep[4] = "MODE=y,x,"
    assert "4 of them already done" in caper(*sweep).stderr
    assert Path("runs").read_text() == "1 {} y y\n2 $(a b) {} y y\n"


def test_each_program_of_an_axis_is_watched():
    for name in "ab":
        shutil.copy("/bin/true", f"program_{name}")
    sweep = ["sweep", "--arg", "kind=a,b", "--", "./program_{kind}"]
    caper(*sweep)
    shutil.copy("/bin/false", "program_b")
    assert "the program ./program_b has changed" in caper(*sweep, status=2).stderr


def test_a_macro_changes_a_cpp_afu_and_emitted_points_need_no_build():
    Path("idle.cpp").write_text("""
        #include <caper/afu/memcopy.h>
        #include <caper/afu.hpp>
        #ifndef CYCLES
        #define CYCLES 1000
        #endif
        class Idle : public caper::afu::JobAfu<caper_memcopy_job> {
          caper::afu::Task<> run(caper::afu::Local<caper_memcopy_job>&) override {
            co_await caper::afu::compute(CYCLES);
          }
        };
        CAPER_EXPORT_AFU(Idle);""")
    emitted = caper("sweep", "--emit", "-DCYCLES=,5000", "--afu", "idle.cpp", *COPY[2:], "0").stdout
    environment = {**os.environ, "CXX": "/none", "XDG_CACHE_HOME": "/none"}
    subprocess.run(emitted, shell=True, env=environment, check=True)
    caper("sweep", "--collect")
    short, long = map(int, column("modelled_cycles"))
    assert long - short == 4000


def test_a_parameter_changes_a_module_of_verilog():
    host = BUILD / "tests/tools/scale_host"
    caper("sweep", "-G", "MaxBurst=32,4", "--afu", BUILD / "tests/scale.afu", "--", host)
    assert column("parameter.MaxBurst") == ["32", "4"]
    points = [Path("caper-sweep", log).with_name("stats.json") for log in column("log")]
    bursts = [json.loads(file.read_text())["cards"][0]["axi"]["read_bursts"] for file in points]
    assert bursts == [-(-10_000 // 32), 10_000 // 4]


@pytest.mark.skipif(shutil.which("ghdl") is None, reason="needs GHDL")
def test_a_generic_changes_vhdl_source():
    design = ["-G", "answer=7,9", "--afu", SOURCE / "tests/afus/quirks_afu.vhd"]
    caper("sweep", *design, "--", BUILD / "tests/tools/quirks_host", "0")
    assert [{"7", "9"} & set(log.splitlines()) for log in logs()] == [{"7"}, {"9"}]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--arg n=1,2", "--arg n needs {n}"),
        ("--env A", "--env A needs values"),
        ("--env A=1 --env A=2", "--env A is given twice"),
        ("--env A=1,1", "the value 1 twice"),
        ("--env =1", "a name has only"),
        ("-G W=1,,2", "an empty value"),
        ("-G W=1,2", "need --afu"),
        ("-G W=1,2 --afu memcopy", "C++, which has no parameters"),
        ("-D W=1,2 --afu memcopy-rtl", "a module's macros are fixed"),
        ("-G Nothing=1 --afu memcopy-rtl", "with -G Nothing=1"),
    ],
)
def test_a_bad_axis_is_refused_before_anything_is_written(flags, words):
    assert words in caper("sweep", *flags.split(), "--", "true", status=2).stderr
    assert not Path("caper-sweep").exists()


def test_each_point_has_the_end_to_end_time_of_its_run_or_region():
    def spans():
        points = [Path("caper-sweep", log).with_name("stats.json") for log in column("log")]
        return [json.loads(file.read_text())["end_to_end"] for file in points]

    done = caper("sweep", "-j2", "--arg", "n=1000,900000", "--", PAYLOAD, "card={n}")
    assert "slow each other's measured host work" in done.stderr
    assert "measured work" in done.stdout
    assert column("host") == ["measured"] * 2
    for part in "host_seconds", "hand_over_seconds", "card_seconds", "overlap_seconds":
        assert list(map(float, column(part))) == [span["whole"][part] for span in spans()]
    assert list(map(float, column("end_to_end_seconds"))) == [
        s["whole"]["seconds"] for s in spans()
    ]

    table = caper("sweep", "--collect", "--region", "work").stdout
    seconds = [span["regions"][0]["seconds"] for span in spans()]
    assert list(map(float, column("end_to_end_seconds"))) == seconds
    assert f"{seconds[1] * 1e6:.0f}"[:2] in table or f"{seconds[1] * 1e3:.3f}"[:3] in table
    assert f'"seconds":{seconds[1]}' in Path("caper-sweep/plots.html").read_text()
    assert "No point that passed has a region" in caper("sweep", "--collect", "--region=x").stdout


def test_a_folder_from_before_end_to_end_times_still_opens():
    job = {"directory": "/", "program": ["./host"], "afus": ["memcopy"], "flags": []}
    plan = {"format": 1, "caper": "caper", "job": job, "modules": [""], "timeout": ""}
    plan |= {"chaos_flags": ["--chaos"], "axes": [{"name": "profile", "values": ["capi1"]}]}
    Path("caper-sweep/points/0a").mkdir(parents=True)
    points = {"points": [["0a", [0], None, False]]}
    Path("caper-sweep/caper-sweep.json").write_text(json.dumps(plan | points))
    shutil.copy(FILES / "statistics-2.json", "caper-sweep/points/0a/stats.json")
    caper("sweep", "--collect")
    cycles = json.loads((FILES / "statistics-2.json").read_text())["cards"][0]["cycles"]
    assert (column("modelled_cycles"), column("end_to_end_seconds")) == ([str(cycles)], [""])
