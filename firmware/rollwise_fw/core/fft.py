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
def enclose(sample: ptr16, low: int) -> int:
    """Find 2^bits counts around the mean that hold every sample. Return bits << 16 | their middle + 32768.

    `low` is scratch. A constant window takes no bits.
    """
    sample = ptr16(sample)
    mean = 0
    for i in range(452, 548, 3):
        mean += sample[i] ^ _SIGN
    mean >>= 5
    low = mean ^ _SIGN
    bits = 0
    outside = 0xFFFF
    left = 50
    while left:
        # Modulo 2^16, which is sound because the range never crosses the ends of int16.
        seen = sample[0] - low
        seen = sample[1] - low | seen
        seen = sample[2] - low | seen
        seen = sample[3] - low | seen
        seen = sample[4] - low | seen
        seen = sample[5] - low | seen
        seen = sample[6] - low | seen
        seen = sample[7] - low | seen
        seen = sample[8] - low | seen
        seen = sample[9] - low | seen
        seen = sample[10] - low | seen
        seen = sample[11] - low | seen
        seen = sample[12] - low | seen
        seen = sample[13] - low | seen
        seen = sample[14] - low | seen
        seen = sample[15] - low | seen
        seen = sample[16] - low | seen
        seen = sample[17] - low | seen
        seen = sample[18] - low | seen
        seen = sample[19] - low | seen
        if seen & outside:
            bits += 1
            outside = outside << 1 & 0xFFFF
            low = mean - (1 << bits >> 1)
            if low < 0:
                low = 0
            elif low > outside:
                low = outside
            low ^= _SIGN
        else:
            sample = ptr16(uint(sample) + 40)
            left -= 1
    return bits << 16 | (low ^ _SIGN) + (1 << bits >> 1)


@micropython.viper
def fold(tap: ptr16, sample: ptr16, cells: object, offset: int, down: int) -> object:
    """Take `offset` off, apply the window, shift down, and transform sets of eight.

    A weighted sample is then within 2^22. A set's weights sum to 4, so magnitudes leave within 2^24.
    """
    tap = ptr16(tap)
    sample = ptr16(sample)
    block = ptr32(cells)
    for _set in range(125):
        near = ((sample[tap[0]] ^ _SIGN) - offset) * tap[1] >> down
        far = ((sample[tap[8]] ^ _SIGN) - offset) * tap[9] >> down
        sum0 = near + far
        step0 = near - far
        near = ((sample[tap[2]] ^ _SIGN) - offset) * tap[3] >> down
        far = ((sample[tap[10]] ^ _SIGN) - offset) * tap[11] >> down
        sum1 = near + far
        step1 = near - far
        near = ((sample[tap[4]] ^ _SIGN) - offset) * tap[5] >> down
        far = ((sample[tap[12]] ^ _SIGN) - offset) * tap[13] >> down
        sum2 = near + far
        step2 = far - near
        near = ((sample[tap[6]] ^ _SIGN) - offset) * tap[7] >> down
        far = ((sample[tap[14]] ^ _SIGN) - offset) * tap[15] >> down
        sum3 = near + far
        step3 = far - near
        tap = ptr16(uint(tap) + 32)

        # The root of a half is 181 / 256 * (1 + 7 / 65536). The small numbers undo the floors' mean loss.
        near = step1 + step3
        near = ((near * 7 >> 16) + near) * 181 + 219 >> 8
        far = step3 - step1
        far = (((far * 7 >> 16) + far) * 181 + 219 >> 8) + _BIAS
        even = sum0 + sum2 + _BIAS
        block[0] = even + sum1 + sum3 + 4
        block[1] = even - sum1 - sum3
        block[250] = step0 + near + _BIAS
        block[251] = far + step2
        upper = ptr32(uint(block) + 2000)
        upper[0] = sum0 - sum2 + _BIAS
        upper[1] = sum3 - sum1 + _BIAS
        upper[250] = step0 - near + _BIAS
        upper[251] = far - step2
        block = ptr32(uint(block) + 8)


@micropython.viper
def separate(cell: ptr32, pairs: object, first_bin: int) -> object:
    """Part the two real transforms of block 0, and take the weighted mean out of bin 1.

    A part can change its sign here: only magnitudes are kept. They stay within 2^27.
    """
    cell = ptr32(cell)
    pair = ptr8(pairs)
    for i in range(0, 124, 2):
        early = pair[i]
        late = pair[i + 1]
        re = cell[early]
        im = cell[early + 1]
        mirror_re = cell[late]
        mirror_im = cell[late + 1]
        cell[early] = re + mirror_re >> 1
        cell[early + 1] = (im - mirror_im >> 1) + _BIAS
        cell[late] = im + mirror_im >> 1
        cell[late + 1] = (re - mirror_re >> 1) + _BIAS
    # Under a periodic Hann window a constant reaches bins 0 and 1 alone, as 2 to -1.
    cell[first_bin] = (cell[0] - _BIAS >> 1) + cell[first_bin]
    cell[0] = cell[1]
    cell[1] = _BIAS


class Fft:
    """After `run`, bin k's parts are `cells[places[k]]` and the next, less the bias, in 2^`exponent` counts."""

    def __init__(self) -> None:
        cosines = tables.quarter_cosines_q28()
        self.cells = array("I", range(WINDOW))
        self._taps = tables.taps(cosines)
        self._twiddles = tables.twiddles(cosines)
        self._pairs = tables.mirrored_pairs()
        self.places = tables.places()
        self.exponent = 0
        self.energy_shift = 0  # shifted down by this, the squares of all parts sum to under 2^30
        self.constant = False

    def run(self, samples: array) -> None:
        if len(samples) != WINDOW:
            raise ValueError("a window is 1000 samples")
        cells = self.cells
        found = enclose(samples, 0)
        bits = found >> 16
        down = max(bits - 7, 0)
        # Any offset will do, as `separate` mends bins 0 and 1. One near the mean leaves more bits to the rest.
        fold(self._taps, samples, cells, found & 0xFFFF, down)
        butterflies.first_pass(cells, 0, self._twiddles)
        butterflies.second_pass(cells, 0, self._twiddles)
        butterflies.last_pass(cells, 0)
        separate(cells, self._pairs, self.places[1])
        self.exponent = down - 12  # the window gains 16 bits, and two passes give back two each
        self.energy_shift = bits - down + 5
        self.constant = bits == 0
