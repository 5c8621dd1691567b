"""Kernels that read features off the FFT's cells. rollwise.roller.features does the same in floats.

A *level* is 1024 * log2 of a power, in the cells' own scale. `cell` and `places` are those of `Fft`.
"""

from rollwise_fw.core import measurement as m
from rollwise_fw.core.viper import const, micropython, ptr8, ptr16, ptr32, uint

_BIAS = const(0x8000000)
_ROUNDED = const(_BIAS - 2048)  # the bias to take off before a shift of 12
_SIGN = const(0x8000)
SEARCH_FIRST = const(10)
_SEARCH_LAST = const(45)
_USUAL_FIRST = const(18)
_USUAL_LAST = const(36)
TRACK_CELLS = const(_SEARCH_LAST + 3)


def _plan(groups: "list[tuple[int, list[int]]]") -> bytes:
    """For `ratios`: each group as its count of bands, its measurement cell, and its quarter orders."""
    return b"".join([bytes([len(orders), cell] + orders) for cell, orders in [(0, [4])] + groups]) + b"\0"


def _lines(first_cell: int, half_orders: "tuple[int, ...]") -> "list[tuple[int, list[int]]]":
    return [(first_cell + i, [2 * half]) for i, half in enumerate(half_orders)]


DRUM_PLAN = _plan(
    _lines(m.DRUM, m.DRUM_HALF_ORDERS)
    + [(m.FLOOR + i, list(range(4 * low + 1, 4 * high, 2))) for i, (low, high) in enumerate(m.FLOOR_ORDERS)]
)
CAB_PLAN = _plan(_lines(m.CAB, m.CAB_HALF_ORDERS))


@micropython.viper
def track(cell: ptr32, v: int, places: object, powers: object) -> int:
    """The fundamental's position in 1/256 of a bin. `v` and TRACK_CELLS `powers` are scratch."""
    cell = ptr32(cell)
    place = ptr16(places)
    power = ptr32(powers)
    # Shift less until some magnitude reaches 2^9. A band's power then stays under 2^26.4.
    down = 17
    seen = 0
    while seen < 1 << 18 and down > 2:
        down -= 3
        centre = _BIAS - (1 << down >> 1)
        for k in range(SEARCH_FIRST - 2, TRACK_CELLS):
            v = place[k]
            re = cell[v] - centre >> down
            v = cell[v + 1] - centre >> down
            square = v * v
            v = re
            v = v * v + square
            power[k] = v
            seen = seen | v

    peak = SEARCH_FIRST
    highest = 0
    for v in range(SEARCH_FIRST, _SEARCH_LAST + 1):
        if power[v] > highest:
            highest = power[v]
            peak = v
    if peak < _USUAL_FIRST or peak > _USUAL_LAST:
        octave = peak >> 1
        if peak < _USUAL_FIRST:
            octave = peak + peak
        best = octave - 2
        lead = 0
        for k in range(5):
            lead += 4 * power[octave - 2 + k] - power[peak - 2 + k]
            if power[octave - 2 + k] > power[best]:
                best = octave - 2 + k
        if lead > 0:
            peak = best

    # The centroid of the lobe, by long division to 1/512 of a bin, counted from its lowest bin.
    moment = 0
    divisor = 1
    for k in range(5):
        moment += k * power[peak - 2 + k]
        divisor += 4 * power[peak - 2 + k]
    quotient = 0
    for _bit in range(12):
        quotient += quotient
        if moment >= divisor:
            moment -= divisor
            quotient += 1
        moment += moment
    return (peak - 2 << 8) + (quotient + 1 >> 1)


@micropython.viper
def ratios(
    cell: ptr32, v: int, places: object, plan: object, logs: object, limit: int, measurement: object
) -> int:
    """Fill the plan's cells with log ratios to its first group, within `limit`. Return that group's level.

    `v` is the fundamental's position. Parts are kept within 2^12 as a sum grows, so a group may have up to
    twelve bands.
    """
    position = v
    cell = ptr32(cell)
    place = ptr16(places)
    group = ptr8(plan)
    log = ptr16(logs)
    out = ptr16(measurement)
    reference = -1
    while group[0]:
        total = 0
        down = 0
        for band in range(group[0]):
            k = (group[band + 2] * position + 512 >> 10) - 2
            left = 501 - k
            if left > 5:
                left = 5
            elif left < 0:
                left = 0
            while left:
                left -= 1
                v = place[k + left]
                re = cell[v] - _BIAS >> down
                v = cell[v + 1] - _BIAS >> down
                while (re + 4096 | v + 4096) >> 13:
                    re >>= 2
                    v >>= 2
                    total >>= 4
                    down += 2
                total = v * v + total
                v = re
                total = v * v + total
        v = total
        level = down << 11
        while v >> 15:
            v >>= 5
            level += 5 << 10
        while v >> 11:
            v >>= 1
            level += 1 << 10
        level = log[v] + level
        if reference < 0:
            reference = level
        else:
            v = level - reference + 4 >> 3
            if v > limit:
                v = limit
            elif limit + v < 0:
                v = 0 - limit
            out[group[1]] = v & 0xFFFF
        group = ptr8(uint(group) + (group[0] + 2))
    return reference


@micropython.viper
def total_power(cell: ptr32, v: int) -> int:
    """The power of all bins over 2^25, which by Parseval's theorem is under 2^30. `v` is scratch."""
    cell = ptr32(cell)
    total = 0
    left = 125
    while left:
        v = cell[0] - _ROUNDED >> 12
        total = v * v + total
        v = cell[1] - _ROUNDED >> 12
        total = v * v + total
        v = cell[2] - _ROUNDED >> 12
        total = v * v + total
        v = cell[3] - _ROUNDED >> 12
        total = v * v + total
        v = cell[4] - _ROUNDED >> 12
        total = v * v + total
        v = cell[5] - _ROUNDED >> 12
        total = v * v + total
        v = cell[6] - _ROUNDED >> 12
        total = v * v + total
        v = cell[7] - _ROUNDED >> 12
        total = v * v + total
        cell = ptr32(uint(cell) + 32)
        left -= 1
    return total >> 1


@micropython.viper
def bin_levels(
    cell: ptr32, v: int, bins: object, logs: object, floor: int, levels: object, largest: object
) -> int:
    """Write the levels of bins 1 to 500, plus `v`, at least `floor`, and stored + 32768.

    Put the largest one's size in `largest`, and return what `total_power` would, which is nearly free here.
    """
    shift = v + _SIGN + (9 << 10)  # the parts and the power below drop at least 1 and 7 bits
    floor += _SIGN
    cell = ptr32(cell)
    bin = ptr16(bins)
    log = ptr16(logs)
    out = ptr16(levels)
    total = 0
    lowest = highest = _SIGN
    while bin[0]:
        v = cell[0] - _ROUNDED >> 12
        square = v * v
        v = cell[1] - _ROUNDED >> 12
        v = v * v + square
        total = total + v
        # That power says how many more bits its parts can keep.
        if v < 100:
            level = shift
            v = cell[0] - _BIAS >> 1
            square = v * v
            v = cell[1] - _BIAS >> 1
            v = v * v + square
        elif v >> 17:
            level = shift + (22 << 10)
        else:
            v = cell[0] - _BIAS >> 6
            square = v * v
            v = cell[1] - _BIAS >> 6
            v = v * v + square
            level = shift + (10 << 10)
        # The table's index is 32 or more, which is within 0.07 dB, for a magnitude of 128 and up.
        if v >> 18:
            if v >> 24:
                v = log[v >> 19] + (12 << 10) + level
            else:
                v = log[v >> 13] + (6 << 10) + level
        else:
            v = log[v >> 7] + level
        if highest < v:
            highest = v
        elif lowest > v:
            if v < floor:
                v = floor
            lowest = v
        out[bin[0] - 1] = v
        cell = ptr32(uint(cell) + 8)
        bin = ptr16(uint(bin) + 2)
    v = highest - _SIGN
    if _SIGN - lowest > v:
        v = _SIGN - lowest
    ptr32(largest)[0] = v
    return total >> 1


@micropython.viper
def scale_levels(level: ptr16, gain: int) -> object:
    """Turn those 500 levels into int16, times a Q15 `gain`. No product may pass 2^30."""
    level = ptr16(level)
    left = 125
    while left:
        level[0] = (level[0] - _SIGN) * gain + 0x4000 >> 15 & 0xFFFF
        level[1] = (level[1] - _SIGN) * gain + 0x4000 >> 15 & 0xFFFF
        level[2] = (level[2] - _SIGN) * gain + 0x4000 >> 15 & 0xFFFF
        level[3] = (level[3] - _SIGN) * gain + 0x4000 >> 15 & 0xFFFF
        level = ptr16(uint(level) + 8)
        left -= 1
