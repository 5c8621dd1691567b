"""Melexis MLX90614 infrared thermometer on SMBus."""

from rollwise_fw.core.protocol import crc8
from rollwise_fw.core.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BUS_HZ = 100_000
_ADDRESS = const(0x5A)
_OBJECT = const(0x07)
_ERROR = const(0x80)
_REST_CALLS = const(20)  # an exception allocates, so a thermometer that is not there is asked seldom


class Mlx90614:
    def __init__(self, i2c: "Any") -> None:
        self.faults = 0
        self._i2c = i2c
        self._resting = 0
        # The check byte covers both addresses and the command as well as the reply.
        self._exchange = bytearray([_ADDRESS << 1, _OBJECT, _ADDRESS << 1 | 1, 0, 0, 0])
        self._reply = memoryview(self._exchange)[3:]

    def read(self) -> int:
        """The surface's temperature in units of 0.02 K, or 0 when there is no sound reading."""
        if self._resting:
            self._resting -= 1
            return 0
        reply = self._reply
        try:
            self._i2c.readfrom_mem_into(_ADDRESS, _OBJECT, reply)
            if crc8(self._exchange, 6) == 0 and not reply[1] & _ERROR:
                return reply[1] << 8 | reply[0]
        except OSError:
            self._resting = _REST_CALLS
        self.faults += 1
        return 0
