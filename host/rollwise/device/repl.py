"""MicroPython's raw REPL and the board's files, through mpremote."""

import ast
import base64
import hashlib
import io
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, cast

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport
from serial import SerialBase

from rollwise.device.ports import PortError, close_port, open_port
from rollwise.errors import RollwiseError
from rollwise.progress import Progress

CHUNK_BYTES = 1536  # 2 kB as base64, which at 115200 baud is half the time of escaped bytes
ANSWER_S = 2

# Runs on the board, whose MicroPython may be years old.
HELPERS = """
import binascii, hashlib, os, sys

def walk(folder):
    for entry in list(os.ilistdir(folder or "/")):
        path = folder + "/" + entry[0]
        if entry[1] == 0x4000:
            yield from walk(path)
        yield path, entry[1] == 0x4000

def chunks(path):
    with open(path, "rb") as file:
        chunk = file.read(768)
        while chunk:
            yield chunk
            chunk = file.read(768)

def digest(path):
    state = hashlib.sha256()
    for chunk in chunks(path):
        state.update(chunk)
    return state.digest()

def exists(path):
    try:
        return bool(os.stat(path))
    except OSError:
        return False

def remove(folder):
    if exists(folder):
        for path, is_folder in walk(folder):
            (os.rmdir if is_folder else os.remove)(path)
        os.rmdir(folder)

def create(path):
    parts = path.split("/")
    for count in range(2, len(parts)):
        if not exists("/".join(parts[:count])):
            os.mkdir("/".join(parts[:count]))
    return open(path, "wb")
"""


class Repl:
    """A board whose program has been stopped. Paths are absolute."""

    def __init__(self, transport: SerialTransport) -> None:
        self._transport = transport
        self._run(HELPERS)

    def runtime(self) -> tuple[str, str]:
        """MicroPython's version, such as `1.29`, and its name for the board and chip."""
        version, machine = self._value("sys.implementation.version, os.uname().machine")
        return f"{version[0]}.{version[1]}", machine

    def unique_id(self) -> str:
        return self._value("__import__('machine').unique_id()").hex()

    def names(self) -> list[str]:
        """What the top folder holds."""
        return self._value("os.listdir('/')")

    def digests(self, folder: str) -> dict[str, bytes]:
        """The SHA-256 of every file under a folder."""
        return self._value(f"{{path: digest(path) for path, is_folder in walk({folder!r}) if not is_folder}}")

    def read(self, path: str) -> bytes | None:
        if not self._value(f"exists({path!r})"):
            return None
        lines = self._run(f"for chunk in chunks({path!r}): print(binascii.b2a_base64(chunk).decode())")
        return b"".join(map(base64.b64decode, lines.split()))

    def write(self, path: str, data: bytes, progress: Progress) -> None:
        self._run(f"file = create({path!r})")
        for start in range(0, len(data), CHUNK_BYTES):
            text = base64.b64encode(data[start : start + CHUNK_BYTES])
            self._run(f"file.write(binascii.a2b_base64({text!r}))")
            progress(start, len(data))
        self._run("file.close()")
        self._verify(path, data)

    def copy(self, source: str, path: str, data: bytes) -> None:
        """Write `data` from a file on the board that already holds it."""
        self._run(f"with create({path!r}) as file:\n for chunk in chunks({source!r}): file.write(chunk)")
        self._verify(path, data)

    def rename(self, source: str, path: str) -> None:
        self._run(f"os.rename({source!r}, {path!r})")

    def remove_folder(self, folder: str) -> None:
        self._run(f"remove({folder!r})")

    def _verify(self, path: str, data: bytes) -> None:
        if self._value(f"digest({path!r})") != hashlib.sha256(data).digest():
            raise TransportError(f"{path} arrived damaged")

    def _run(self, code: str) -> bytes:
        try:
            return self._transport.exec(code)
        except (struct.error, UnicodeError):
            raise TransportError("its answer was cut short or garbled") from None

    def _value(self, expression: str) -> Any:
        try:
            return ast.literal_eval(self._run(f"print(repr(({expression})))").decode().strip())
        except (SyntaxError, ValueError):
            raise TransportError("its answer was garbled") from None


@contextmanager
def stopped_board(port: str, patience_s: float) -> Iterator[Repl | None]:
    """Stop whatever runs, and restart it on the way out. Yields None if MicroPython does not answer."""
    try:
        transport = SerialTransport(port, timeout=ANSWER_S)
    except (TransportError, ValueError):
        close_port(open_port(port, 0))  # raises the reason, which mpremote drops
        raise PortError(f"Cannot open {port}. Plug the board in again.") from None
    try:
        yield Repl(transport) if _interrupt(transport, patience_s) else None
    except TransportExecError as error:
        said = error.error_output.strip().splitlines()[-1]
        full = "ENOSPC" in said or said.endswith(": 28")
        cure = "Its flash is full: delete some files with mpremote" if full else "Flash it again"
        raise RollwiseError(f"The board on {port} reported `{said}`. {cure}.") from None
    except (TransportError, OSError) as error:
        raise PortError(
            f"The link to {port} failed ({error}). The board holds either what it held or the whole update. "
            "Check the cable, and flash again."
        ) from None
    finally:
        if transport.in_raw_repl:
            _restart(transport)
        close_port(cast("SerialBase", transport.serial))


def _interrupt(transport: SerialTransport, patience_s: float) -> bool:
    # Opening the port may reset the board, and Ctrl-C is lost until MicroPython has started.
    deadline = time.monotonic() + patience_s
    with suppress(OSError):  # a blank chip on native USB restarts endlessly, and its port with it
        while time.monotonic() < deadline:
            with suppress(TransportError), redirect_stdout(io.StringIO()):  # mpremote prints what it got
                transport.enter_raw_repl(timeout_overall=ANSWER_S)
                return True
    return False


def _restart(transport: SerialTransport) -> None:
    """A hard reset, since a soft one leaves the watchdog armed."""
    with suppress(OSError):
        # Ctrl-C abandons a command that was half sent.
        transport.serial.write(b"\x03\x03")
        time.sleep(0.1)
        transport.serial.write(b"\x01import machine; machine.reset()\x04")
        time.sleep(0.1)
