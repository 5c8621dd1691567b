"""The real firmware on emulated hardware, in virtual time, behind the methods of a pyserial port."""

import errno
import heapq
import io
import json
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from rollwise.roller.recordings import Block
from rollwise.sim.clock import Clock
from rollwise.sim.machine import Console, Machine
from rollwise.sim.sensors import Accelerometer, Receiver, Thermometer
from rollwise.sim.tape import Tape
from rollwise_fw import board as firmware
from rollwise_fw import config as board_config
from rollwise_fw.core.analyzer import Analyzer
from rollwise_fw.core.measurement import NO_UNIT, RATE_HZ

_STEP_US = 3000  # the loop's bytecode
_ANALYSIS_US = 12_000  # for each channel
_COLLECTION_US = 20_000
_COLLECTION_EVERY_US = 7_000_000  # the loop makes no garbage; it must bear a collection all the same
_BOOT_US = 800_000
_FREE_HEAP_BYTES = 60_000  # not modelled
_BOOT_TEXT = b"rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"
_PROMPT = b"\r\nKeyboardInterrupt: \r\n>>> "


class EmulatedBoard:
    """A board whose accelerometers feel `blocks`. Time passes only while it is read, or in `run_for`.

    The recording starts with the board's sampling, and `time_s` and the sources count from there.
    `nmea(time_s)` gives the sentences of one fix, without line ends, and is asked `nmea_hz` times a second.
    `clock_errors` are the drum's and the cab's: 0.03 is 3 % fast. `config` is the text of the board's file;
    without it, just the parts that are given are configured. An "esp32s3" is on native USB, and needs
    acknowledgements. `drum`, `cab`, `thermometer` and `console` take faults, which `at` schedules.
    """

    timeout = 0.1  # of `read`, in virtual seconds

    def __init__(
        self,
        blocks: Iterable[Block],
        model: bytes | None = None,
        *,
        unit_known: bool = True,
        nmea: Callable[[float], Iterable[str]] | None = None,
        nmea_hz: float = 5.0,
        temperature: Callable[[float], float | None] | None = None,
        clock_errors: tuple[float, float] = (0.0, 0.0),
        chip: str = "esp32",
        config: bytes | None = None,
        analyzer: Callable[[Any], Any] = Analyzer,
    ) -> None:
        clock = self._clock = Clock()
        tape = self._tape = Tape(
            blocks, clock, (RATE_HZ * (1 + clock_errors[0]), RATE_HZ * (1 + clock_errors[1]))
        )
        self.drum = Accelerometer(tape, tape.drum, clock)
        self.cab = Accelerometer(tape, tape.cab, clock) if tape.cab else None
        self.thermometer = Thermometer(tape, temperature) if temperature else None
        receiver = Receiver(tape, nmea, nmea_hz) if nmea else None
        if config is None:
            absent = {"cab": self.cab, "thermometer": self.thermometer, "gnss": receiver}
            parts = {name: None for name, part in absent.items() if part is None}
            config = json.dumps({"gnss": {"baud": 115200}} | parts).encode()
        self.files = {board_config.CONFIG_FILE: config}
        if model is not None:
            self.files[board_config.MODEL_FILE] = model
        wiring = _wiring(config, chip)
        self._accelerometers = {"drum": self.drum} | ({"cab": self.cab} if self.cab else {})
        self.machine = Machine(clock, wiring, self._accelerometers, self.thermometer, receiver)
        self.console = Console(clock, usb=wiring["host"]["console"] == "usb")
        self.port = _Port(chip, self.machine, self.console, self.files)
        self._analyzer = lambda model: _TimedAnalyzer(analyzer(model), clock, 0 if unit_known else NO_UNIT)
        self._firmware: firmware.Board | None = None  # None at the prompt
        self._events: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()
        self._collection_due_us = _COLLECTION_EVERY_US
        self._finished = False
        self.at(0, self._start_firmware)  # later, so that faults can be there from the start

    @property
    def time_s(self) -> float:
        return self._tape.position_us() / 1e6

    @property
    def ended(self) -> bool:
        """The recording is over, and all that the board had to say has been read."""
        return self._finished

    @property
    def in_waiting(self) -> int:
        if not self.console.to_host:
            self.step()
        return len(self.console.to_host)

    def read(self, size: int = 1) -> bytes:
        deadline_us = self._clock.now_us + 1e6 * self.timeout
        waiting, data = self.console.to_host, bytearray()
        while True:
            part = waiting[: size - len(data)]
            del waiting[: len(part)]
            data += part
            # Past the end, the host gets its turn to acknowledge before the board's silence counts.
            over = self._finished or (data and self._is_over())
            if len(data) == size or over or self._clock.now_us >= deadline_us:
                return bytes(data)
            self.step()

    def write(self, data: bytes) -> int:
        if self.console.connected:
            if self._firmware and 3 in data:
                self._interrupt(self._firmware)
            elif self._firmware or self._tape.start_us is None:
                self.console.receive(data)
            elif 4 in data:  # Ctrl-D at the prompt
                self.restart()
        return len(data)

    def close(self) -> None:
        """There is nothing to release."""

    def at(self, time_s: float, action: Callable[[], object]) -> None:
        """Call `action` between two steps of the loop, once the recording has got that far."""
        heapq.heappush(self._events, (time_s, next(self._order), action))

    def run_for(self, duration_s: float) -> None:
        """Let time pass with the port open and nobody reading."""
        end_s = self.time_s + duration_s
        while self.time_s < end_s and not self._is_over():
            self.step()

    def stall(self, duration_s: float) -> None:
        """Hold the processor, as a write to flash would."""
        self._clock.now_us += round(1e6 * duration_s)

    def restart(self) -> None:
        """A reset, perhaps in the middle of a frame. The recording plays on meanwhile."""
        self.machine.watchdog_ms = None
        self.console.from_host.clear()
        self.console.write(_BOOT_TEXT, 0, len(_BOOT_TEXT))
        self._clock.now_us += _BOOT_US
        self._start_firmware()

    def step(self) -> None:
        """One turn of the firmware's loop."""
        clock, written_bytes = self._clock, self.console.written_bytes
        while self._events and self._events[0][0] <= self.time_s:
            heapq.heappop(self._events)[2]()
        if self.machine.watchdog_expired():
            self.restart()
        for chip in self._accelerometers.values():
            chip.sample()
        over = self._is_over()
        if clock.now_us >= self._collection_due_us:
            self._collection_due_us = clock.now_us + _COLLECTION_EVERY_US
            clock.now_us += _COLLECTION_US
        clock.now_us += _STEP_US
        if self._firmware:
            self._firmware.step()
        self._finished = over and self.console.written_bytes == written_bytes and not self.console.to_host

    def _is_over(self) -> bool:
        return self._clock.now_us >= self._clock.end_us

    def _start_firmware(self) -> None:
        self._firmware = firmware.Board(self.port, self._analyzer)
        self._firmware.start()
        self._tape.start()  # if no sensor has been started

    def _interrupt(self, running: firmware.Board) -> None:
        running.stop()
        self._firmware = None
        self.console.from_host.clear()
        self.console.write(_PROMPT, 0, len(_PROMPT))


def _wiring(config: bytes, chip: str) -> dict[str, Any]:
    try:
        return board_config.parse(config, chip)
    except ValueError:  # for the firmware to report
        return board_config.defaults(chip)


class _Port:
    """Stands in for `rollwise_fw.board.Port`. Its files cannot be written."""

    def __init__(self, chip: str, machine: Machine, console: Console, files: dict[str, bytes]) -> None:
        self.chip = chip
        self.runtime = f"emulated {chip}"
        self.machine = self.neopixel = machine
        self.clock = machine.clock
        self.stdin = self.stdout = self.poller = console
        self._files = files

    def open(self, name: str, mode: str) -> io.BufferedReader:
        if name not in self._files:
            raise OSError(errno.ENOENT, name)
        return io.BufferedReader(io.BytesIO(self._files[name]))

    def free_heap_bytes(self) -> int:
        return _FREE_HEAP_BYTES

    def unload(self, *modules: object) -> None:
        """The host shares them, so they stay."""


class _TimedAnalyzer:
    """Charges for the analysis, and adds what only a recording can say: that its unit is unknown."""

    def __init__(self, analyzer: Any, clock: Clock, flags: int) -> None:
        self._analyzer, self._clock, self._flags = analyzer, clock, flags
        self.measurement, self.verdict = analyzer.measurement, analyzer.verdict

    def process(self, drum: Any, cab: Any, flags: int, drum_rate_dhz: int, cab_rate_dhz: int) -> None:
        self._clock.now_us += _ANALYSIS_US * (1 if cab is None else 2)
        self._analyzer.process(drum, cab, flags | self._flags, drum_rate_dhz, cab_rate_dhz)
