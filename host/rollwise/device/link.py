"""A conversation with a running board: read its messages, acknowledge them, and send it commands."""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

from rollwise.device.decode import Counters, Decoder
from rollwise.device.messages import Greeting, Message, Status
from rollwise.device.ports import PortError, close_port, find_port, open_port
from rollwise.errors import RollwiseError
from rollwise_fw.core import protocol

__all__ = ["Health", "Link", "PortError", "find_port"]

ASK_AGAIN_S = 1.0
GREETING_PATIENCE_S = 10.0  # opening the port may restart the board


@dataclass(slots=True)
class Health(Counters):
    received_bytes: int = 0
    silent_s: float = 0.0  # since the last intact frame, or since the link was opened


class Link:
    """Opens a port or pyserial URL (None finds the board), or wraps an object with `read` and `write`.

    Call `read` without long pauses: a board on native USB drops what is not acknowledged. A port that is
    missing, busy, forbidden or gone raises PortError.
    """

    def __init__(self, port: str | Any | None = None) -> None:
        port = find_port() if port is None else port
        self._opened = isinstance(port, str)
        self.name: str = port if isinstance(port, str) else "the emulated board"
        # A socket does not say how much is waiting: ask it for much, and wait little.
        self._least_bytes = 4096 if "://" in self.name else 1
        timeout_s = 0.1 if self._least_bytes == 1 else 0.01
        self._stream: Any = open_port(self.name, timeout_s) if self._opened else port
        self.greeting: Greeting | None = None  # since the board last started
        self._decoder = Decoder()
        self._received_bytes = 0
        self._heard_at = time.monotonic()
        self._asked_at = -ASK_AGAIN_S
        self._wants_raw = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def health(self) -> Health:
        silent_s = time.monotonic() - self._heard_at
        return Health(
            **asdict(self._decoder.counters), received_bytes=self._received_bytes, silent_s=silent_s
        )

    def read(self) -> list[Message]:
        """Return what has arrived, after waiting a tenth of a second at most."""
        if self.greeting is None and time.monotonic() - self._asked_at >= ASK_AGAIN_S:
            self._ask_for_greeting()
        try:
            data = self._stream.read(max(self._least_bytes, getattr(self._stream, "in_waiting", 4096)))
        except OSError:
            raise PortError(f"The board on {self.name} is gone. Check its cable and its power.") from None
        self._received_bytes += len(data)
        counters = self._decoder.counters
        frames, restarts = counters.frames, counters.restarts
        messages = self._decoder.feed(data)
        self._write(self._decoder.acknowledgement())
        if counters.frames != frames:
            self._heard_at = time.monotonic()
        if counters.restarts != restarts:
            self.greeting = None
        for message in messages:
            self._notice(message)
        return messages

    def wait_for_greeting(self, patience_s: float = GREETING_PATIENCE_S) -> Greeting:
        """Read, and discard, until the board has said what it is."""
        deadline = time.monotonic() + patience_s
        while self.greeting is None:
            if time.monotonic() > deadline:
                seen = "sent no Rollwise frames" if self._received_bytes else "is silent"
                raise RollwiseError(
                    f"The board on {self.name} {seen}. Press its reset button; "
                    "if that does not help, install the firmware with `rollwise flash`."
                )
            self.read()
        return self.greeting

    def send(self, kind: int, payload: bytes = b"") -> None:
        self._write(protocol.command(kind, payload))

    def stream_raw(self, wanted: bool) -> None:
        """Ask for raw samples. The request outlasts a lost command and a restart of the board."""
        self._wants_raw = wanted
        self.send(protocol.RAW_ON if wanted else protocol.RAW_OFF)

    def close(self) -> None:
        """Close a port that this link opened. A wrapped object stays its owner's."""
        if self._wants_raw:
            self.stream_raw(False)
        if self._opened:
            close_port(self._stream)

    def _notice(self, message: Message) -> None:
        if isinstance(message, Greeting):
            if message.protocol != protocol.VERSION:
                raise RollwiseError(
                    f"The board on {self.name} runs Rollwise {message.firmware} with protocol "
                    f"{message.protocol}, and this release speaks {protocol.VERSION}. Run `rollwise flash`."
                )
            self.greeting = message
        elif isinstance(message, Status):
            if self.greeting is None:
                self._ask_for_greeting()
            if self._wants_raw:
                self.send(protocol.RAW_ON)

    def _ask_for_greeting(self) -> None:
        self._asked_at = time.monotonic()
        self.send(protocol.GREET)

    def _write(self, data: bytes) -> None:
        # If the port has gone, the next read says so, and what was read before is not lost.
        with suppress(OSError):
            self._stream.write(data)
