"""The model file that a board loads. docs/export.md describes it byte by byte.

The kernels trust their records, so every size and index is checked here, whatever the checksum says.
"""

import struct
from array import array
from binascii import crc32

from rollwise_fw.core import measurement
from rollwise_fw.core.network import BLOCK_LANES, CELL_ONE, MAX_CELLS, TANH_SEGMENTS, Layer, Network

MAGIC = b"RWDM"
VERSION = 1
KINDS = ("roller", "gauge")
RECIPES = ("default", "paper")

HEADER = "<4sHBBIHHHH"  # magic, version, kind, recipe, file bytes, inputs, layers, settings, card bytes
LAYER = "<HHH"  # taps, neurons, planes
TAP = "<HHHH"  # input, low + 32768, high - low, gain
NEURON = "<IHBB"  # bias + 2^29, factor, right shift, left shift

MAX_LAYERS = 8
MAX_PLANES = 3
MAX_SETTINGS = 1024
MAX_CARD_BYTES = 4096
MAX_SHIFT = 24


class DeviceModel:
    def __init__(
        self, kind: str, recipe: str, checksum: int, settings: array, card: bytes, network: Network
    ) -> None:
        self.kind = kind
        self.recipe = recipe
        self.crc32 = checksum
        self.settings = settings
        self.card = card
        self.network = network


def _require(holds: bool, reason: str) -> None:
    if not holds:
        raise ValueError(reason)


class _Reader:
    """Hands out the file's parts in order. Each starts at an even offset, as ptr16 needs."""

    def __init__(self, body: memoryview, offset: int) -> None:
        self.body = body
        self.offset = offset

    def take(self, size: int, slack: int = 0) -> memoryview:
        """The next `size` bytes, and a look at the `slack` bytes after them."""
        start = self.offset
        self.offset += size + size % 2
        _require(self.offset + slack <= len(self.body), "model's parts overrun the file")
        return self.body[start : start + size + slack]


def load(data: bytes) -> DeviceModel:
    """Raise ValueError with the reason if `data` is not a sound model. The weights stay in `data`."""
    header_bytes = struct.calcsize(HEADER)
    _require(len(data) >= header_bytes + 4 and data[:4] == MAGIC, "not a Rollwise device model")
    _, version, kind, recipe, size, inputs, depth, setting_count, card_bytes = struct.unpack_from(
        HEADER, data
    )
    _require(size == len(data), "model file has the wrong length")
    body = memoryview(data)[:-4]
    checksum = struct.unpack_from("<I", data, size - 4)[0]
    _require(crc32(body) == checksum, "model file fails its checksum")
    _require(version == VERSION, "model format is unknown to this firmware")
    _require(kind < len(KINDS) and recipe < len(RECIPES), "model's kind or recipe is unknown")
    offered = measurement.WINDOW // 2 if RECIPES[recipe] == "paper" else measurement.SIZE
    _require(KINDS[kind] == "gauge" or inputs <= offered, "model has more inputs than its recipe")
    _require(1 <= depth <= MAX_LAYERS, "model's layer count is out of range")
    _require(setting_count <= MAX_SETTINGS and card_bytes <= MAX_CARD_BYTES, "model's notes are too long")

    reader = _Reader(body, header_bytes)
    settings = array("h", struct.unpack(f"<{setting_count}h", reader.take(2 * setting_count)))
    card = bytes(reader.take(card_bytes))
    layers = []
    for _ in range(depth):
        layers.append(_read_layer(reader, inputs, layers[-1].width if layers else 0))
    table = reader.take(2 * (TANH_SEGMENTS + 1))
    _require(reader.offset == len(body), "model's parts do not fill the file")
    for offset in range(0, len(table), 2):
        _require(struct.unpack_from("<H", table, offset)[0] <= 2 * CELL_ONE, "model's tanh exceeds 1")
    return DeviceModel(KINDS[kind], RECIPES[recipe], checksum, settings, card, Network(layers, table, inputs))


def _read_layer(reader: _Reader, inputs: int, carried: int) -> Layer:
    tap_count, width, planes = struct.unpack(LAYER, reader.take(struct.calcsize(LAYER)))
    cells = carried + tap_count
    _require(
        cells <= MAX_CELLS and 1 <= width <= MAX_CELLS and 1 <= planes <= MAX_PLANES,
        "model has a layer whose size is out of range",
    )
    taps = reader.take(8 * tap_count)
    for offset in range(0, len(taps), 8):
        source, _, span, gain = struct.unpack_from(TAP, taps, offset)
        _require(source < inputs and span * gain <= 2 * CELL_ONE, "model has a tap out of range")
    neurons = reader.take(8 * width)
    for offset in range(0, len(neurons), 8):
        bias, factor, right, left = struct.unpack_from(NEURON, neurons, offset)
        _require(
            bias >> 30 == 0 and factor < 0x8000 and right <= MAX_SHIFT and left <= MAX_SHIFT,
            "model has a neuron out of range",
        )
    return Layer(taps, neurons, reader.take(cells * width * planes, slack=BLOCK_LANES), planes)
