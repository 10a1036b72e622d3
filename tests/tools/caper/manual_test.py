"""The manual page and completion have every command and flag that --help has."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

BUILD = Path(os.environ["CAPER_BUILD"])


def caper(*arguments):
    return subprocess.check_output([BUILD / "bin/caper", *arguments], text=True)


def offers(*words):
    return [line.split("\t")[0] for line in caper("__complete", *words).splitlines()[1:]]


def flags_in_help(command):
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", caper(command, "--help"), re.MULTILINE)


COMMANDS = re.findall(r"^  caper (\w+)", caper("--help"), re.MULTILINE)
PAGE = re.sub(r"\\f.|\\&|\\(?=-)", "", (BUILD / "share/man/man1/caper.1").read_text())


def section(title):
    return re.search(rf"^\.S[HS] {title}\n(.*?)^\.S[HS]", PAGE, re.MULTILINE | re.DOTALL)[1]


def test_every_command_is_offered():
    assert "run" in COMMANDS
    assert offers("") == [*COMMANDS, "help"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_offered(command):
    assert offers(command, "--") == flags_in_help(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_described_in_the_page(command):
    own = section(f"caper {command}")
    described = re.findall(r"^\.TP\n(?:-\w, )?(--[\w-]+)", own + section("COMMON OPTIONS"), re.M)
    for flag in set(flags_in_help(command)) - {"--help"}:
        assert flag in described and flag in re.findall(r"--[\w-]+", own)


def test_the_names_offered_are_those_listed():
    def names(listing):
        return [line.split()[0] for line in listing.splitlines()]

    assert offers("run", "--afu", "") == names(caper("list"))
    assert offers("serve", "--profile", "") == names(caper("profile", "list"))


def test_every_key_of_a_profile_is_offered_and_described():
    tables = tomllib.loads(caper("profile", "show"))
    keys = [
        f"{name}.{key}" for name in tables if type(tables[name]) is dict for key in tables[name]
    ]
    assert offers("run", "--set", "") == [f"{key}=" for key in keys]
    assert re.findall(r"^\.TP\n(.*)", section("Keys for --set"), re.MULTILINE) == keys


@pytest.mark.parametrize("words", [["nonsense", ""], ["run", "--seed", ""], ["run", "--no=x"]])
def test_nothing_is_offered_where_nothing_is_known(words):
    assert caper("__complete", *words) == "none 0\n"
