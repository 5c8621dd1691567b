"""The firmware's entry point: reads the board's files, and runs the loop under a watchdog."""

import gc
import sys

from rollwise_fw.config import CONFIG_FILE, MODEL_FILE
from rollwise_fw.core.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WATCHDOG_MS = 3000
# The watchdog cannot be stopped, and must not fire while mpremote copies files.
PROMPT_WATCHDOG_MS = 3_600_000
_CRASH_PAUSE_MS = const(3000)
# Collecting only when the heap is full would scatter what start-up keeps, leaving no room for buffers.
_GARBAGE_BYTES = const(2048)
_IDLE_MS = const(50)
_ENOENT = const(2)


class Port:
    """All that the firmware asks of MicroPython. The emulated board offers the same."""

    def __init__(self) -> None:
        import select
        import time

        import machine
        import neopixel

        gc.threshold(_GARBAGE_BYTES)
        described = sys.implementation._machine  # "Generic ESP32S3 module with ESP32S3"
        self.chip = described.split()[-1].lower().replace("-", "")
        self.runtime = f"MicroPython {'.'.join(map(str, sys.implementation.version[:3]))} on {described}"
        self.machine, self.neopixel, self.clock = machine, neopixel, time
        self.stdin, self.stdout = sys.stdin.buffer, sys.stdout.buffer  # type: ignore[attr-defined]
        self.poller = select.poll()
        self.poller.register(sys.stdin, select.POLLIN)
        self.open = open
        self.free_heap_bytes = gc.mem_free
        self.print_exception = sys.print_exception

    def unload(self, *modules: "Any") -> None:
        """Give back the heap of code that has done its work. A soft reset loads it again."""
        for module in modules:
            package, name = module.__name__.rsplit(".", 1)
            delattr(sys.modules[package], name)
            del sys.modules[module.__name__]
            # Emptied too, since a stale pointer on the stack is enough to keep it.
            for name in dir(module):
                if not name.startswith("__"):
                    delattr(module, name)
        gc.collect()


class Board:
    def __init__(self, port: "Any", make_analyzer: "Any" = None) -> None:
        self._port = port
        self._make_analyzer = make_analyzer
        self._bar = self._loop = None

    def start(self) -> None:
        port = self._port
        port.machine.freq(240_000_000)
        # A model needs up to 30 kB in one piece, so it is read before imports have broken up the heap.
        port.unload()
        model_data = self._read(MODEL_FILE)
        from rollwise_fw import startup

        self._console, self._loop, self._bar = startup.assemble(
            port, self._read(CONFIG_FILE), model_data, self._make_analyzer
        )
        port.unload(startup)
        self._watchdog = port.machine.WDT(timeout=WATCHDOG_MS)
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
        """None when there is no such file. One that cannot be read is empty, and so refused as damaged."""
        try:
            with self._port.open(name, "rb") as file:
                size = file.seek(0, 2)  # a read of unknown size grows its buffer, and needs twice the heap
                file.seek(0)
                return file.read(size)
        except OSError as error:
            return None if error.errno == _ENOENT else b""
        except MemoryError:
            return b""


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
