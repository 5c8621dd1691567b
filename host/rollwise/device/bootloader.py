"""The chip's ROM bootloader, through esptool. esptool is GPL, so it runs as a subprocess."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rollwise.device.image import CHIPS, ESP32, Chip
from rollwise.errors import RollwiseError
from rollwise.progress import Progress, silent

MIN_FLASH_MB = 4  # the stock images keep their files above 2 MB
WRITE_BAUD = 460_800


@dataclass(frozen=True)
class Bootloader:
    """A chip that waits in its bootloader until `write` or `leave` restarts it."""

    port: str
    chip: Chip
    reset: str  # how esptool restarts it

    @classmethod
    def enter(cls, port: str) -> Self:
        output = _esptool(port, "--after", "no-reset", "flash-id")
        found = re.search(r"^Connected to (\S+) on ", output, re.MULTILINE)
        name = found[1] if found else "unknown chip"
        chip = next((chip for chip in CHIPS if chip.name == name), None)
        if chip is None:
            raise RollwiseError(
                f"The board on {port} is an {name}, and Rollwise runs on the ESP32 and ESP32-S3 only. "
                "Nothing was erased; press the board's reset button."
            )
        size = re.search(r"Detected flash size: (\d+)MB", output)
        if size and int(size[1]) < MIN_FLASH_MB:
            raise RollwiseError(
                f"The board on {port} has {size[1]} MB of flash, and Rollwise needs {MIN_FLASH_MB}. "
                "Nothing was erased; press the board's reset button."
            )
        # After entry by the BOOT button, a reset over native USB would land in the bootloader again.
        native_usb = "USB mode:" in output and chip != ESP32
        return cls(port, chip, "watchdog-reset" if native_usb else "hard-reset")

    def is_blank(self) -> bool:
        """True if the flash holds no bootloader, and so no program."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "start.bin")
            self._run("no-reset", "read-flash", hex(self.chip.offset), "0x1000", str(path))
            return set(path.read_bytes()) == {0xFF}

    def write(self, image: Path, progress: Progress) -> None:
        """Erase everything, write the image and start it."""
        arguments = ("write-flash", "--erase-all", hex(self.chip.offset), str(image.absolute()))
        self._run(self.reset, "--baud", str(WRITE_BAUD), *arguments, progress=progress)

    def leave(self) -> None:
        self._run(self.reset, "read-mac")

    def _run(self, after: str, *arguments: str, progress: Progress = silent) -> None:
        _esptool(self.port, "--chip", self.chip.key, "--after", after, *arguments, progress=progress)


def _esptool(port: str, *arguments: str, progress: Progress = silent) -> str:
    lines = []
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "esptool", "--port", port, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1", "COLUMNS": "500"},
    ) as process:
        for line in process.stdout or ():
            lines.append(line)
            if percent := re.search(r"Writing at .*?([\d.]+) ?%", line):
                progress(float(percent[1]), 100)
    if process.returncode:
        said = [line.strip() for line in lines if "error" in line.lower()] or lines[-1:]
        raise RollwiseError(
            f"esptool failed on {port}: {' '.join(said[-1:]).strip().rstrip('.')}. Hold the board's BOOT "
            "button, tap its reset button, let go, and flash again (the port's name may change)."
        )
    return "".join(lines)
