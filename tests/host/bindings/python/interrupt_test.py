"""Ctrl-C, the GIL, fork and exit. The work here would take very long if nothing stopped it."""

import os
import signal
import subprocess
import sys
import threading
import time
from itertools import pairwise

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node

import caper
import trees
from arrays import model

SPEEDS = pytest.mark.parametrize("speed", ["fast", "timed"])


def interrupt(work, has_begun):
    """The signal comes from a Python thread, which can only send it if the GIL is free."""

    def send():
        while not has_begun():
            time.sleep(0.001)
        signal.raise_signal(signal.SIGINT)

    # A shell starts a background job with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sender = threading.Thread(target=send, daemon=True)
    with pytest.raises(KeyboardInterrupt):
        sender.start()
        work()
    sender.join()


@SPEEDS
def test_an_operation_stops_writing(speed):
    card, job = caper.tensor.Accelerator(speed=speed), caper.tensor.Job()
    begun, out = np.zeros(1, np.float32), np.zeros((64, 64), np.float32)
    wide = np.broadcast_to(np.float32(1), (64, 1 << 30))
    job.add(1, 1, out=begun)
    for _ in range(100):
        job.matmul(wide, wide.T, out=out)
    interrupt(lambda: card.run(job), begun.any)

    out.fill(-1)
    counted = card.statistics()
    assert card.add(1, 2) == 3
    assert (out == -1).all()
    assert card.statistics().bytes_read > counted.bytes_read > 0


@SPEEDS
def test_a_session_works_afterwards(speed):
    names = ["x", *(f"power{n}" for n in range(2000))]
    nodes = [make_node("MatMul", [a, "x"], [b]) for a, b in pairwise(names)]
    x, y = ((name, TensorProto.FLOAT, ["n", "n"]) for name in (names[0], names[-1]))
    session = caper.InferenceSession(model(nodes, [x], [y]), speed=speed)
    large, start = np.eye(4096, dtype=np.float32), time.process_time()
    interrupt(lambda: session.run(None, {"x": large}), lambda: time.process_time() > start + 0.5)
    assert session.run(None, {"x": [[-1]]})[0].tolist() == [[-1]]


@SPEEDS
def test_a_scorer_stops_writing(tmp_path, speed):
    (tmp_path / "model.onnx").write_bytes(trees.regressor(256))
    scorer = caper.forest.Scorer(tmp_path / "model.onnx", speed=speed)
    rows, out = np.broadcast_to(np.float32(1), (1 << 23, 2)), np.zeros((1 << 23, 1))
    interrupt(lambda: scorer.score(rows, out=out), out[:1].any)
    assert not out.all()

    out.fill(-1)
    assert scorer.predict([[1, 1]]) == sum(range(257))
    assert (out == -1).all()


def test_python_exits_while_a_daemon_thread_works():
    program = """
import threading, time, numpy as np, caper
card, job, begun = caper.tensor.Accelerator(), caper.tensor.Job(), np.zeros(1, np.float32)
job.add(1, 1, out=begun)
wide = np.broadcast_to(np.float32(1), (64, 1 << 30))
job.matmul(wide, wide.T)
threading.Thread(target=card.run, args=[job], daemon=True).start()
while not begun.any():
    time.sleep(0.001)

class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

time.lingering = SlowToGo()
"""
    ended = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_forked_child_opens_its_own_card():
    card = caper.tensor.Accelerator()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            with pytest.raises(caper.CardError, match="parent process"):
                card.add(1, 2)
            status = int(caper.tensor.Accelerator().add(3, 4))
        finally:
            os._exit(status)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert card.add(1, 2) == 3
