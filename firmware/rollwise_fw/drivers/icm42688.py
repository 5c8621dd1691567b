"""TDK ICM-42688-P accelerometer on SPI, read through its FIFO. Datasheet DS-000347, revision 1.8."""

from rollwise_fw.core.viper import const, micropython, ptr8, ptr16, ptr32, uint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

IDENTITY = const(0x47)
RESET_MS = 2
WARM_UP_MS = 30

# The FIFO is read in bursts of one size, since a slice of a buffer would allocate.
BURST_SAMPLES = const(20)
_PACKET_BYTES = const(8)  # header, X, Y, Z as big-endian int16, temperature
_BURST_BYTES = const(BURST_SAMPLES * _PACKET_BYTES)
_FIFO_BYTES = const(2048)
_INVALID = const(0x8000)

_DEVICE_CONFIG = const(0x11)
_FIFO_CONFIG = const(0x16)
_INT_STATUS = const(0x2D)  # the FIFO's count follows it
_FIFO_DATA = const(0x30)
_SIGNAL_PATH_RESET = const(0x4B)
_INTF_CONFIG0 = const(0x4C)
_PWR_MGMT0 = const(0x4E)
_ACCEL_CONFIG0 = const(0x50)
_FIFO_CONFIG1 = const(0x5F)
_WHO_AM_I = const(0x75)
_REG_BANK_SEL = const(0x76)

_READ = const(0x80)
_FIFO_FULL = const(0x02)
_LOW_NOISE = const(0x03)

_SETTINGS = (
    (_INTF_CONFIG0, 0x33),  # count in bytes, big-endian, I2C off
    (_ACCEL_CONFIG0, 0x05),  # 16 g, 2 kHz
    (_REG_BANK_SEL, 2),
    (0x03, 0x18),  # these three: anti-alias filter at 536 Hz
    (0x04, 0x90),
    (0x05, 0x80),
    (_REG_BANK_SEL, 0),
    (_FIFO_CONFIG1, 0x45),  # acceleration and temperature; a partial read resumes
    (_FIFO_CONFIG, 0x40),  # stream
)


@micropython.viper
def unpack(packet: ptr8, v: int, samples: object, at: int, mask: int) -> int:
    """Put a burst's axis `v` into a ring of int16. Return how many are invalid, or -1 for a bad header.

    Here and below, the first two arguments are reused because they get the registers.
    """
    packet = ptr8(packet)
    ring = ptr16(samples)
    high = 1 + 2 * v
    low = high + 1
    wrong = 0
    invalid = 0
    left = BURST_SAMPLES
    while left:
        wrong = packet[0] ^ 0x40 | wrong
        v = packet[high] << 8 | packet[low]
        ring[at & mask] = v
        invalid = ((v ^ _INVALID) - 1 >> 31) + invalid  # counts down
        at += 1
        packet = ptr8(uint(packet) + _PACKET_BYTES)
        left -= 1
    return -1 if wrong & 0xF0 else 0 - invalid


@micropython.viper
def survey(packet: ptr8, v: int, totals: object) -> int:
    """Add a burst to six uint32: the count, the sums of X, Y and Z plus 32768, and axis `v`'s squares.

    A square is below 2^30. It is summed as two parts of 15 bits, so 10,000 samples stay below 2^30 too.
    """
    packet = ptr8(packet)
    sums = ptr32(totals)
    high = 1 + 2 * v
    low = high + 1
    left = BURST_SAMPLES
    while left:
        v = (packet[high] << 8 | packet[low]) ^ 0x8000
        if v:  # an invalid sample is now 0
            sums[0] = sums[0] + 1
            sums[1] = ((packet[1] << 8 | packet[2]) ^ 0x8000) + sums[1]
            sums[2] = ((packet[3] << 8 | packet[4]) ^ 0x8000) + sums[2]
            sums[3] = ((packet[5] << 8 | packet[6]) ^ 0x8000) + sums[3]
            v -= 0x8000
            v *= v
            sums[4] = (v >> 15) + sums[4]
            sums[5] = (v & 0x7FFF) + sums[5]
        packet = ptr8(uint(packet) + _PACKET_BYTES)
        left -= 1
    return sums[0]


class Icm42688:
    def __init__(self, spi: "Any", select: "Any") -> None:
        """`select` is the chip select pin, already high."""
        self.identity = 0
        self.odd_counts = 0  # counts that ended inside a packet
        self.burst = bytearray(_BURST_BYTES)
        self._spi = spi
        self._select = select
        self._address = bytearray(1)
        self._request = bytearray(4)  # DMA can fill a buffer up to a multiple of four bytes
        self._reply = bytearray(4)
        self._setting = bytearray(2)

    def reset(self) -> None:
        """Wait RESET_MS before `configure`."""
        self._write(_REG_BANK_SEL, 0)
        self._write(_DEVICE_CONFIG, 0x01)

    def configure(self) -> bool:
        """Start the chip, if it is there and holds its settings. Wait WARM_UP_MS before `flush`."""
        self.identity = self._read(_WHO_AM_I)[1]
        if self.identity != IDENTITY:
            return False
        for register, value in _SETTINGS:
            self._write(register, value)
            if self._read(register)[1] != value:
                return False
        self._write(_PWR_MGMT0, _LOW_NOISE)
        return True

    def flush(self) -> None:
        """Empty the FIFO. Call `waiting` once afterwards: that count is always 0, and clears FIFO-full."""
        self._write(_SIGNAL_PATH_RESET, 0x02)

    def is_sampling(self) -> bool:
        """False when the data line is stuck either way, or the chip has lost its power meanwhile."""
        return self._read(_PWR_MGMT0)[1] == _LOW_NOISE

    def waiting(self) -> int:
        """The samples in the FIFO, or -1 if it has overflowed or no longer holds whole packets."""
        for _ in range(2):
            reply = self._read(_INT_STATUS)
            count = reply[2] << 8 | reply[3]
            if reply[1] & _FIFO_FULL or count >= _FIFO_BYTES:
                break
            if count % _PACKET_BYTES == 0:
                return count // _PACKET_BYTES
            self.odd_counts += 1
        return -1

    def read_burst(self) -> None:
        self._address[0] = _READ | _FIFO_DATA
        self._select(0)
        self._spi.write(self._address)
        self._spi.readinto(self.burst)
        self._select(1)

    def _read(self, register: int) -> bytearray:
        """Byte 1 of the result is the register, and the next two follow it."""
        self._request[0] = _READ | register
        self._select(0)
        self._spi.write_readinto(self._request, self._reply)
        self._select(1)
        return self._reply

    def _write(self, register: int, value: int) -> None:
        self._setting[0] = register
        self._setting[1] = value
        self._select(0)
        self._spi.write(self._setting)
        self._select(1)
