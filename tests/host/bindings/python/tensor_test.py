"""Accelerators and jobs: arrays in place, options, and refusals."""

import array
import gc
import os
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import caper
from arrays import OnlyDlpack, as_bfloat16, assert_close, noise
from caper.tensor import Accelerator, Job

X = noise(4, 6)
FIRST = np.zeros((1, 1), np.int64)


@pytest.fixture(scope="module")
def card():
    return Accelerator()


@pytest.mark.parametrize("wrap", [lambda a: a, memoryview, OnlyDlpack])
def test_views_are_read_and_written_in_place(card, wrap):
    whole = np.zeros((6, 8), np.float32)
    out = wrap(whole[::-1, 1::2])
    assert card.relu(wrap(X.T), out=out) is out
    assert (whole[::-1, 1::2] == X.T.clip(0)).all()
    assert not whole[:, ::2].any()


def test_other_kinds_of_array(card):
    assert card.relu(array.array("f", [-1, 2])).tolist() == [0, 2]
    assert card.relu(np.broadcast_to(np.float16(3), (2,))).tolist() == [3, 3]
    assert card.relu(np.frombuffer(b"." + X.tobytes(), np.float32, offset=1)).max() == X.max()
    assert card.relu(np.empty((0, 3), np.float32)).shape == (0, 3)


def test_bfloat16_comes_through_dlpack(card):
    bits = np.array([0x3FC0, 0xC000], np.uint16)
    assert card.transform(as_bfloat16(bits)).tolist() == [1.5, -2]
    card.multiply(as_bfloat16(bits), 2, out=as_bfloat16(bits))
    assert bits.tolist() == [0x4040, 0xC080]


def test_a_job_runs_again_on_what_its_arrays_hold(card):
    x, weights, job = X.copy(), noise(6, 5), Job()
    y = job.matmul(x, weights)
    job.relu(y, out=y)
    for _ in range(2):
        x *= -2
        before = card.statistics()
        report = card.run(job)
        assert_close(y, (x @ weights).clip(0))
        assert report == card.last_report
        assert 0 < report.array_busy_cycles < report.cycles <= (card.statistics() - before).cycles


@pytest.mark.parametrize("wrap", [lambda a: a, OnlyDlpack])
def test_a_job_keeps_its_arrays_for_as_long_as_it_lives(card, wrap):
    x, job = X.copy(), Job()
    alive, y = weakref.ref(x), job.embedding(wrap(x), FIRST)
    del x
    gc.collect()
    card.run(job)
    assert alive() is not None and (y == X[:1]).all()
    del job
    assert alive() is None


def test_precision_is_the_jobs_or_else_the_accelerators(card):
    near_one, job = np.float32([[1 + 2**-10]]), Job("bfloat16")
    rounded = job.matmul(near_one, near_one)
    card.run(job)
    assert rounded == 1 and card.matmul(near_one, near_one) > 1
    assert Accelerator(precision="bfloat16").matmul(near_one, near_one) == 1


def test_the_rtl_gives_the_same_bits():
    a, b = noise(5, 40), noise(40, 20)
    rtl, twin = Accelerator(afu="tensor-rtl"), Accelerator(capabilities="tensor-rtl")
    assert rtl.precision == twin.precision == "bfloat16"
    assert rtl.matmul(a, b).tobytes() == twin.matmul(a, b).tobytes()


def test_options_change_the_modelled_time():
    def report(**options):
        card = Accelerator(**options)
        card.matmul(noise(64, 64), noise(64, 64))
        return card.last_report

    usual = report()
    assert usual.seconds == pytest.approx(usual.cycles / 250e6)
    assert report(profile="on-chip").seconds < usual.seconds
    assert report(design=caper.Design(array_size=4)).cycles > usual.cycles
    slower = report(settings=["psl.clock_mhz=100"], speed="timed")
    assert slower.seconds == pytest.approx(slower.cycles / 100e6)


def test_an_afu_by_its_path_gives_the_same(card):
    module = next(Path(os.environ["CAPER_BUILD"]).glob("lib*/caper/afu/tensor.afu"))
    assert (Accelerator(afu=module).exp(X) == card.exp(X)).all()


def test_threads_take_turns(card):
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: card.add(X, n), range(64)))
    assert all((each == X + np.float32(n)).all() for n, each in enumerate(sums))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"afu": "abacus"}, caper.OpenError, "no AFU 'abacus'"),
        ({"profile": "abacus"}, caper.OpenError, "abacus"),
        (
            {"speed": "slow"},
            caper.InputError,
            "speed is 'slow', which is not one of 'timed', 'fast'",
        ),
        ({"precision": "float64"}, caper.InputError, "precision is 'float64'"),
        ({"capabilities": "abacus"}, caper.InputError, "abacus"),
        ({"settings": "psl.credits=1"}, caper.InputError, "settings can't be"),
        ({"threads": -1}, caper.InputError, "threads can't be -1"),
        ({"threads": 0}, caper.InputError, "thread"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        Accelerator(**options)


PAGE = noise(1, 4, 6)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda c: c.relu([1.0]), "x: a list is not an array"),
        (lambda c: c.relu(X.astype(float)), "has no float64"),
        (lambda c: c.relu(X.astype(">f4")), "big-endian"),
        (lambda c: c.relu(X.astype(np.complex64)), "not real numbers"),
        (lambda c: c.relu(np.zeros(3, "f4,u1")["f0"]), "not whole elements"),
        (lambda c: c.relu(OnlyDlpack(X, {OnlyDlpack.DEVICE_TYPE: 2})), "not in the CPU's memory"),
        (lambda c: c.relu(X, out=np.frombuffer(bytes(96), np.float32).reshape(4, 6)), "read-only"),
        (lambda c: c.relu(X, out=np.empty(5, np.float32)), r"\[5\]"),
        (lambda c: c.relu(X[1:], out=X[:3]), "overlap"),
        (lambda c: c.add(X, X.T), "don't broadcast"),
        (lambda c: c.matmul(X, X), "as many columns"),
        (lambda c: c.matmul(X[0], X), "needs 2 dimensions"),
        (lambda c: c.softmax(X, axis=2), "axis"),
        (lambda c: c.reduce(X, "median"), "reduction is 'median'"),
        (lambda c: c.max_pool(X[None, None], 2, stride=0), "stride is 0"),
        (lambda c: c.max_pool(X[None, None], 2, padding="valid"), "padding is 'valid'"),
        (lambda c: c.embedding(X, FIRST + 4), "beyond the table's 4 rows"),
        (lambda c: c.embedding(X.T, FIRST), "contiguous rows"),
        (lambda c: c.embedding([X, X[0, :5]], FIRST), "array 1 must be"),
        (lambda c: c.embedding(X, FIRST, out=np.empty((1, 7), np.float32)), "rows of 7"),
        (lambda c: c.embedding([X, X.astype(np.float16)], FIRST), "another type"),
        (lambda c: c.embedding(X, FIRST, out=X[:1]), "overlaps the output"),
        (lambda c: c.embedding([], FIRST), "no arrays"),
        (lambda c: c.paged_attention(PAGE, [PAGE], [PAGE], 5), "the length is 5"),
        (lambda c: c.paged_attention(PAGE, [PAGE] * 2, [PAGE], 5), "the length is 5"),
        (lambda c: c.paged_attention(PAGE, [PAGE, PAGE[:, :2]], [PAGE] * 2, 5), "another shape"),
    ],
)
def test_bad_arguments(card, call, words):
    with pytest.raises(caper.InputError, match=words):
        call(card)
    assert card.add(1, 2) == 3


def test_an_error_has_its_place_in_the_job(card):
    job = Job()
    job.matmul(job.relu(X), X)
    with pytest.raises(caper.OperationError, match=r"operation 1 \(matmul\)") as raised:
        card.run(job)
    assert raised.value.index == 1
