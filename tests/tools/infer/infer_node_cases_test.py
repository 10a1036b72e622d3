"""ONNX's own single-operator cases, where a copy lies beside the checkout."""

import os
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).resolve().parents[4] / "shared" / "onnx-node"


@pytest.mark.skipif(not CASES.is_dir(), reason="there is no ../shared/onnx-node by the checkout")
@pytest.mark.parametrize("flags", [[], ["--speed", "timed"], ["--capabilities", "telum-1"]])
def test_all_pass_in_float32(flags):
    count = len(list(CASES.rglob("model.onnx")))
    caper = Path(os.environ["CAPER_BUILD"], "bin", "caper")
    command = [caper, "infer", "--check", CASES, "--precision", "float32", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=280)
    assert (done.stdout, done.returncode) == (f"{count} of {count} cases passed\n", 0), done.stderr
