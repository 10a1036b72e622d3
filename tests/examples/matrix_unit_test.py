"""The AXI matrix unit inside a small network, run as its guide says."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node

from arrays import model, noise

SCRIPT = Path(__file__).parents[2] / "examples/matrix_unit/network.py"

pytestmark = pytest.mark.usefixtures("in_own_folder")


def test_it_takes_the_dense_layers_that_fit_and_is_held_to_the_tolerance():
    nodes = [
        make_node("MatMul", ["x", "u"], ["a"], "narrow"),
        make_node("Gemm", ["a", "v"], ["b"], "wide", transB=1),
        make_node("MatMul", ["b", "w"], ["y"], "deep"),
    ]
    ports = [("x", TensorProto.FLOAT, [19, 130])], [("y", TensorProto.FLOAT, None)]
    weights = {"u": noise(130, 7), "v": noise(4100, 7), "w": noise(4100, 3)}
    Path("model.onnx").write_bytes(model(nodes, *ports, **weights))
    np.savez("inputs.npz", x=noise(19, 130))
    command = [sys.executable, "-B", SCRIPT, "model.onnx", "inputs.npz", "--rtol"]
    lines = subprocess.check_output([*command, "0.02"], text=True).splitlines()
    assert [line.split()[4] for line in lines[1:4]] == ["1", "1", "0"]
    assert "declined" in lines[3] and float(lines[-1].split()[-1]) > 0.999
    strict = subprocess.run([*command, "1e-4"], capture_output=True, text=True)
    assert strict.returncode == 1 and "MismatchError: narrow (Dense)" in strict.stderr
