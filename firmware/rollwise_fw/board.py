"""Wires the firmware to a board: reads its files, opens its buses, and runs the loop under a watchdog."""

import gc
import json

from rollwise_fw import __version__, config
from rollwise_fw.channel import Channel
from rollwise_fw.console import Console
from rollwise_fw.core import judge, model_file, protocol, self_test
from rollwise_fw.core.analyzer import Analyzer
from rollwise_fw.drivers import gnss, mlx90614
from rollwise_fw.drivers.icm42688 import Icm42688
from rollwise_fw.drivers.level_bar import LevelBar
from rollwise_fw.loop import Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WATCHDOG_MS = 3000
# The watchdog cannot be stopped, and must not fire while mpremote copies files.
PROMPT_WATCHDOG_MS = 3_600_000
_CRASH_PAUSE_MS = 3000
_IDLE_MS = 50
_I2C_TIMEOUT_US = 5000  # the default of 50 ms would take much of the FIFO's time
_ENOENT = 2


class Port:
    """All that the firmware asks of MicroPython. The emulated board offers the same."""

    def __init__(self) -> None:
        import select
        import sys
        import time

        import machine
        import neopixel

        described = sys.implementation._machine  # "Generic ESP32S3 module with ESP32S3"
        self.chip = described.split()[-1].lower().replace("-", "")
        self.runtime = f"MicroPython {'.'.join(map(str, sys.implementation.version[:3]))} on {described}"
        self.machine, self.neopixel, self.clock = machine, neopixel, time
        self.stdin, self.stdout = sys.stdin.buffer, sys.stdout.buffer  # type: ignore[attr-defined]
        self.poller = select.poll()
        self.poller.register(sys.stdin, select.POLLIN)
        self.open = open
        self.free_heap_bytes = gc.mem_free
        self.collect = gc.collect
        self.print_exception = sys.print_exception


class Board:
    def __init__(self, port: "Any", make_analyzer: "Any" = Analyzer) -> None:
        self._port = port
        self._make_analyzer = make_analyzer
        self._bar = self._loop = None

    def start(self) -> None:
        port = self._port
        port.machine.freq(240_000_000)
        problems = []
        settings = self._read_config(problems)
        passed = self_test.passes()
        port.collect()
        model, analyzer, simulated = self._load_model(problems)
        said = {
            "protocol": protocol.VERSION,
            "firmware": __version__,
            "runtime": port.runtime,
            "self_test_passed": passed,
            "model_crc32": model.crc32 if model else None,
            "problem": "; ".join(problems)[:400] or None,
        }
        greeting = json.dumps(said).encode() + b"\n" + (model.card if model else b"")
        usb = (settings or config.defaults(port.chip))["host"]["console"] == "usb"
        self._console = Console(port.stdin, port.stdout, port.poller, port.clock, usb, greeting)
        # With a refused configuration the wiring is unknown, so no pin is driven.
        if settings:
            levels = model.settings[judge.EDGE_COUNT] + 1 if model else 0
            self._bar = self._open_bar(settings["leds"], levels, simulated)
            self._loop = Loop(
                self._open_channels(settings),
                analyzer,
                passed,
                self._console,
                port.clock,
                port.free_heap_bytes,
                self._bar,
                self._open_thermometer(settings["thermometer"]),
                self._open_gnss(settings["gnss"]),
            )
        self._watchdog = port.machine.WDT(timeout=WATCHDOG_MS)
        port.collect()
        if self._loop:
            self._loop.start()

    def step(self) -> None:
        self._watchdog.feed()
        if self._loop:
            self._loop.step()
        else:
            self._console.serve(_IDLE_MS)

    def stop(self) -> None:
        self._port.machine.WDT(timeout=PROMPT_WATCHDOG_MS).feed()
        if self._bar:
            self._bar.clear()

    def _read(self, name: str) -> "bytes | None":
        try:
            with self._port.open(name, "rb") as file:
                size = file.seek(0, 2)  # a read of unknown size grows its buffer, and needs twice the heap
                file.seek(0)
                return file.read(size)
        except OSError as error:
            if error.errno == _ENOENT:
                return None
            raise

    def _read_config(self, problems: "list[str]") -> "dict[str, Any] | None":
        try:
            return config.parse(self._read(config.CONFIG_FILE), self._port.chip)
        except (ValueError, OSError, MemoryError) as error:
            problems.append(f"{config.CONFIG_FILE} was refused: {error}")
            return None

    def _load_model(self, problems: "list[str]") -> "tuple[Any, Any, bool]":
        """The model, its analyzer, and whether it is a simulated one."""
        try:
            data = self._read(config.MODEL_FILE)
            if data is not None:
                model = model_file.load(data)
                return model, self._make_analyzer(model), _says_simulated(model.card)
        except (ValueError, OSError, MemoryError) as error:
            problems.append(f"{config.MODEL_FILE} was refused: {error}")
        data = model = None
        self._port.collect()
        return None, self._make_analyzer(None), False

    def _open_channels(self, settings: "dict[str, Any]") -> "list[Channel]":
        machine, wires = self._port.machine, settings["spi"]
        pin = machine.Pin
        fitted = [settings[name] for name in ("drum", "cab") if settings[name]]
        selects = [pin(sensor["cs"], pin.OUT, value=1) for sensor in fitted]
        spi = machine.SPI(
            1 if self._port.chip == "esp32s3" else 2,
            baudrate=wires["hz"],
            polarity=0,
            phase=0,
            sck=pin(wires["sck"]),
            mosi=pin(wires["mosi"]),
            miso=pin(wires["miso"]),
        )
        return [
            Channel(Icm42688(spi, select), config.AXES.index(sensor["axis"]), self._port.clock)
            for sensor, select in zip(fitted, selects)
        ]

    def _open_bar(self, leds: "dict[str, int] | None", levels: int, simulated: bool) -> "LevelBar | None":
        if leds is None:
            return None
        pixels = self._port.neopixel.NeoPixel(self._port.machine.Pin(leds["pin"]), leds["count"])
        bar = LevelBar(pixels, leds["brightness"], levels, simulated)
        bar.clear()
        return bar

    def _open_thermometer(self, wires: "dict[str, int] | None") -> "mlx90614.Mlx90614 | None":
        if wires is None:
            return None
        machine = self._port.machine
        scl, sda = machine.Pin(wires["scl"]), machine.Pin(wires["sda"])
        return mlx90614.Mlx90614(
            machine.I2C(0, scl=scl, sda=sda, freq=mlx90614.BUS_HZ, timeout=_I2C_TIMEOUT_US)
        )

    def _open_gnss(self, wires: "dict[str, int] | None") -> "gnss.Gnss | None":
        if wires is None:
            return None
        uart = self._port.machine.UART(
            1, baudrate=wires["baud"], rx=wires["rx"], tx=wires["tx"], rxbuf=gnss.RECEIVE_BYTES, timeout=0
        )
        return gnss.Gnss(uart)


def _says_simulated(card: bytes) -> bool:
    said = json.loads(card)
    if not isinstance(said, dict) or "simulated" not in said:
        raise ValueError("its card is damaged")
    return said["simulated"]


def main(port: "Any" = None) -> None:
    """Run until Ctrl-C. After a crash, leave time for a Ctrl-C, and then start afresh."""
    port = port or Port()
    board = Board(port)
    try:
        try:
            board.start()
            while True:
                board.step()
        finally:
            board.stop()
    except Exception as error:
        port.print_exception(error)
        port.clock.sleep_ms(_CRASH_PAUSE_MS)
        port.machine.reset()
