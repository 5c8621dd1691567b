"""The wire protocol of docs/protocol.md: frames from the board, commands from the host.

A frame is COBS(kind, sequence, time, payload, CRC-32) between two zero bytes. Building and queueing
one allocates nothing.
"""

import struct
from array import array

from rollwise_fw.core.viper import const, micropython, ptr8, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
BAUD = 115200

HEADER = "<BHI"  # kind, sequence number, milliseconds since sampling started
HEADER_BYTES = 7
CRC_BYTES = 4
MAX_FRAME_BYTES = 8192

# Kinds of frame.
GREETING = 1
WINDOW = 2
STATUS = 3
RAW = 4
SENTENCE = 5
TEMPERATURE = 6
ECHO = 7

MISSING = -32768  # stands for a lost or invalid sample

# Kinds of command.
GREET = 1
RAW_ON = 2
RAW_OFF = 3
REPEAT = 4  # answered by an ECHO frame
MAX_COMMAND_BYTES = 64

# Every byte from the host is above 127: never Ctrl-C, and ignored by a board that sits at its prompt.
_ACKNOWLEDGE = const(0x80)  # plus 0 to 63 units read
_NIBBLE = const(0xC0)
_BEGIN = const(0xD0)  # plus the kind
_END = const(0xE0)
ACKNOWLEDGED_UNIT_BYTES = 4


def crc8(data: "Any", size: int) -> int:
    """SMBus's packet error code: polynomial 07, initial value 0."""
    crc = 0
    for i in range(size):
        crc ^= data[i]
        for _ in range(8):
            crc = (crc << 1) ^ 0x107 if crc & 0x80 else crc << 1
    return crc


def command(kind: int, payload: bytes = b"") -> bytes:
    body = bytes([kind]) + payload
    checked = payload + bytes([crc8(body, len(body))])
    nibbles = [_NIBBLE | nibble for byte in checked for nibble in (byte >> 4, byte & 15)]
    return bytes([_BEGIN | kind] + nibbles + [_END])


def acknowledge(units: int) -> bytes:
    """Say that `units` times ACKNOWLEDGED_UNIT_BYTES more have been read. Zero says that the host listens."""
    return bytes([_ACKNOWLEDGE | 63] * (units // 63) + [_ACKNOWLEDGE | units % 63])


def acknowledged_bytes(byte: int) -> int:
    """What one byte from the host acknowledges, or -1 if it is no acknowledgement."""
    return (byte & 63) * ACKNOWLEDGED_UNIT_BYTES if byte & 0xC0 == _ACKNOWLEDGE else -1


class CommandReader:
    """Puts commands together from bytes. The last one's payload is `body[1 : 1 + size]`."""

    def __init__(self) -> None:
        self.body = bytearray(MAX_COMMAND_BYTES + 2)
        self.size = 0
        self._nibbles = 0  # the kind counts as two; zero between commands

    def feed(self, byte: int) -> int:
        """Return the kind of the command that this byte completes, or 0."""
        tag, nibbles, body = byte & 0xF0, self._nibbles, self.body
        self._nibbles = 0
        if tag == _BEGIN:
            body[0] = byte & 15
            self._nibbles = 2
        elif tag == _NIBBLE and 0 < nibbles < 2 * len(body):
            body[nibbles >> 1] = (body[nibbles >> 1] << 4 | byte & 15) & 255
            self._nibbles = nibbles + 1
        elif byte == _END and nibbles >= 4 and nibbles & 1 == 0 and crc8(body, nibbles >> 1) == 0:
            self.size = (nibbles >> 1) - 2
            return body[0]
        return 0


def _crc32_table() -> "array[int]":
    """The low halves of zlib's table, then the high halves: a whole entry is no small integer."""
    table = array("H", range(512))
    for byte in range(256):
        low, high = byte, 0
        for _ in range(8):
            odd = low & 1
            low = (low >> 1 | (high & 1) << 15) ^ (0x8320 * odd)
            high = (high >> 1) ^ (0xEDB8 * odd)
        table[byte], table[256 + byte] = low, high
    return table


@micropython.viper
def copy_bytes(target: object, at: int, source: object, start: int, size: int) -> int:
    """Return where the copy ends in the target."""
    to = ptr8(target)
    of = ptr8(source)
    for i in range(size):
        to[at + i] = of[start + i]
    return at + size


@micropython.viper
def _append_crc32(buffer: object, size: int, crc_table: object) -> int:
    """Return the new size. Works on 16-bit halves, so it is the same on 32 and 64 bits."""
    data = ptr8(buffer)
    table = ptr16(crc_table)
    low = 0xFFFF
    high = 0xFFFF
    for i in range(size):
        entry = (low ^ data[i]) & 255
        low = (low >> 8 | (high & 255) << 8) ^ table[entry]
        high = (high >> 8) ^ table[256 + entry]
    data[size] = (low & 255) ^ 255
    data[size + 1] = (low >> 8) ^ 255
    data[size + 2] = (high & 255) ^ 255
    data[size + 3] = (high >> 8) ^ 255
    return size + 4


@micropython.viper
def _stuff(source: object, size: int, target: object, at: int, mask: int) -> int:
    """Write zero, COBS(source), zero into a ring from `at`. Return the number of bytes written."""
    data = ptr8(source)
    ring = ptr8(target)
    ring[at & mask] = 0
    code_at = at + 1
    end = at + 2
    for i in range(size):
        byte = data[i]
        if byte != 0:
            ring[end & mask] = byte
            end += 1
        if byte == 0 or end - code_at == 255:
            ring[code_at & mask] = end - code_at
            code_at = end
            end += 1
    ring[code_at & mask] = end - code_at
    ring[end & mask] = 0
    return end + 1 - at


class Frame:
    """A reusable frame under construction."""

    def __init__(self, payload_bytes: int) -> None:
        self.body = bytearray(HEADER_BYTES + payload_bytes + CRC_BYTES)
        self.kind = 0
        self.size = HEADER_BYTES

    def begin(self, kind: int) -> None:
        self.kind = kind
        self.size = HEADER_BYTES

    def add_number(self, value: int) -> None:
        """Add a uint32."""
        struct.pack_into("<I", self.body, self.size, value)
        self.size += 4

    def add_bytes(self, source: "Any", start: int, size: int) -> None:
        if self.size + size + CRC_BYTES > len(self.body):  # viper checks no bounds
            raise ValueError("frame too long")
        self.size = copy_bytes(self.body, self.size, source, start, size)

    def wire_bytes(self) -> int:
        """The most that it can take on the wire."""
        return self.size + CRC_BYTES + (self.size + CRC_BYTES) // 254 + 3


class FrameQueue:
    """Encoded frames that wait for the wire: `size` bytes of `ring` from `start`."""

    def __init__(self, capacity_bytes: int) -> None:
        """The capacity is a power of two."""
        self.ring = bytearray(capacity_bytes)
        self.start = 0
        self.size = 0
        self.dropped = 0
        self._sequence = 0
        self._crc_table = _crc32_table()

    def room(self) -> int:
        return len(self.ring) - self.size

    def put(self, frame: Frame, time_ms: int) -> None:
        if frame.wire_bytes() > self.room():
            self.drop()
            return
        struct.pack_into(HEADER, frame.body, 0, frame.kind, self._sequence, time_ms)
        self._sequence = (self._sequence + 1) & 0xFFFF
        size = _append_crc32(frame.body, frame.size, self._crc_table)
        self.size += _stuff(frame.body, size, self.ring, self.start + self.size, len(self.ring) - 1)

    def drop(self) -> None:
        """A frame that is never sent still takes a number, so that the host sees the loss."""
        self._sequence = (self._sequence + 1) & 0xFFFF
        self.dropped += 1

    def advance(self, size: int) -> None:
        self.start = (self.start + size) & (len(self.ring) - 1)
        self.size -= size

    def discard(self) -> None:
        zeros = 0
        for i in range(self.start, self.start + self.size):
            zeros += self.ring[i & (len(self.ring) - 1)] == 0
        self.dropped += (zeros + 1) // 2  # a frame that is partly sent has one zero left
        self.advance(self.size)
