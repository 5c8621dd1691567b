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
BLOCK_LANES = const(40)
TANH_SEGMENTS = const(384)  # of 1/64 each; from 6 on, tanh rounds to 1
TANH_INPUT_ONE = const(65536)
SCORE_LIMIT = const(0x20000000)  # scores saturate here, so that reading one allocates nothing
_SUM_BIAS = const(0x3FFFFFFF)  # keeps stored sums positive: ptr32 loads unsigned on 64-bit ports


@micropython.viper
def gather(tap: ptr16, x: int, inputs: object, cells: object, first: int) -> object:
    """Fill the cells from `first` on by `x` taps, each (input, low + 32768, high - low, gain).

    Here and below, the first two arguments are reused because they get the registers.
    """
    tap = ptr16(tap)
    source = ptr16(inputs)
    cell = ptr16(uint(ptr16(cells)) + 2 * first)
    left = x
    while left:
        x = (source[tap[0]] ^ 0x8000) - tap[1]
        if (tap[2] - x | x) >> 31:
            x = 0 if x < 0 else tap[2]
        cell[0] = tap[3] * x
        cell = ptr16(uint(cell) + 2)
        tap = ptr16(uint(tap) + 8)
        left -= 1


@micropython.viper
def dense(w: ptr8, x: int, cells: object, sums: object, lanes: int) -> object:
    """Multiply `x` cells by a matrix of cells by lanes, stored + 128. Each sum is within 2^30.

    A product costs eight Xtensa instructions and the loop over thirty, hence forty lanes at a time. The
    last block may read a few bytes past the matrix, and writes sums that nobody reads.
    """
    first = ptr16(cells)
    first[x] = 0xFFFF  # no cell's value: it ends the loops, for less than counting would cost
    out = ptr32(sums)
    block = ptr8(w)
    left = lanes
    while left > 0:
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = 0
        s10 = s11 = s12 = s13 = s14 = s15 = s16 = s17 = s18 = s19 = 0
        s20 = s21 = s22 = s23 = s24 = s25 = s26 = s27 = s28 = s29 = 0
        s30 = s31 = s32 = s33 = s34 = s35 = s36 = s37 = s38 = s39 = 0
        total = 0
        over_4 = left > 4
        over_20 = left > 20
        w = block
        cell = first
        x = cell[0] - CELL_ONE
        while x <= CELL_ONE:
            total = x + total
            s0 = w[0] * x + s0
            s1 = w[1] * x + s1
            s2 = w[2] * x + s2
            s3 = w[3] * x + s3
            if over_4:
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
                if over_20:
                    s20 = w[20] * x + s20
                    s21 = w[21] * x + s21
                    s22 = w[22] * x + s22
                    s23 = w[23] * x + s23
                    s24 = w[24] * x + s24
                    s25 = w[25] * x + s25
                    s26 = w[26] * x + s26
                    s27 = w[27] * x + s27
                    s28 = w[28] * x + s28
                    s29 = w[29] * x + s29
                    s30 = w[30] * x + s30
                    s31 = w[31] * x + s31
                    s32 = w[32] * x + s32
                    s33 = w[33] * x + s33
                    s34 = w[34] * x + s34
                    s35 = w[35] * x + s35
                    s36 = w[36] * x + s36
                    s37 = w[37] * x + s37
                    s38 = w[38] * x + s38
                    s39 = w[39] * x + s39
            w = ptr8(uint(w) + lanes)
            cell = ptr16(uint(cell) + 2)
            x = cell[0] - CELL_ONE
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
        out[20] = s20 + x
        out[21] = s21 + x
        out[22] = s22 + x
        out[23] = s23 + x
        out[24] = s24 + x
        out[25] = s25 + x
        out[26] = s26 + x
        out[27] = s27 + x
        out[28] = s28 + x
        out[29] = s29 + x
        out[30] = s30 + x
        out[31] = s31 + x
        out[32] = s32 + x
        out[33] = s33 + x
        out[34] = s34 + x
        out[35] = s35 + x
        out[36] = s36 + x
        out[37] = s37 + x
        out[38] = s38 + x
        out[39] = s39 + x
        block = ptr8(uint(block) + BLOCK_LANES)
        out = ptr32(uint(out) + 4 * BLOCK_LANES)
        left -= BLOCK_LANES


@micropython.viper
def rescale(neuron: ptr16, v: int, sums: object, scores: object, planes: int) -> object:
    """Join each of `v` neurons' planes, add its bias (within 2^29) and scale it."""
    neuron = ptr16(neuron)
    lane = ptr32(sums)
    score = ptr32(scores)
    left = v
    v = 0xFFFF
    word = v << 16 | v  # CPython's ptr32 cannot store a negative number, and a literal has only 31 bits
    while left:
        v = lane[0] - _SUM_BIAS
        lane = ptr32(uint(lane) + 4)
        more = planes - 1
        while more:
            v = (v + 128 >> 8) + (lane[0] - _SUM_BIAS)
            lane = ptr32(uint(lane) + 4)
            more -= 1
        v = (neuron[1] << 16 | neuron[0]) - SCORE_LIMIT + v
        # The factor is Q15. Split at bit 15, the product stays within 1.51 * 2^30.
        v = (v >> 15) * neuron[2] + ((v & 0x7FFF) * neuron[2] >> 15)
        right = neuron[3] & 0xFF
        v = (1 << right >> 1) + v >> right
        limit = SCORE_LIMIT >> (neuron[3] >> 8)
        if v > limit:
            v = limit
        if v < 0 - limit:
            v = 0 - limit
        score[0] = v << (neuron[3] >> 8) & word
        score = ptr32(uint(score) + 4)
        neuron = ptr16(uint(neuron) + 8)
        left -= 1


@micropython.viper
def squash(half: ptr16, v: int, tanh_table: object, cells: object) -> object:
    """Fill the first `v` cells with tanh of Q16 scores, which are read by halves, from a Q15 table."""
    half = ptr16(half)
    table = ptr16(tanh_table)
    cell = ptr16(cells)
    left = v
    while left:
        v = (half[1] ^ 0x8000) - 0x8000 << 16 | half[0]
        sign = v >> 31 | 1
        v *= sign
        if v >= TANH_SEGMENTS << 10:
            v = (TANH_SEGMENTS << 10) - 1
        pair = ptr16(uint(table) + (v >> 10 << 1))
        v = ((pair[1] - pair[0]) * (v & 1023) >> 10) + pair[0] + 1 >> 1
        cell[0] = v * sign + CELL_ONE
        cell = ptr16(uint(cell) + 2)
        half = ptr16(uint(half) + 4)
        left -= 1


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
        self.cells = bytearray(2 * (MAX_CELLS + 1))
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
                gather(layer.taps, layer.tap_count, inputs, cells, carried)
            dense(layer.weights, carried + layer.tap_count, cells, sums, layer.width * layer.planes)
            carried = layer.width
            scores = self.scores if layer is last else self.hidden_scores
            rescale(layer.neurons, carried, sums, scores, layer.planes)
            if layer is not last:
                squash(scores, carried, self.tanh_table, cells)
        return self.scores
