"""Integer inference: int16 inputs in, int32 scores out, the same bits on every processor.

A layer reads *cells*: the outputs of the layer before it, then its own *taps* on the inputs. A cell holds
0..32768 and stands for that minus 16384. A weight is one to three int8 *planes*, the digits of a
base-256 number, and each plane of each neuron is one *lane* of the dense kernel. docs/export.md has the
records that the kernels read; model_file.load bounds them, since viper checks nothing.
"""

from array import array

from rollwise_fw.core.viper import const, micropython, ptr8, ptr16, ptr32, uint

MAX_CELLS = const(511)  # 511 cells * 16384 * 255 is just under 2^31
CELL_ONE = const(16384)
BLOCK_LANES = const(20)
TANH_SEGMENTS = const(384)  # of 1/64 each; from 6 on, tanh rounds to 1
TANH_INPUT_ONE = const(65536)
SCORE_LIMIT = const(0x20000000)  # scores saturate here, so that reading one allocates nothing
_SUM_BIAS = const(0x3FFFFFFF)  # keeps stored sums positive: ptr32 loads unsigned on 64-bit ports


@micropython.viper
def gather(x: int, k: int, taps: object, inputs: object, cells: object, first: int) -> object:
    """Fill the cells from `first` on by `x` taps, each (input, low + 32768, high - low, gain).

    `k` is zero. Here and below, the first two arguments are reused because they get the registers.
    """
    tap = ptr16(taps)
    source = ptr16(inputs)
    cell = ptr16(cells)
    end = first + x
    while first < end:
        x = (source[tap[k]] ^ 0x8000) - tap[k + 1]
        span = tap[k + 2]
        if x > span:
            x = span
        elif x < 0:
            x = 0
        cell[first] = tap[k + 3] * x
        k += 4
        first += 1


@micropython.viper
def dense(w: ptr8, x: int, cells: object, sums: object, lanes: int) -> object:
    """Multiply `x` cells by a matrix of cells by lanes, stored + 128. Each sum is within 2^30.

    Lanes go twenty at a time, which costs seven Xtensa instructions a product. The last block reads up to
    19 bytes past the matrix, and writes sums that nobody reads.
    """
    count = x
    cell = ptr16(cells)
    out = ptr32(sums)
    block = ptr8(w)
    left = lanes
    while left > 0:
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = 0
        s10 = s11 = s12 = s13 = s14 = s15 = s16 = s17 = s18 = s19 = 0
        total = 0
        w = block
        i = 0
        if left <= 4:  # most output layers
            while i < count:
                x = cell[i] - CELL_ONE
                total = x + total
                s0 = w[0] * x + s0
                s1 = w[1] * x + s1
                s2 = w[2] * x + s2
                s3 = w[3] * x + s3
                w = ptr8(uint(w) + lanes)
                i += 1
        while i < count:
            x = cell[i] - CELL_ONE
            total = x + total
            s0 = w[0] * x + s0
            s1 = w[1] * x + s1
            s2 = w[2] * x + s2
            s3 = w[3] * x + s3
            s4 = w[4] * x + s4
            s5 = w[5] * x + s5
            s6 = w[6] * x + s6
            s7 = w[7] * x + s7
            s8 = w[8] * x + s8
            s9 = w[9] * x + s9
            s10 = w[10] * x + s10
            s11 = w[11] * x + s11
            s12 = w[12] * x + s12
            s13 = w[13] * x + s13
            s14 = w[14] * x + s14
            s15 = w[15] * x + s15
            s16 = w[16] * x + s16
            s17 = w[17] * x + s17
            s18 = w[18] * x + s18
            s19 = w[19] * x + s19
            w = ptr8(uint(w) + lanes)
            i += 1
        x = _SUM_BIAS - (total << 7)
        out[0] = s0 + x
        out[1] = s1 + x
        out[2] = s2 + x
        out[3] = s3 + x
        out[4] = s4 + x
        out[5] = s5 + x
        out[6] = s6 + x
        out[7] = s7 + x
        out[8] = s8 + x
        out[9] = s9 + x
        out[10] = s10 + x
        out[11] = s11 + x
        out[12] = s12 + x
        out[13] = s13 + x
        out[14] = s14 + x
        out[15] = s15 + x
        out[16] = s16 + x
        out[17] = s17 + x
        out[18] = s18 + x
        out[19] = s19 + x
        block = ptr8(uint(block) + BLOCK_LANES)
        out = ptr32(uint(out) + 4 * BLOCK_LANES)
        left -= BLOCK_LANES


@micropython.viper
def rescale(v: int, k: int, neurons: object, sums: object, scores: object, planes: int) -> object:
    """Join each of `v` neurons' planes, add its bias (within 2^29) and scale it. `k` is zero."""
    record = ptr16(neurons)
    lane = ptr32(sums)
    half = ptr16(scores)  # CPython's ptr32 cannot store a negative number
    end = 4 * v
    j = 0
    while k < end:
        v = lane[j] - _SUM_BIAS
        last = j + planes
        j += 1
        while j < last:
            v = ((v + 128) >> 8) + (lane[j] - _SUM_BIAS)
            j += 1
        v += (record[k + 1] << 16 | record[k]) - SCORE_LIMIT
        factor = record[k + 2]  # Q15; split at bit 15, the product stays within 1.51 * 2^30
        v = (v >> 15) * factor + ((v & 0x7FFF) * factor >> 15)
        right = record[k + 3] & 0xFF
        left = record[k + 3] >> 8
        v = (v + (1 << right >> 1)) >> right
        limit = SCORE_LIMIT >> left
        if v > limit:
            v = limit
        elif v < 0 - limit:
            v = 0 - limit
        v <<= left
        half[k >> 1] = v & 0xFFFF
        half[(k >> 1) + 1] = (v >> 16) & 0xFFFF
        k += 4


@micropython.viper
def squash(v: int, j: int, scores: object, tanh_table: object, cells: object) -> object:
    """Fill the first `v` cells with tanh of Q16 scores, from a Q15 table. `j` is zero."""
    half = ptr16(scores)
    table = ptr16(tanh_table)
    cell = ptr16(cells)
    count = v
    while j < count:
        v = ((half[2 * j + 1] ^ 0x8000) - 0x8000) << 16 | half[2 * j]
        sign = v >> 31 | 1
        v *= sign
        if v >= TANH_SEGMENTS << 10:
            v = (TANH_SEGMENTS << 10) - 1
        below = table[v >> 10]
        v = ((table[(v >> 10) + 1] - below) * (v & 1023) + (below << 10) + 1024) >> 11
        cell[j] = v * sign + CELL_ONE
        j += 1


class Layer:
    """Views of one layer's records, in place in the model file."""

    def __init__(self, taps: memoryview, neurons: memoryview, weights: memoryview, planes: int) -> None:
        self.taps = taps
        self.neurons = neurons
        self.weights = weights
        self.planes = planes
        self.tap_count = len(taps) // 8
        self.width = len(neurons) // 8


class Network:
    """Made by model_file.load. Every layer but the last ends in tanh."""

    def __init__(self, layers: "list[Layer]", tanh_table: memoryview, input_count: int) -> None:
        self.layers = layers
        self.tanh_table = tanh_table
        self.input_count = input_count
        widest = max(layer.width for layer in layers)
        lanes = max(layer.width * layer.planes for layer in layers)
        self.cells = bytearray(2 * MAX_CELLS)
        self.sums = bytearray(4 * (lanes + BLOCK_LANES))
        self.hidden_scores = bytearray(4 * widest)
        self.scores = array("i", [0] * layers[-1].width)

    def run(self, inputs: array) -> array:
        """Score an array('h') of `input_count` inputs. Allocates nothing: the result is `self.scores`."""
        if len(inputs) < self.input_count:
            raise ValueError("too few inputs for this model")
        cells = self.cells
        sums = self.sums
        last = self.layers[-1]
        carried = 0
        for layer in self.layers:
            if layer.tap_count:
                gather(layer.tap_count, 0, layer.taps, inputs, cells, carried)
            dense(layer.weights, carried + layer.tap_count, cells, sums, layer.width * layer.planes)
            carried = layer.width
            scores = self.scores if layer is last else self.hidden_scores
            rescale(carried, 0, layer.neurons, sums, scores, layer.planes)
            if layer is not last:
                squash(carried, 0, scores, self.tanh_table, cells)
        return self.scores
