"""What the tests of real models share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import sources


def require(model, *names):
    """The model's folder, with those files."""
    paths = [sources.fetch(model, name) for name in names]
    return paths[0].parents[names[0].count("/")]


def largest_difference(actual, expected):
    assert actual.shape == expected.shape
    difference = np.abs(actual - expected).max()
    print(f"largest difference: {difference:.1e}")
    return difference


def picture():
    """Blurred noise, which has edges and colours at the scale of a photograph's."""
    coarse = np.random.default_rng(0).integers(0, 256, (15, 20, 3), np.uint8)
    return Image.fromarray(coarse).resize((401, 300))


def run_example(name, *arguments, status=0):
    script = Path(sources.__file__).with_name(f"{name}.py")
    ended = subprocess.run(
        [sys.executable, "-B", script, *arguments], capture_output=True, text=True
    )
    assert ended.returncode == status and "Traceback" not in ended.stderr, ended.stderr
    return ended.stderr if status else ended.stdout
