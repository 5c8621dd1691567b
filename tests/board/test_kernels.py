"""The sampling kernels against numpy. test_xtensa.py holds the board's machine code to the same."""

from array import array

import numpy as np
import pytest

from rollwise.sim.clock import Clock
from rollwise_fw.channel import RING_SAMPLES, Channel
from rollwise_fw.core import measurement as m
from rollwise_fw.drivers import icm42688


@pytest.mark.parametrize("place", [0, 1, 502, 999])
@pytest.mark.parametrize(
    ("value", "flags"),
    [(32766, 0), (32767, m.CLIPPED), (-32768, m.DEAD), (-32767, m.CLIPPED), (-32766, m.CLIPPED), (-32765, 0)],
)
def test_one_odd_sample_anywhere_in_a_window_that_wraps(place, value, flags):
    channel, first = Channel(None, 2, Clock()), RING_SAMPLES - 501
    expected = list(range(-500, 500))
    expected[place] = value
    for i, sample in enumerate(expected):
        channel.ring[(first + i) % RING_SAMPLES] = sample
    channel.count = first + m.WINDOW
    if value == -32768:
        expected[place] = expected[place - 1] if place else 0
    assert channel.cut(channel.count) == flags
    assert list(channel.window) == expected


@pytest.mark.parametrize("axis", range(3))
def test_a_burst_is_unpacked_and_surveyed(axis):
    packets = np.zeros(icm42688.BURST_SAMPLES, [("header", "u1"), ("xyz", ">i2", 3), ("temperature", "i1")])
    packets["header"] = 0x40 + np.arange(len(packets)) % 4
    packets["xyz"] = np.random.default_rng(axis).integers(-32767, 32768, (len(packets), 3))
    packets["xyz"][[3, -1]] = -32768
    ring, totals = array("h", [0] * 32), array("I", [0] * 6)
    assert icm42688.unpack(packets.tobytes(), axis, ring, 25, 31) == 2
    assert list(np.roll(ring, -25)[: len(packets)]) == list(packets["xyz"][:, axis])

    valid = np.delete(packets["xyz"], [3, -1], axis=0).astype(np.int64)
    icm42688.survey(packets.tobytes(), axis, totals)
    assert list(totals[:4]) == [len(valid), *(valid + 32768).sum(axis=0)]
    assert (totals[4] << 15) + totals[5] == (valid[:, axis] ** 2).sum()

    packets["header"][7] = 0x80
    assert icm42688.unpack(packets.tobytes(), axis, ring, 25, 31) == -1
