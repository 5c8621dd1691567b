"""The board's sensors as their buses see them, so that the real drivers run.

Addresses and bits are written out again from the datasheets: sharing the drivers' would check nothing.
"""

import errno
from collections.abc import Callable, Iterable

from rollwise.sim.clock import Clock
from rollwise.sim.tape import Tape, Track

_FIFO_BYTES = 2048
_RESET_VALUES = {(0, 0x75): 0x47, (0, 0x4C): 0x30, (0, 0x50): 0x06, (0, 0x2D): 0x10}
# The one mode that is modelled: register, the bits that matter, and their value. In others no data comes.
_MODE = ((0x4C, 0x70, 0x30), (0x50, 0xEF, 0x05), (0x5F, 0x47, 0x45), (0x16, 0xC0, 0x40), (0x4E, 0x0F, 0x03))
_WARM_UP_US = 20_000
_BLANK_PACKET = b"\x40\0\0\0\0\0\0\x14"  # at 35 C


class Accelerometer:
    """An ICM-42688-P. Its faults are the public attributes and methods that follow `exchange`."""

    def __init__(self, tape: Tape, track: Track, clock: Clock) -> None:
        self.axis = 2  # the chip's axis that is vertical as mounted
        self.identity = 0x47
        self.miso_stuck_at: int | None = None
        self._tape, self._track, self._clock = tape, track, clock
        self._powered = True
        self._taken = 0
        self._address: int | None = None
        self._odd_counts = self._slips = 0
        self._reset()

    def select(self) -> None:
        self._address = None

    def exchange(self, sent: bytes) -> bytes:
        """Clock bytes in and out while the chip is selected."""
        if not self._powered:
            return b"\xff" * len(sent)
        reply = b""
        if self._address is None:
            self._address, sent, reply = sent[0], sent[1:], b"\0"
        if self._address & 0x80:
            reply += self._read(self._address & 0x7F, len(sent))
        elif sent:
            self._write(self._address, sent[0])
        return reply if self.miso_stuck_at is None else bytes([self.miso_stuck_at]) * len(reply)

    def unplug(self) -> None:
        self._powered = False
        self._reset()

    def plug_in(self) -> None:
        self._powered = True

    def give_odd_counts(self, times: int) -> None:
        """The next counts end inside a packet."""
        self._odd_counts = times

    def add_stray_byte(self, value: int) -> None:
        self.sample()
        self._fifo.append(value)

    def slip(self) -> None:
        """Noise on the clock line costs the next burst one byte, halfway through."""
        self._slips += 1

    def sample(self) -> None:
        """Bring the FIFO up to the present."""
        due = int(self._tape.position_us() * self._track.rate_hz) // 1_000_000 - self._taken
        if not due:
            return
        counts = self._track.counts[: 2 * due]
        del self._track.counts[: 2 * due]
        self._taken += due
        if not self._sampling or not counts:
            return
        if self._clock.now_us < self._warm_us:
            counts = b"\x80\0" * due
        packets = bytearray(_BLANK_PACKET * (len(counts) // 2))
        packets[1 + 2 * self.axis :: 8] = counts[::2]
        packets[2 + 2 * self.axis :: 8] = counts[1::2]
        packets[0] |= self._header_bits
        self._header_bits = 0
        self._fifo += packets
        if len(self._fifo) >= _FIFO_BYTES:
            del self._fifo[:-_FIFO_BYTES]
            self._registers[0, 0x2D] |= 0x02

    def _reset(self) -> None:
        self._registers = dict(_RESET_VALUES)
        self._bank = 0
        self._fifo = bytearray()
        self._sampling = self._flushed = False
        self._deaf_until_us = self._warm_us = 0
        self._header_bits = 0x03  # "the rate has changed", in the first packet

    def _write(self, register: int, value: int) -> None:
        now_us = self._clock.now_us
        if now_us < self._deaf_until_us:
            return
        self.sample()
        place = self._bank, register
        if register == 0x76:
            self._bank = value & 7
        elif place == (0, 0x11) and value & 1:
            self._reset()
            self._deaf_until_us = now_us + 1000
        elif place == (0, 0x4B) and value & 2:
            self._fifo.clear()
            self._flushed = True
            self._tape.start()
        else:
            self._registers[place] = value
            self._sampling = all(self._registers.get((0, at), 0) & mask == bits for at, mask, bits in _MODE)
            if place == (0, 0x4E):
                self._deaf_until_us, self._warm_us = now_us + 200, now_us + _WARM_UP_US

    def _read(self, first: int, size: int) -> bytes:
        if self._bank == 0 and first == 0x30:
            return self._pop(size)
        if self._bank == 0 and first <= 0x2E < first + size:
            self._latch_count()
        self._registers[0, 0x75] = self.identity
        self._registers[self._bank, 0x76] = self._bank
        values = bytes([self._registers.get((self._bank, first + i), 0) for i in range(size)])
        if self._bank == 0 and first <= 0x2D < first + size:
            self._registers[0, 0x2D] = 0
        return values

    def _latch_count(self) -> None:
        self.sample()
        count = 0 if self._flushed else len(self._fifo)
        self._flushed = False
        if self._odd_counts:
            self._odd_counts -= 1
            count += 3
        self._registers[0, 0x2E], self._registers[0, 0x2F] = divmod(count, 256)

    def _pop(self, size: int) -> bytes:
        if self._slips and size:
            self._slips -= 1
            del self._fifo[size // 2 : size // 2 + 1]
        data = bytes(self._fifo[:size])
        del self._fifo[:size]
        return data.ljust(size, b"\xff")


class Thermometer:
    """An MLX90614. Where its source gives None or NaN, it sets its error flag."""

    ADDRESS = 0x5A

    def __init__(self, tape: Tape, surface_c: Callable[[float], float | None]) -> None:
        self.powered = True
        self.flipped_bits = 0  # in the low byte, after the check byte was made
        self._tape, self._surface_c = tape, surface_c

    def read(self, address: int, command: int) -> bytes:
        if address != self.ADDRESS or not self.powered:
            raise OSError(errno.ENODEV, "no acknowledge")
        celsius = self._surface_c(self._tape.position_us() / 1e6) if command == 0x07 else 25.0
        word = round((celsius + 273.15) * 50) if celsius is not None and -70 <= celsius <= 380 else 0x8000
        low, high = word & 255, word >> 8
        # The check byte is the remainder of the whole exchange, divided by x^8 + x^2 + x + 1.
        remainder = int.from_bytes([address << 1, command, address << 1 | 1, low, high, 0], "big")
        while remainder > 255:
            remainder ^= 0x107 << (remainder.bit_length() - 9)
        return bytes([low ^ self.flipped_bits, high, remainder])


class Receiver:
    """A GNSS receiver's serial output. `sentences(time_s)` gives one fix's lines, without line ends."""

    def __init__(self, tape: Tape, sentences: Callable[[float], Iterable[str]], rate_hz: float) -> None:
        self._tape, self._sentences, self._rate_hz = tape, sentences, rate_hz
        self._fixes = 0
        self._unsent = bytearray()
        self._line_us = 0.0  # when the last byte had left

    def transmitted(self, baud: int) -> bytes:
        """The bytes that have arrived since the last call."""
        now_us, byte_us = self._tape.position_us(), 1e7 / baud
        arrived = bytearray()
        while True:
            size = min(len(self._unsent), max(0, int((now_us - self._line_us) / byte_us)))
            arrived += self._unsent[:size]
            del self._unsent[:size]
            self._line_us += size * byte_us
            fix_us = 1e6 * self._fixes / self._rate_hz
            if self._unsent or fix_us > now_us:
                return bytes(arrived)
            self._fixes += 1
            if fix_us > self._line_us - 1e6:  # a receiver that cannot keep up skips fixes
                self._unsent += "".join(f"{line}\r\n" for line in self._sentences(fix_us / 1e6)).encode(
                    "latin-1"
                )
                self._line_us = max(self._line_us, fix_us)
