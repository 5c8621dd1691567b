"""Small made-up inputs that the monitor's tests share."""

from functools import reduce

import numpy as np

from rollwise.roller.card import ModelCard
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v

T0 = 1_800_000_000.0
CARD = ModelCard(
    "0123456789ab", "default", True, "Marshall", 2400.0, [95, 96, 97], 96, 97, 5, "lanes", 0.9, 0.2
)
BAND_OF_LEVEL = (0, v.UNDER_TARGET, v.UNDER_TARGET, v.ON_TARGET, v.OVER_TARGET)


def cells(level=1, reason=v.LEVEL_GIVEN):
    """A measurement at 50 Hz with a CMV of 37.5, and its verdict."""
    measurement = np.full(m.SIZE, -6 * m.LOG_ONE, np.int16)
    measurement[[m.FLAGS, m.FREQUENCY_CHZ, m.AMPLITUDE]] = 0, 5000, 13 * m.LOG_ONE
    measurement[m.drum_cell(2)] = -3 * m.LOG_ONE
    verdict = np.zeros(v.SIZE, np.int16)
    verdict[v.REASON] = reason
    if reason == v.LEVEL_GIVEN:
        verdict[[v.LEVEL, v.BAND, v.SMOOTHED]] = level, BAND_OF_LEVEL[level], 1
        verdict[[v.PERCENT_X100, v.LOW_X100, v.HIGH_X100]] = np.array([9350, 9320, 9380]) + 100 * level
    return measurement, verdict


def sentence(body):
    return f"${body}*{reduce(lambda total, byte: total ^ byte, body.encode(), 0):02X}"


def gga(day_s, east_m=0.0, north_m=0.0, quality=4):
    """Metres from 45 N 7 E."""
    clock = f"{day_s // 3600:02.0f}{day_s // 60 % 60:02.0f}{day_s % 60:05.2f}"
    place = f"45{10 + north_m / 1852.25:011.8f},N,007{10 + east_m / 1310.3:011.8f},E"
    return sentence(f"GNGGA,{clock},{place},{quality},14,0.8,250.0,M,47.0,M,1.0,0001")
