"""Known answers for the FFT, the features and the network, which a board repeats at boot.

They catch a processor or a MicroPython build that computes otherwise than the ones that were tested.
"""

import gc
import struct
from array import array
from binascii import crc32

from rollwise_fw.core import measurement as m
from rollwise_fw.core import model_file
from rollwise_fw.core.network import BLOCK_LANES, SCORE_LIMIT, TANH_SEGMENTS, Layer, Network
from rollwise_fw.core.spectrum import BINS, Spectrum

# The CRC-32 of the FFT's cells and of the paper's inputs; the fundamental's position, its amplitude, its
# tone and its second harmonic; and the network's scores.
KNOWN_ANSWERS = (708065342, 3172417324, 6919, 3901, -55, -363, 302314, 223797, -60215)


def _noise(i: int) -> int:
    """0 to 255, in no pattern that matters here."""
    return (i * i * 73 + i * 19) % 65521 & 0xFF


def window() -> array:
    """Noisy pulses at 54 Hz and full scale, so that a 32-bit overflow or a wrong sign shows."""
    samples = array("h", bytearray(2 * m.WINDOW))
    for i in range(m.WINDOW):
        samples[i] = 32767 - _noise(i) if i % 37 < 14 else _noise(i) - 32768
    return samples


def _layer(taps: int, cells: int, width: int, planes: int, right: int) -> Layer:
    tap_records = b"".join([struct.pack(model_file.TAP, 9 * i, 16384, 32768, 1) for i in range(taps)])
    neurons = b"".join(
        [struct.pack(model_file.NEURON, SCORE_LIMIT - 999 * i, 30000, right, 0) for i in range(width)]
    )
    weights = bytes(_noise(i) for i in range(cells * width * planes + BLOCK_LANES))
    return Layer(memoryview(tap_records), memoryview(neurons), memoryview(weights), planes)


def _network() -> Network:
    ramp = array("H", range(0, 85 * (TANH_SEGMENTS + 1), 85))
    return Network([_layer(16, 16, 11, 2, 5), _layer(0, 11, 3, 1, 0)], memoryview(ramp), BINS)


def answers() -> "tuple[int, ...]":
    spectrum, samples, network = Spectrum(), window(), _network()
    inputs = array("h", bytearray(2 * BINS))
    cells = array("h", bytearray(2 * m.SIZE))
    # A kernel that relied on memory which the collector does not know of would fail after this.
    gc.collect()
    spectrum.run(samples)
    spectrum.measure_drum(cells, None)
    tone = cells[m.TONE]
    measured = (spectrum.measure_drum(cells, inputs), cells[m.AMPLITUDE], tone, cells[m.drum_cell(2)])
    return (crc32(spectrum.cells), crc32(inputs)) + measured + tuple(network.run(inputs))


def passes() -> bool:
    passed = answers() == KNOWN_ANSWERS
    gc.collect()  # before the loop's buffers are laid out
    return passed
