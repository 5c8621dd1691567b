"""Compile the firmware to the .mpy files that go on a board."""

import subprocess
import tempfile
from pathlib import Path

import mpy_cross

from rollwise.device.bundle import PACKAGE, bundles
from rollwise.errors import RollwiseError


def compile_firmware(folder: Path, arch: str = "xtensawin") -> list[Path]:
    """Write the board's modules under `folder`/rollwise_fw, and return the files.

    `arch` is mpy-cross's name for the processor: xtensawin serves the ESP32 and the ESP32-S3.
    """
    paths = []
    for name, bundle in bundles().items():
        paths.append(Path(folder, PACKAGE.name, f"{name}.mpy"))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        paths[-1].write_bytes(compile_module(name, bundle.source, arch))
    return paths


def compile_module(name: str, source: str, arch: str = "xtensawin") -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "source.py"), Path(folder, "made.mpy")
        given.write_text(source, encoding="utf-8")
        # With -s the bytes do not depend on the folder.
        arguments = [f"-march={arch}", "-s", name, "-o", str(made), str(given)]
        with mpy_cross.run(*arguments, stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as run:
            said = run.communicate()[1]
        if run.returncode:
            raise RollwiseError(
                f"mpy-cross could not compile the firmware's {name} for {arch}: {said.strip()}\n"
                "If you have not edited the firmware, install Rollwise again."
            )
        return made.read_bytes()
