"""The kernels' tables, built with integers: the ESP32's 32-bit floats would give other bits than a PC's."""

import gc
from array import array

from rollwise_fw.core.measurement import WINDOW

BLOCK = WINDOW // 8
_COS_STEP_Q40 = 1099489924358  # of a thousandth of a turn
_SIN_STEP_Q40 = 6908389849
_LOG2_E_Q28 = 387270501
# The window's top is 65529.5: of the heights near 2^16, one whose rounding errors have a flat spectrum.
_HANN_TOP_HALVES = 131059


def _zeros(count: int) -> array:
    """From a range, since bytes or a list would leave a hole in the heap as large as the array."""
    gc.collect()  # as would the garbage of the table before
    table = array("H", range(count))
    for i in range(count):
        table[i] = 0
    return table


def quarter_cosines_q28() -> array:
    cosines = array("i", bytearray(4 * (WINDOW // 4 + 1)))
    cos, sin = 1 << 40, 0
    for i in range(len(cosines)):
        cosines[i] = (cos + 2048) >> 12
        cos, sin = (
            (cos * _COS_STEP_Q40 - sin * _SIN_STEP_Q40) >> 40,
            (sin * _COS_STEP_Q40 + cos * _SIN_STEP_Q40) >> 40,
        )
    return cosines


def _cos_q28(cosines: array, thousandths: int) -> int:
    angle = abs((thousandths + 500) % 1000 - 500)
    return cosines[angle] if angle <= 250 else -cosines[500 - angle]


def taps(cosines: array) -> array:
    """(sample, Q16 Hann weight) in the order of the prime-factor map n = 125 n1 + 8 n2, n1 running first."""
    table = _zeros(2 * WINDOW)
    for i in range(WINDOW):
        sample = (BLOCK * (i & 7) + (i & ~7)) % WINDOW
        table[2 * i] = sample
        table[2 * i + 1] = ((1 << 28) - _cos_q28(cosines, sample)) * _HANN_TOP_HALVES + (1 << 29) >> 30
    return table


def twiddles(cosines: array) -> array:
    """For 25 columns and outputs 1 and 2: cos, sin, s72 cos and -s72 sin, where s72 is sin 72 degrees.

    Each is Q17, as 8192 * coarse + fine, and both are stored + 4096.
    """
    table = array("H")
    for column in range(25):
        for angle in (8 * column, 16 * column):
            cos, sin = _cos_q28(cosines, angle), _cos_q28(cosines, angle - 250)
            for factor in (cos, sin, cos * cosines[50] >> 28, -sin * cosines[50] >> 28):
                coarse, fine = divmod((factor + 1024 >> 11) + 4096, 8192)
                table.append(coarse + 4096)
                table.append(fine)
    return table


def _place(k2: int) -> int:
    """Where a 125-point transform leaves output `k2`: at its base-5 digits, of -2 to 2, reversed."""
    return 2 * (k2 % 5 * 25 + (k2 + 2) // 5 % 5 * 5 + (k2 + 12) // 25 % 5)


def places() -> array:
    """For bins 0 to 500, the cell of the real part. Bin 0 is dropped, and bin 500 gets its cells."""
    table = _zeros(WINDOW // 2 + 1)
    for k in range(1, WINDOW // 2):
        # Residues 5 to 7 are read from their mirror images, which differ only in the sign of one part.
        mirrored = WINDOW - k if k & 7 > 4 else k
        residue, k2 = mirrored & 7, mirrored % BLOCK
        if residue & 3:
            table[k] = 2 * BLOCK * residue + _place(k2)
        else:
            # `separate` leaves residue 0 in the earlier place of each mirrored pair, and 4 in the later.
            pair = _place(k2), _place(BLOCK - k2)
            table[k] = max(pair) if residue else min(pair)
    return table


def bins(places: array) -> array:
    """The bin of each pair of cells, and then a zero."""
    table = _zeros(len(places))
    for k in range(1, len(places)):
        table[places[k] // 2] = k
    return table


def mirrored_pairs() -> bytes:
    """The places of outputs k2 and 125 - k2, the earlier first, and then a zero."""
    return bytes(place for k2 in range(1, 63) for place in sorted((_place(k2), _place(BLOCK - k2)))) + b"\0"


def logs() -> array:
    """1024 * log2(i + 0.5) for i under 2048, by summing ln((i + 0.5) / (i - 0.5)) as a series."""
    table = _zeros(2048)
    total_q24 = -1 << 24
    for i in range(1, 2048):
        for odd in range(1, 12 if i < 8 else 4, 2):
            total_q24 += (_LOG2_E_Q28 >> 3) // (odd * (2 * i) ** odd)
        table[i] = (total_q24 + (1 << 13)) >> 14
    return table
