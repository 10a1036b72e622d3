"""Run these with `caper run -- python3 -m pytest`."""

import numpy as np
import pytest

import caper

# Each test runs once without chaos, and once with each of three seeds.
pytestmark = pytest.mark.caper("kernel.sv", "control.sv", "kernel.toml", chaos=3)


@pytest.mark.parametrize("count", [0, 1, 1500])
def test_scales_a_vector_and_no_more(card: caper.Card, afu: caper.Context, count: int) -> None:
    source = card.array(np.arange(count + 10), np.uint32)
    target = card.allocate(count + 10, np.uint32)
    # The two slices meet their 4 KiB boundaries at different words.
    afu.call(source[5:], target[3:], count, 7, cycles=1_000_000)
    assert (target[3 : 3 + count] == 7 * source[5 : 5 + count]).all()
    assert not target[:3].any() and not target[3 + count :].any()


def test_interrupts_when_done(card: caper.Card, afu: caper.Context) -> None:
    words = card.array([1, 2, 3], np.uint32)
    afu.write64("source", words)
    afu.write64("target", words)
    afu.write32("count", len(words))
    afu.write32("factor", 10)
    for register in 0x04, 0x08, 0x00:  # The two enables, and start.
        afu.write32(register, 1)
    afu.wait_interrupt(cycles=1_000_000)
    assert words.tolist() == [10, 20, 30]
