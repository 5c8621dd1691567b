"""A GNSS receiver on one of the host's own serial ports."""

import queue
import threading
import time
from typing import Self

import serial

from rollwise.device.ports import PortError, close_port, open_port

RETRY_S = 1.0
SILENCE_S = 3.0
MAX_LINE_BYTES = 512
BAUDS = (9600, 115_200, 38_400, 4800, 19_200, 57_600, 230_400, 460_800)  # the commonest first


class Receiver:
    """Reads in a thread of its own, so that each sentence gets the time at which it came.

    While no sentence comes it tries one speed after another, and it reopens a port that has gone.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.problem: str | None = None
        self._lines: queue.SimpleQueue[tuple[float, str]] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._baud_index = 0
        self._thread = threading.Thread(target=self._run, args=(open_port(name, 0.1),), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def lines(self) -> list[tuple[float, str]]:
        """What came since the last call, each with its time.monotonic()."""
        return [self._lines.get() for _ in range(self._lines.qsize())]

    def _run(self, port: serial.SerialBase | None) -> None:
        while not self._closing.is_set():
            try:
                port = port or open_port(self.name, 0.1)
                self._listen(port)
            except (OSError, PortError):
                self.problem = f"The GNSS receiver on {self.name} is gone. Check its cable."
                if port:
                    close_port(port)
                port = None
                self._closing.wait(RETRY_S)
        if port:
            close_port(port)

    def _listen(self, port: serial.SerialBase) -> None:
        """Return when this speed gives no sentences."""
        port.baudrate = BAUDS[self._baud_index]
        heard_at, pending = time.monotonic(), b""
        while not self._closing.is_set():
            *lines, pending = (
                pending[-MAX_LINE_BYTES:] + port.read(max(1, getattr(port, "in_waiting", 1)))
            ).split(b"\n")
            now = time.monotonic()
            for line in lines:
                if b"GGA," in line or b"RMC," in line:
                    self._lines.put((now, line.decode("latin-1")))
                    heard_at, self.problem = now, None
            if now - heard_at > SILENCE_S:
                self.problem = (
                    f"No GGA or RMC sentences come from {self.name}. "
                    "Check the receiver's power and cable, and that it is set to send them."
                )
                self._baud_index = (self._baud_index + 1) % len(BAUDS)
                return
