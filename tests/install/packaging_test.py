"""What pyproject.toml repeats stays true."""

import re
import subprocess
import tomllib
from pathlib import Path

import caper

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def listed_in_setup(*arrays):
    script = "source tools/setup.bash; echo " + " ".join(f"${{{name}[@]}}" for name in arrays)
    return set(subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).split())


def test_a_failed_build_names_every_system_package():
    advice = PROJECT["tool"]["scikit-build"]["messages"]["after-failure"]
    named = set(" ".join(re.findall("apt install (.*)", advice)).split())
    brought_by_pip = {"cmake", "ninja-build"}
    assert listed_in_setup("build_packages") - brought_by_pip <= named
    assert named <= listed_in_setup("build_packages", "test_packages")


def test_the_tests_venv_has_what_the_examples_need():
    wanted = PROJECT["project"]["optional-dependencies"]["models"]
    assert {each.partition(">")[0] for each in wanted} <= listed_in_setup("python_packages")


def test_the_version_is_the_projects():
    pattern = PROJECT["tool"]["scikit-build"]["metadata"]["version"]["regex"]
    assert re.search(pattern, (ROOT / "CMakeLists.txt").read_text())["value"] == caper.__version__
