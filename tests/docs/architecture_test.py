"""The #include lines keep to the table of folders on the architecture page."""

import re
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2].resolve()
INSTALLED = "installed headers"
FILES = [
    path.relative_to(ROOT)
    for top in ("psl_model", "afu", "hdl", "host", "tools", "examples", "tests", "docs")
    for path in (ROOT / top).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]
SOURCES = [f for f in FILES if f.suffix in (".c", ".h", ".cpp", ".hpp") and f.parts[0] != "tests"]


def read_table():
    """Each folder with what it may use. A row for afu/NAME stands for every AFU."""
    page = (ROOT / "docs/development/architecture.md").read_text()
    rows = re.findall(r"^\| `([\w/]+)` \|.*\| (.*) \|$", page, re.MULTILINE)
    afus = [folder.parent.name for folder in ROOT.glob("afu/*/isa")]
    table = {}
    for folder, uses in rows:
        for afu in afus if "NAME" in folder else [""]:
            names = re.findall(rf"(?<=`)[\w/]+(?=`)|{INSTALLED}", uses.replace("NAME", afu))
            table.setdefault(folder.replace("NAME", afu), set(names))
    return table


TABLE = read_table()


def row_of(file):
    rows = [str(folder) for folder in file.parents if str(folder) in TABLE]
    assert rows, f"{file} is in no folder of the table"
    return rows[0]


@cache
def allowed(row):
    """What a row lists, and what those rows may use in turn."""
    return TABLE[row].union(*(allowed(used) - {INSTALLED} for used in TABLE[row] - {INSTALLED}))


@cache
def installed_header(name):
    """The layouts that AFUs share with programs are installed from where they lie."""
    public = [file for file in SOURCES if str(file).endswith(f"/include/{name}")]
    layouts = [file for file in SOURCES if file.parent.name in ("abi", "isa")]
    shipped = [file for file in layouts if file.name == Path(name).name]
    return min(public or shipped, key=lambda file: len(file.parts))


def uses_of(file, text):
    """Each header of ours, by its row and whether it is included as an installed one."""
    text = re.sub(r'R"\((.*?)\)"', "", text, flags=re.DOTALL)
    for mark, name in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE):
        if re.match(r"caper/|libcxl\.h|misc/cxl\.h", name):
            yield name, row_of(installed_header(name)), True
        elif (beside := ROOT / file.parent / name).is_file() and mark == '"':
            yield name, row_of(beside.resolve().relative_to(ROOT)), False
        elif (ROOT / name).is_file():
            yield name, row_of(Path(name)), False


def forbidden(file, text):
    row = row_of(file)
    return [
        name
        for name, used, is_installed in uses_of(file, text)
        if used != row and used not in allowed(row)
        if not (is_installed and INSTALLED in TABLE[row])
    ]


def test_every_include_is_one_that_the_table_allows():
    found = {str(file): forbidden(file, (ROOT / file).read_text()) for file in SOURCES}
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("psl_model/memory/new.cpp", '#include "psl_model/protocol/capi/rules.hpp"'),
        ("psl_model/memory/new.cpp", '#include "../card/psl.hpp"'),
        ("host/base/new.hpp", "#include <caper/caper.hpp>"),
        ("host/base/new.hpp", '#include "caper/caper.hpp"'),
        ("host/bindings/python/new.cpp", "#  include <host/runtime/card.hpp>"),
        ("afu/walk/new.cpp", "#include <caper/afu/kv.h>"),
    ],
)
def test_a_use_that_is_not_listed_is_found(file, line):
    assert forbidden(Path(file), line)


def test_no_folders_use_each_other():
    graph = {row: uses - {INSTALLED} for row, uses in TABLE.items()}
    for file in SOURCES:
        graph[row_of(file)] |= {row for _, row, _ in uses_of(file, (ROOT / file).read_text())}
    order = TopologicalSorter({row: uses - {row} for row, uses in graph.items()}).static_order()
    assert set(order) == set(TABLE)


def test_no_folder_is_a_heap():
    [(folder, files)] = Counter(file.parent for file in FILES).most_common(1)
    assert files < 50, folder
