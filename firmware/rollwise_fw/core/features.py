"""Kernels that read features off the FFT's cells. rollwise.roller.features does the same in floats.

A *level* is 1024 * log2 of a power, in the cells' own scale. `cell` and `places` are those of `Fft`.
"""

from rollwise_fw.core import measurement as m
from rollwise_fw.core.viper import const, micropython, ptr8, ptr16, ptr32, uint

_BIAS = const(0x8000000)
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
def track(cell: ptr32, power: ptr32, places: object) -> int:
    """The fundamental's position in 1/256 of a bin. `power` is scratch for TRACK_CELLS powers."""
    cell = ptr32(cell)
    power = ptr32(power)
    place = ptr16(places)
    # The top bit of v ^ 2v is one above that of a positive v, or of ~v for a negative one.
    spread = 0
    for k in range(SEARCH_FIRST - 2, TRACK_CELLS):
        re = cell[place[k]] - _BIAS
        im = cell[place[k] + 1] - _BIAS
        spread = (re + re ^ re) | (im + im ^ im) | spread
    down = 0
    while spread >> down >> 13:
        down += 1
    centre = _BIAS - (1 << down >> 1)
    for k in range(SEARCH_FIRST - 2, TRACK_CELLS):  # parts within 2^12, so a band is within 2^27.4
        re = cell[place[k]] - centre >> down
        im = cell[place[k] + 1] - centre >> down
        power[k] = re * re + im * im

    peak = SEARCH_FIRST
    for k in range(SEARCH_FIRST, _SEARCH_LAST + 1):
        if power[k] > power[peak]:
            peak = k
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
    cell: ptr32, place: ptr16, plan: object, position: int, logs: object, limit: int, measurement: object
) -> int:
    """Fill the plan's cells with log ratios to its first group, within `limit`. Return that group's level.

    Parts are kept within 2^12 as a sum grows, so a group may have up to twelve bands.
    """
    cell = ptr32(cell)
    place = ptr16(place)
    group = ptr8(plan)
    log = ptr16(logs)
    out = ptr16(measurement)
    reference = -1
    while group[0]:
        total = 0
        down = 0
        for band in range(group[0]):
            k = (group[band + 2] * position + 512 >> 10) - 2
            end = k + 5
            if k < 1:
                k = 1
            if end > 501:
                end = 501
            while k < end:
                at = place[k]
                re = cell[at] - _BIAS >> down
                im = cell[at + 1] - _BIAS >> down
                while (re + 4096 | im + 4096) >> 13:
                    re >>= 1
                    im >>= 1
                    total >>= 2
                    down += 1
                total = re * re + total
                total = im * im + total
                k += 1
        level = down << 11
        if total >> 21:
            total >>= 12
            level += 12 << 10
        while total >> 10:
            total >>= 1
            level += 1 << 10
        level += log[total]
        if reference < 0:
            reference = level
        else:
            ratio = level - reference + 4 >> 3
            if ratio > limit:
                ratio = limit
            elif ratio + limit < 0:
                ratio = 0 - limit
            out[group[1]] = ratio & 0xFFFF
        group = ptr8(uint(group) + (group[0] + 2))
    return reference


@micropython.viper
def total_level(cell: ptr32, v: int, logs: object) -> int:
    """The level of all bins together, with parts shifted down by `v`: Fft's `energy_shift`."""
    cell = ptr32(cell)
    down = v
    centre = _BIAS - (1 << down >> 1)
    total = 0
    for _group in range(125):
        v = cell[0] - centre >> down
        total = v * v + total
        v = cell[1] - centre >> down
        total = v * v + total
        v = cell[2] - centre >> down
        total = v * v + total
        v = cell[3] - centre >> down
        total = v * v + total
        v = cell[4] - centre >> down
        total = v * v + total
        v = cell[5] - centre >> down
        total = v * v + total
        v = cell[6] - centre >> down
        total = v * v + total
        v = cell[7] - centre >> down
        total = v * v + total
        cell = ptr32(uint(cell) + 32)
    level = down << 11
    while total >> 10:
        total >>= 1
        level += 1 << 10
    return level + ptr16(logs)[total]


@micropython.viper
def bin_levels(
    cell: ptr32,
    v: int,
    places: object,
    headrooms: object,
    logs: object,
    shift: int,
    floor: int,
    levels: object,
) -> int:
    """Write the levels of bins 1 to 500, plus `shift` and at least `floor`. Return the largest in size."""
    cell = ptr32(cell)
    place = ptr16(places)
    headroom = ptr8(headrooms)
    log = ptr16(logs)
    out = ptr16(levels)
    shift += 51 << 10  # the 16 bits of amplitude and 19 of power that are dropped below
    lowest = 0
    highest = 0
    k = 500
    while k:
        v = place[k]
        re = cell[v] - _BIAS
        im = cell[v + 1] - _BIAS
        v = im + im ^ im
        v = re + re ^ re | v
        if v >> 18:
            up = headroom[v >> 18]
        else:
            up = headroom[v >> 8] + 10
        # The larger part is now from 2^13 to 2^14, so the table's index is from 128 to 1024.
        v = im << up >> 16
        im = v * v
        v = re << up >> 16
        v = log[v * v + im >> 19] + shift
        v = up * -2048 + v
        if v > highest:
            highest = v
        elif v < lowest:
            if v < floor:
                v = floor
            lowest = v
        k -= 1
        out[k] = v & 0xFFFF
    if highest + lowest > 0:
        return highest
    return 0 - lowest


@micropython.viper
def scale_levels(level: ptr16, gain: int) -> object:
    """Multiply 500 int16 levels by a Q15 `gain`, in place. No product may pass 2^30."""
    level = ptr16(level)
    for _group in range(125):
        level[0] = ((level[0] ^ _SIGN) - _SIGN) * gain + 0x4000 >> 15 & 0xFFFF
        level[1] = ((level[1] ^ _SIGN) - _SIGN) * gain + 0x4000 >> 15 & 0xFFFF
        level[2] = ((level[2] ^ _SIGN) - _SIGN) * gain + 0x4000 >> 15 & 0xFFFF
        level[3] = ((level[3] ^ _SIGN) - _SIGN) * gain + 0x4000 >> 15 & 0xFFFF
        level = ptr16(uint(level) + 8)
