"""Finding, opening and closing the board's serial port."""

import errno
import os
import time
from contextlib import suppress
from pathlib import Path

import serial
from serial.tools import list_ports

from rollwise.errors import RollwiseError
from rollwise_fw.core.protocol import BAUD

# Espressif's own USB, and the bridges on ESP32 boards: Silicon Labs, WCH and FTDI.
BOARD_VENDORS = (0x303A, 0x10C4, 0x1A86, 0x0403)


class PortError(RollwiseError):
    """The port is missing, busy, forbidden or has vanished. It may be worth trying again."""


def board_ports() -> dict[str, str]:
    """The ports that may be an ESP32, each with its description."""
    return {port.device: port.description for port in list_ports.comports() if port.vid in BOARD_VENDORS}


def find_port() -> str:
    """Return the one port that looks like an ESP32."""
    ports = board_ports()
    if not ports:
        raise PortError(
            "No ESP32 was found on USB. Plug it in with a data cable (some cables only charge), "
            "or name its port with --port."
        )
    if len(ports) > 1:
        listed = ", ".join(f"{name} ({description})" for name, description in sorted(ports.items()))
        raise PortError(f"Several ports could be the board: {listed}. Name one with --port.")
    return next(iter(ports))


def wait_for_port(name: str, other_ports: set[str], patience_s: float = 15) -> str:
    """Return the port of a board that has restarted: on native USB it goes, and may return renamed."""
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        for candidate in (name, *sorted(board_ports().keys() - other_ports)):
            if _is_there(candidate):
                time.sleep(0.3)  # its permissions are set after it appears
                return candidate
        time.sleep(0.2)
    raise PortError(f"{name} did not come back after a restart. Plug the board in, and try again.")


def _is_there(name: str) -> bool:
    if os.name == "nt" and "://" not in name:
        return any(name.upper().endswith(port.device) for port in list_ports.comports())
    return "://" in name or Path(name).exists()


def open_port(name: str, timeout_s: float) -> serial.SerialBase:
    """Open a port or pyserial URL. RTS is never on without DTR, which would reset the chip."""
    try:
        port = serial.serial_for_url(
            name, BAUD, timeout=timeout_s, write_timeout=2, exclusive=True, do_not_open=True
        )
        if os.name == "nt":
            # A Windows driver may raise the two lines in either order, so raise them ourselves.
            port.rts = port.dtr = False
            port.open()
            port.dtr = True
            port.rts = True
        else:
            port.open()
    except (OSError, ValueError) as error:
        raise PortError(_why_not_open(name, error)) from None
    return port


def close_port(port: serial.SerialBase) -> None:
    with suppress(OSError):  # a pseudo-terminal has no such line, and an unplugged port has nothing
        port.rts = False
    with suppress(OSError):
        port.close()


def _why_not_open(name: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    # On Windows pyserial keeps only the cause's text, and access is denied when the port is in use.
    if code == errno.ENOENT or "FileNotFoundError" in str(error):
        others = ", ".join(sorted(board_ports()))
        cure = f"A board may be on {others}." if others else "Check the name and the USB cable."
        return f"There is no serial port {name}. {cure}"
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return f"{name} is in use by another program. Close any monitor, terminal or IDE that has it open."
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"You may not open {name}. Join the group that owns it "
            "(usually `sudo usermod -aG dialout $USER`), then log in again."
        )
    return f"Cannot open {name} as a serial port ({error}). Check the name given with --port."
