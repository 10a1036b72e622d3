"""An AFU's bad address and the interpreter's own crash, with and without faulthandler."""

import signal
import subprocess
import sys

import pytest

SCRIPT = """
import ctypes, faulthandler, resource, sys
import numpy as np
import caper

def at(moment):
    if moment in sys.argv:
        faulthandler.disable() if faulthandler.is_enabled() else faulthandler.enable()

def own_crash():
    ctypes.string_at(8)

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
at("before")
with caper.Card("walk").attach() as afu:
    at("after")
    job = np.zeros((), caper.job_dtype([("head", "u8"), ("offsets", "2u8"), ("size", "u8")]))
    job["head"], job["size"] = 4096, 8
    try:
        afu.submit(job).wait(timeout=60)
    except caper.JobError:
        print("refused", flush=True)
    own_crash()
"""


@pytest.mark.parametrize("toggles", [[], ["before"], ["after"], ["before", "after"]], ids=str)
def test_a_bad_address_raises_and_a_crash_is_pythons_own(toggles):
    command = [sys.executable, "-B", "-c", SCRIPT, *toggles]
    ran = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    assert (ran.stdout, ran.returncode) == ("refused\n", -signal.SIGSEGV), ran.stderr
    if len(toggles) == 1:
        assert ran.stderr.count("Fatal Python error: Segmentation fault") == 1
        assert "in own_crash" in ran.stderr
    else:
        assert "Fatal Python error" not in ran.stderr
