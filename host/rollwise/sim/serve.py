"""The emulated board on a real port: a pseudo-terminal, or a socket on loopback where there is none."""

import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from rollwise.sim.board import EmulatedBoard

_POLL_S = 0.005
_SETTLE_S = 0.2  # pyserial empties a port just after opening it
_LINGER_S = 3.0
_CATCH_UP_S = 1.0


class SocketLine:
    """Serves one client at a time. `receive` is None, and `send` loses all, while there is none."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self._client: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def receive(self) -> bytes | None:
        try:
            if self._client is None:
                self._client = self._listener.accept()[0]
                self._client.setblocking(False)
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if data := self._client.recv(4096):
                return data
        except BlockingIOError:
            return b"" if self._client else None
        except ConnectionError:
            pass
        self._hang_up()
        return None

    def send(self, data: bytes) -> int:
        try:
            return self._client.send(data) if self._client else len(data)
        except BlockingIOError:
            return 0
        except ConnectionError:
            return len(data)

    def is_drained(self) -> bool:
        """A socket does not tell, so the client is given all of the lingering time."""
        return False

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


class TerminalLine:
    """The same on a pseudo-terminal, whose far end is left closed so that a client shows."""

    def __init__(self) -> None:
        import tty

        self._near, far = os.openpty()
        tty.setraw(far)
        self.name = os.ttyname(far)
        os.close(far)
        os.set_blocking(self._near, False)

    def receive(self) -> bytes | None:
        try:
            return os.read(self._near, 4096) or None
        except BlockingIOError:
            return b""
        except OSError:
            return None

    def send(self, data: bytes) -> int:
        try:
            return os.write(self._near, data)
        except BlockingIOError:
            return 0
        except OSError:
            return len(data)

    def is_drained(self) -> bool:
        import select

        with suppress(OSError):
            far = os.open(self.name, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
            try:
                return not select.select([far], [], [], 0)[0]
            finally:
                os.close(far)
        return False

    def close(self) -> None:
        os.close(self._near)


Line = SocketLine | TerminalLine


def open_line(use_socket: bool = False) -> Line:
    return SocketLine() if use_socket or sys.platform == "win32" else TerminalLine()


def play(board: EmulatedBoard, line: Line, speed: float, stop: threading.Event) -> None:
    """Wait for a client, as a board restarts when its port is opened, and run to the recording's end.

    In real time, a client that does not read loses frames, as with a board. Any faster, it is waited for.
    """
    while (heard := line.receive()) is None:
        if stop.wait(10 * _POLL_S):
            return
    board.write(heard)
    stop.wait(_SETTLE_S)
    origin_s = time.monotonic()
    unsent = b""
    while (unsent or not board.ended) and not stop.is_set():
        heard = line.receive()
        board.write(heard or b"")
        data = unsent or board.read(board.in_waiting)
        sent_bytes = line.send(data) if data and heard is not None else len(data)
        unsent = data[sent_bytes:] if speed > 1 else b""
        ahead_s = origin_s + board.time_s / speed - time.monotonic()
        origin_s += max(0, -ahead_s - _CATCH_UP_S)
        # Virtual time must not run on before an acknowledgement has had real time to arrive.
        stop.wait(max(ahead_s, _POLL_S) if unsent or (data and board.console.usb) else ahead_s)
    _linger(line, stop)


def _linger(line: Line, stop: threading.Event) -> None:
    """Closing the line would take from the client what it has not read yet."""
    deadline_s = time.monotonic() + _LINGER_S
    while not stop.wait(_SETTLE_S) and time.monotonic() < deadline_s:
        if line.receive() is None or line.is_drained():
            return


@contextmanager
def serve(board: EmulatedBoard, speed: float = 1.0, use_socket: bool = False) -> Iterator[str]:
    """Play the board in a thread, and yield the name or URL that pyserial opens."""
    stop = threading.Event()
    with closing(open_line(use_socket)) as line, ThreadPoolExecutor(1) as thread:
        playing = thread.submit(play, board, line, speed, stop)
        try:
            yield line.name
        finally:
            stop.set()
        playing.result()
