"""`caper report` and --report: the files that they take, and the page in a browser."""

import codecs
import json
import os
import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node

from arrays import model, noise
from browser import HOSTILE, browse
from reports import BUILD, CAPER, EXERCISER, FILES, build_host, caper, run

FIXTURE = FILES / "statistics-0.1.json"
TIMELINE = ["GB/s over time", "commands over time", "per 1,000 cycles over time"]
HISTOGRAM = "Histogram of latencies"

pytestmark = pytest.mark.usefixtures("in_own_folder")


def data_of(page: str = "r.html") -> dict[str, Any]:
    return json.loads(re.findall(r'id="data">(.*?)</script>', Path(page).read_text())[0])


def changed(change) -> bytes:
    statistics = json.loads(FIXTURE.read_text())
    change(statistics)
    return json.dumps(statistics).encode()


def test_a_run_is_drawn_and_its_charts_add_up(tmp_path):
    host = build_host(tmp_path)
    job = "opcode=0x0A50", "count=300", "jobs=20", "shares=1"
    statistics = run("--afu", EXERCISER, "--report", "r.html", "--", host, *job).statistics
    caper("report", "s.json", "-o", "again.html")
    assert Path("again.html").read_bytes() == Path("r.html").read_bytes()
    seen = browse()
    card = statistics["cards"][0]
    assert list(seen["charts"]) == [*TIMELINE, HISTOGRAM]
    assert sum(filter(None, seen["charts"][HISTOGRAM][0])) == card["responses"]
    reads = seen["charts"]["GB/s over time"][0]
    area = sum(a["y"] * (b["x"] - a["x"]) for a, b in pairwise(reads))
    assert area / card["clock_mhz"] * 1e3 == pytest.approx(card["bytes_read"])
    assert seen["text"].index("Limited by snoops") < seen["text"].index("Bandwidth")
    assert re.search(r"Most contended lines.*counters\+0x", seen["text"], re.S)


def test_names_stay_text_even_on_a_narrow_screen():
    def rename(statistics):
        card = statistics["cards"][0]
        card["afu"], card["failure"] = f"afu{HOSTILE}", f"failure{HOSTILE}" + "x" * 300
        card["mappings"][0]["name"] = f"mapping{HOSTILE}"
        card["hot_lines"][0]["symbol"] = f"symbol{HOSTILE}"
        card["commands_by_kind"][f"kind{HOSTILE}"] = 1
        statistics["profile"]["name"] = f"profile{HOSTILE}"
        statistics["cards"].append({**card, "opened": False, "commands": 0})

    Path("s.json").write_bytes(changed(rename))
    caper("report", "s.json", "-o", "r.html")
    seen = browse(width=500)
    assert seen["title"].startswith(f"afu{HOSTILE}")
    for name in ["card1: afu", "failure", "mapping", "symbol", "kind", "profile"]:
        assert name + HOSTILE in seen["text"]
    assert "only of the work until then" in seen["text"]


def test_names_need_not_be_utf8_and_do_not_reach_the_terminal():
    name = os.fsdecode(b"caf\xe9\x1b[2J.afu")
    shutil.copy(EXERCISER, name)
    assert "\x1b" not in run("--afu", name, "--report", "r.html", "--", "true").text
    assert data_of()["cards"][0]["afu"] == "caf\ufffd\x1b[2J.afu"


def save_model(nodes, x, w) -> None:
    ports = [("x", TensorProto.FLOAT, x.shape)], [("y", TensorProto.FLOAT, None)]
    Path("m.onnx").write_bytes(model(nodes, *ports, w=w))
    np.save("x.npy", x)


def test_a_model_has_a_roofline():
    nodes = [make_node("MatMul", "xw", "p", HOSTILE), make_node("Sin", "p", "y", "wave-?")]
    save_model(nodes, noise(32, 48), noise(48, 16))
    Path("m.onnx").write_bytes(Path("m.onnx").read_bytes().replace(b"wave-?", b"wave-\xff"))
    usual = "infer", "m.onnx", "--input", "x=x.npy"
    tables = [caper(*usual, *more).stdout for more in ([], ["--report=r.html", "--stats=s.json"])]
    measured = "End to end", "Wall-clock"
    plain, with_files = ([x for x in t.splitlines() if not x.startswith(measured)] for t in tables)
    assert plain == with_files
    assert sorted(os.listdir()) == ["m.onnx", "r.html", "s.json", "x.npy"]

    described = json.loads(Path("s.json").read_text())["model"]
    dense, wave = described["layers"]
    assert (described["host_layers"], described["host_seconds"]) == (1, wave["host_seconds"])
    # 16 by 16 cells, and four passes for float32.
    assert described["peak_multiply_adds_per_cycle"] == 64
    assert (dense["name"], dense["multiply_adds"]) == (HOSTILE, 32 * 48 * 16)
    assert (wave["name"], wave["place"], wave["cycles"]) == ("wave-\ufffd", "host", 0)
    seen = browse()
    ((point,), roof, _) = seen["charts"]["The layers on a roofline"]
    assert point["x"] == 32 * 48 * 16 / dense["bytes"]
    assert point["y"] == 32 * 48 * 16 / dense["cycles"] < roof[-1]["y"] == 64
    assert HOSTILE in seen["text"]
    assert "without 1 layer on the host" in seen["text"]


def test_a_model_that_keeps_the_array_busy_is_limited_by_it():
    save_model([make_node("MatMul", "xw", "y")], noise(256, 256), noise(256, 256))

    def verdict_and_cycles(*flags):
        caper("infer", "m.onnx", "--input", "x=x.npy", "--report", "r.html", *flags)
        card = data_of()["cards"][0]
        return card["verdict"]["limit"], card["cycles"]

    limit, cycles = verdict_and_cycles()
    assert limit == "compute"
    assert verdict_and_cycles("--precision", "bfloat16")[1] < cycles / 1.3
    assert verdict_and_cycles("--set", "psl.credits=200")[1] > cycles / 1.1


def test_a_served_card_and_its_client_each_have_a_report():
    command = [CAPER, "serve", "--afu", "walk-directed", "--socket", "s", "--report", "card.html"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            server.stdout.readline()
            caper(
                "run",
                "--server",
                "s",
                "--report",
                "r.html",
                "--",
                BUILD / "examples" / "neighbours",
            )
        finally:
            server.terminate()
    assert data_of("card.html")["cards"][0]["verdict"]["limit"] == "latency"
    seen = browse()
    assert "No verdict: this is one context's share of a card" in seen["text"]
    assert "have no timeline or addresses" in seen["text"]
    assert list(seen["charts"]) == [HISTOGRAM]


def test_a_walk_of_another_process_has_a_report():
    program = [BUILD / "tests/tools/attach_target"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        walk = "--walk", "*head", "--next-offset", "0", "--value-offset", "8", "--value-size", "4"
        caper("attach", str(target.pid), *walk, "--report", "r.html")
    card = data_of()["cards"][0]
    assert card["verdict"]["limit"] == "latency"
    assert any(line["symbol"].startswith("nodes+") for line in card["hot_lines"])


def test_a_program_that_fails_still_gets_its_report():
    caper("run", "--afu", "walk", "--report", "r.html", "--", "false", status=1)
    seen = browse()
    assert "The program failed, with status 1." in seen["text"]
    assert "never opened this card" in seen["text"]


def test_the_page_forbids_the_network_and_credits_its_library():
    caper("report", FIXTURE, "-o", "r.html")
    page = Path("r.html").read_text()
    assert page.index("default-src 'none'") < page.index("<script")
    assert "Chart.js Contributors" in page and "Permission is hereby granted" in page


def test_the_first_release_s_file_opens_however_it_was_saved():
    text = FIXTURE.read_text()
    verdict = caper("report", FIXTURE).stdout
    assert "Limited by snoops" in verdict

    def drop_and_add(statistics):
        statistics["a later field"] = [1]
        del statistics["profile"]["values"]["cache.ways"]
        for field in ["timeline", "mappings", "hot_lines", "contended_lines"]:
            del statistics["cards"][0][field]

    windows = text.replace("\n", "\r\n")
    for saved in [codecs.BOM_UTF8 + windows.encode(), text.encode("utf-16"), changed(drop_and_add)]:
        Path("s.json").write_bytes(saved)
        assert caper("report", "s.json").stdout == verdict


def test_host_dependent_bursts_are_noted():
    Path("s.json").write_bytes(changed(lambda s: s["cards"][0].update(host_dependent_bursts=3)))
    assert "3 of 20 bursts depended on the host" in caper("report", "s.json").stdout
    assert "depended on the host" not in caper("report", FIXTURE).stdout


def with_card(**fields):
    return lambda statistics: statistics["cards"][0].update(fields)


BAD_FILES = {
    "it is not JSON: parse error at line 1": b"",
    "it is not JSON: parse error at line 2": b'{\n"cards": "\xff\x1b',
    "number overflow": b"[1e999]",
    "is not a text file": b"\x7fELF\0",
    "deeper than the limit of 32": b'["]]]",' * 100_000,
    "not what `caper run --stats` writes": b'{"traceEvents": []}',
    "its schema, 3, is newer": lambda s: s.update(schema=3),
    "its schema, 1, is older": lambda s: s.update(schema=1),
    "the limit of 64 cards": lambda s: s.update(cards=[{}] * 65),
    "/cards is of type string, not array": lambda s: s.update(cards=""),
    "it has no /cards/0/cache/hits": with_card(cache={"evictions": 0}),
    "/cards/0/cycles is not a number": with_card(cycles=-1),
    "/cards/0/commands is not a number": with_card(commands="many"),
    "psl.credits is not a number from 1": lambda s: s["profile"]["values"].update(
        {"psl.credits": 0}
    ),
    "differ in length": lambda s: s["cards"][0]["timeline"]["snoops"].pop(),
}


def refusal(*arguments) -> str:
    message = caper("report", *arguments, status=2).stderr
    assert message.startswith("caper: ") and message.count("\n") == 1
    return message


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_and_the_old_page_kept(cause):
    contents = BAD_FILES[cause]
    Path("s.json").write_bytes(contents if isinstance(contents, bytes) else changed(contents))
    Path("r.html").write_text("old")
    message = refusal("s.json", "-o", "r.html")
    assert cause in message and "s.json" in message
    assert Path("r.html").read_text() == "old"


def test_bad_arguments_are_refused():
    shutil.copy(FIXTURE, "s.json")
    os.symlink("s.json", "soft")
    os.link("s.json", "hard")
    for same in ["s.json", "./s.json", "soft", "hard"]:
        assert "would replace an input" in refusal("s.json", "-o", same)
    shutil.copy("/bin/true", "program")
    assert "would replace a program" in refusal("s.json", "-o", "program")
    assert Path("s.json").read_bytes() == FIXTURE.read_bytes()
    assert "name one statistics file" in refusal()
    assert "name one statistics file" in refusal("s.json", "s.json")
    assert "can't read missing" in refusal("missing")
    assert "can't write no/r.html" in refusal("s.json", "-o", "no/r.html")
    os.truncate("s.json", 65 << 20)
    assert "the limit of 64 MiB" in refusal("s.json")
