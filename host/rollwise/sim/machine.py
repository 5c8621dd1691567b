"""An ESP32's peripherals and console under MicroPython's names. Each call costs virtual time.

The costs are estimates on the slow side; docs/firmware.md lists them.
"""

import errno
from collections.abc import Iterable
from typing import Any

from rollwise.sim.clock import Clock
from rollwise.sim.sensors import Accelerometer, Receiver, Thermometer
from rollwise_fw.core.protocol import BAUD

_SPI_CALL_US = 100
_PIXEL_US = 30
_BYTE_US = 1e7 / BAUD
_UART_FIFO_BYTES = 128
_TICK_US = 10_000
_USB_BUFFER_BYTES = 256
_USB_WAIT_US = 500_000
_HOST_BUFFER_BYTES = 4096
_STDIN_BYTES = 260


class Console:
    """Standard input and output. All output passes the UART; on native USB it then waits for the host."""

    def __init__(self, clock: Clock, usb: bool) -> None:
        self.connected = True  # False: the cable is out, and output vanishes
        self.to_host = bytearray()
        self.from_host = bytearray()
        self.written_bytes = 0
        self.usb = usb
        self._clock = clock
        self._drained_us = 0.0  # when the UART's FIFO will be empty

    def write(self, buffer: bytes | bytearray, start: int, size: int) -> None:
        clock = self._clock
        self._drained_us = max(self._drained_us, clock.now_us) + size * _BYTE_US
        while self._drained_us - clock.now_us > _UART_FIFO_BYTES * _BYTE_US + 1:
            clock.now_us += _TICK_US
        self.written_bytes += size
        if self.connected:
            room = (_USB_BUFFER_BYTES if self.usb else _HOST_BUFFER_BYTES) - len(self.to_host)
            self.to_host += buffer[start : start + min(size, room)]
            if self.usb and size > room:
                clock.now_us += _USB_WAIT_US

    def receive(self, data: bytes) -> None:
        self.from_host += data[: _STDIN_BYTES - len(self.from_host)]

    def ipoll(self, timeout_ms: int) -> Iterable[Any]:
        return (self,) if self.from_host else ()

    def readinto(self, buffer: bytearray) -> None:
        for i in range(len(buffer)):
            buffer[i] = self.from_host.pop(0)


class Machine:
    """The modules `machine` and `neopixel`, with parts wired to the pins of a configuration."""

    def __init__(
        self,
        clock: Clock,
        wiring: dict[str, Any],
        accelerometers: dict[str, Accelerometer],
        thermometer: Thermometer | None,
        receiver: Receiver | None,
    ) -> None:
        self.clock, self.wiring = clock, wiring
        self.by_select_pin = {
            wiring[name]["cs"]: chip for name, chip in accelerometers.items() if wiring[name]
        }
        self.thermometer, self.receiver = thermometer, receiver
        self.selected: Accelerometer | None = None
        self.lit: list[tuple[int, ...]] = []
        self.watchdog_ms: int | None = None
        self.fed_us = 0
        self.Pin = _Pins(self)

    def freq(self, hz: int) -> None:
        """The costs do not depend on it."""

    def SPI(self, number: int, baudrate: int, polarity: int, phase: int, **pins: "_Pin") -> "_Spi":
        return _Spi(self, baudrate, polarity == phase and self._wired("spi", pins))

    def I2C(self, number: int, freq: int, timeout: int, **pins: "_Pin") -> "_I2c":
        return _I2c(self, freq, freq <= 100_000 and self._wired("thermometer", pins))

    def UART(self, number: int, baudrate: int, rx: int, tx: int, rxbuf: int, timeout: int) -> "_Uart":
        wired = self.wiring["gnss"] and self.wiring["gnss"]["rx"] == rx
        return _Uart(self.receiver if wired else None, baudrate, rxbuf)

    def NeoPixel(self, pin: "_Pin", count: int) -> "_Pixels":
        return _Pixels(self, count)

    def WDT(self, timeout: int) -> "Machine":
        self.watchdog_ms = timeout
        self.feed()
        return self

    def feed(self) -> None:
        self.fed_us = self.clock.now_us

    def watchdog_expired(self) -> bool:
        return self.watchdog_ms is not None and self.clock.now_us - self.fed_us > 1000 * self.watchdog_ms

    def _wired(self, section: str, pins: dict[str, "_Pin"]) -> bool:
        wires = self.wiring[section]
        return bool(wires) and all(wires[name] == pin.number for name, pin in pins.items())


class _Pins:
    OUT = 3

    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def __call__(self, number: int, mode: int = -1, value: int = 1) -> "_Pin":
        return _Pin(self._machine, number)


class _Pin:
    def __init__(self, machine: Machine, number: int) -> None:
        self.number = number
        self._machine = machine
        self._chip = machine.by_select_pin.get(number)

    def __call__(self, level: int) -> None:
        self._machine.selected = None if level else self._chip
        if self._chip:
            self._chip.select()


class _Spi:
    def __init__(self, machine: Machine, baud: int, wired: bool) -> None:
        self._machine, self._baud, self._wired = machine, baud, wired

    def write(self, sent: bytes) -> bytes:
        chip = self._machine.selected
        self._machine.clock.now_us += _SPI_CALL_US
        reply = chip.exchange(sent) if chip and self._wired else b"\xff" * len(sent)
        self._machine.clock.now_us += len(sent) * 8_000_000 // self._baud
        return reply

    def readinto(self, buffer: bytearray) -> None:
        buffer[:] = self.write(bytes(len(buffer)))

    def write_readinto(self, sent: bytes, buffer: bytearray) -> None:
        buffer[:] = self.write(sent)


class _I2c:
    def __init__(self, machine: Machine, hz: int, wired: bool) -> None:
        self._clock, self._hz = machine.clock, hz
        self._thermometer = machine.thermometer if wired else None

    def readfrom_mem_into(self, address: int, command: int, buffer: memoryview) -> None:
        self._clock.now_us += (3 + len(buffer)) * 10_000_000 // self._hz
        if self._thermometer is None:
            raise OSError(errno.ENODEV, "no acknowledge")
        buffer[:] = self._thermometer.read(address, command)[: len(buffer)]


class _Uart:
    def __init__(self, receiver: Receiver | None, baud: int, buffer_bytes: int) -> None:
        self._receiver, self._baud, self._buffer_bytes = receiver, baud, buffer_bytes
        self._buffer = bytearray()
        if receiver:
            receiver.transmitted(baud)  # sent before anyone listened

    def any(self) -> int:
        if self._receiver:
            self._buffer += self._receiver.transmitted(self._baud)[: self._buffer_bytes - len(self._buffer)]
        return len(self._buffer)

    def readinto(self, buffer: bytearray) -> int | None:
        size = min(len(buffer), len(self._buffer))
        buffer[:size] = self._buffer[:size]
        del self._buffer[:size]
        return size or None


class _Pixels(list[tuple[int, ...]]):
    def __init__(self, machine: Machine, count: int) -> None:
        super().__init__([(0, 0, 0)] * count)
        self._machine = machine

    def write(self) -> None:
        self._machine.clock.now_us += _PIXEL_US * len(self)
        self._machine.lit = list(self)
