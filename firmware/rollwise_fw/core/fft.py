"""The Hann-windowed 1000-point real FFT in 32-bit integers, as prime factors 8 x 125.

`fold` makes real 8-point transforms. Their residues 1, 2 and 3 are complex, and the real residues 0 and 4
share a fourth complex block. Three passes transform the four blocks, and `separate` parts the shared one.
A cell holds its value plus a bias, since ptr32 loads unsigned on 64-bit ports. See docs/kernels.md.
"""

from array import array

from rollwise_fw.core import butterflies, tables
from rollwise_fw.core.measurement import WINDOW
from rollwise_fw.core.viper import const, micropython, ptr8, ptr16, ptr32, uint

_BIAS = const(0x8000000)
_SIGN = const(0x8000)


@micropython.viper
def enclose(pair: ptr32, seen: int, samples: object) -> int:
    """Find 2^bits counts around the mean that hold every sample. Return bits << 16 | their middle + 32768.

    `pair` is `samples` again, read two at a time. `seen` is scratch. A constant window takes no bits.
    """
    pair = ptr32(pair)
    sample = ptr16(samples)
    mean = 0
    for i in range(461, 541, 5):
        mean = (sample[i] ^ _SIGN) + mean
    mean >>= 4
    low = mean
    lows = (low ^ _SIGN) << 16 | low
    bits = 0
    outside = 0xFFFF
    left = 50
    while left:
        # The lower sample borrows only when it is itself outside. The upper is taken modulo 2^16, which
        # is sound because the range never crosses the ends of int16.
        seen = (pair[0] ^ _SIGN) - lows
        seen = (pair[1] ^ _SIGN) - lows | seen
        seen = (pair[2] ^ _SIGN) - lows | seen
        seen = (pair[3] ^ _SIGN) - lows | seen
        seen = (pair[4] ^ _SIGN) - lows | seen
        seen = (pair[5] ^ _SIGN) - lows | seen
        seen = (pair[6] ^ _SIGN) - lows | seen
        seen = (pair[7] ^ _SIGN) - lows | seen
        seen = (pair[8] ^ _SIGN) - lows | seen
        seen = (pair[9] ^ _SIGN) - lows | seen
        if (seen >> 16 | seen) & outside:
            bits += 1
            outside = outside << 1 & 0xFFFF
            low = mean - (1 << bits >> 1)
            if low < 0:
                low = 0
            elif low > outside:
                low = outside
            lows = (low ^ _SIGN) << 16 | low
        else:
            pair = ptr32(uint(pair) + 40)
            left -= 1
    return bits << 16 | low + (1 << bits >> 1)


@micropython.viper
def fold(tap: ptr16, v: int, samples: object, cells: object, down: int) -> object:
    """Take the offset `v` off, apply the window, shift down, and transform sets of eight.

    A weighted sample is then within 2^22. A set's weights sum to 4, so magnitudes leave within 2^24.
    """
    offset = v
    floors_loss = 4 - (4 >> down)
    tap = ptr16(tap)
    sample = ptr16(samples)
    lower = ptr32(cells)
    left = 125
    while left:
        v = tap[0]
        other = ((sample[v] ^ _SIGN) - offset) * tap[1] >> down
        v = tap[8]
        v = ((sample[v] ^ _SIGN) - offset) * tap[9] >> down
        sum0 = other + v
        step0 = other - v
        v = tap[2]
        other = ((sample[v] ^ _SIGN) - offset) * tap[3] >> down
        v = tap[10]
        v = ((sample[v] ^ _SIGN) - offset) * tap[11] >> down
        sum1 = other + v
        step1 = other - v
        v = tap[12]
        other = ((sample[v] ^ _SIGN) - offset) * tap[13] >> down
        v = tap[4]
        v = ((sample[v] ^ _SIGN) - offset) * tap[5] >> down
        sum2 = other + v
        step2 = other - v
        v = tap[14]
        other = ((sample[v] ^ _SIGN) - offset) * tap[15] >> down
        v = tap[6]
        v = ((sample[v] ^ _SIGN) - offset) * tap[7] >> down
        sum3 = other + v
        step3 = other - v
        tap = ptr16(uint(tap) + 32)

        # Blocks 0 and 1 are reached from `lower`, and 2 and 3 from `upper`.
        upper = ptr32(uint(lower) + 2000)
        v = sum2 - _BIAS
        upper[0] = sum0 - v
        other = sum0 + v + 2 * _BIAS
        v = sum1
        upper[1] = sum3 - v + _BIAS
        v = sum3 + v
        lower[0] = other + v + floors_loss
        lower[1] = other - v
        # The root of a half is 181 / 256 * (1 + 7 / 65536), and 219 is what its floors lose on average.
        v = step1 + step3
        v = ((v * 7 >> 16) + v) * 181 + 219 >> 8
        lower[250] = step0 + v + _BIAS
        upper[250] = step0 - v + _BIAS
        v = step3 - step1
        v = (((v * 7 >> 16) + v) * 181 + 219 >> 8) + _BIAS
        lower[251] = step2 + v
        upper[251] = v - step2
        lower = ptr32(uint(lower) + 8)
        left -= 1


@micropython.viper
def amplify(cell: ptr32, up: int) -> object:
    cell = ptr32(cell)
    for i in range(1000):
        cell[i] = (cell[i] - _BIAS << up) + _BIAS


@micropython.viper
def separate(cell: ptr32, v: int, pairs: object) -> object:
    """Part the two real transforms of block 0, and take the weighted mean out of bin 1, which is at `v`.

    A part can change its sign here: only magnitudes are kept. They stay within 2^27.
    """
    cell = ptr32(cell)
    # Under a periodic Hann window a constant reaches bins 0 and 1 alone, as 2 to -1.
    cell[v] = (cell[0] - _BIAS >> 1) + cell[v]
    cell[0] = cell[1]
    cell[1] = _BIAS
    pair = ptr8(pairs)
    while pair[0]:
        early = ptr32(uint(cell) + pair[0] * 4)
        late = ptr32(uint(cell) + pair[1] * 4)
        re = early[0]
        v = late[0]
        early[0] = re + v >> 1
        re = (re - v >> 1) + _BIAS
        v = late[1]
        late[0] = early[1] + v >> 1
        early[1] = (early[1] - v >> 1) + _BIAS
        late[1] = re
        pair = ptr8(uint(pair) + 2)


class Fft:
    """After `run`, bin k's parts are `cells[places[k]]` and the next, less 2^27, in 2^`exponent` counts."""

    def __init__(self) -> None:
        cosines = tables.quarter_cosines_q28()
        self.cells = array("I", range(WINDOW))
        self._taps = tables.taps(cosines)
        self._twiddles = tables.twiddles(cosines)
        self._pairs = tables.mirrored_pairs()
        self.places = tables.places()
        self.exponent = 0
        self.constant = False

    def run(self, samples: array) -> None:
        if len(samples) != WINDOW:
            raise ValueError("a window is 1000 samples")
        cells = self.cells
        found = enclose(samples, 0, samples)
        bits = found >> 16
        down = bits - 7
        # Any offset will do, as `separate` mends bins 0 and 1. One near the mean saves bits.
        fold(self._taps, found & 0xFFFF, samples, cells, max(down, 0))
        if down < 0:  # a few counts would drown in the passes' rounding
            amplify(cells, -down)
        butterflies.first_pass(cells, 0, self._twiddles)
        butterflies.second_pass(cells, 0, self._twiddles)
        butterflies.last_pass(cells, 0)
        separate(cells, self.places[1], self._pairs)
        self.exponent = down - 12  # the window gains 16 bits, and two passes give back two each
        self.constant = bits == 0
