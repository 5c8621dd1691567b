"""Compile the firmware to the .mpy files that go on a board."""

import subprocess
from pathlib import Path

import mpy_cross

import rollwise_fw
from rollwise.errors import RollwiseError

PACKAGE = Path(rollwise_fw.__file__).parent


def compile_firmware(folder: Path, arch: str = "xtensawin") -> list[Path]:
    """Write every firmware module under `folder`/rollwise_fw, and return the files.

    `arch` is mpy-cross's name for the processor: xtensawin serves the ESP32 and the ESP32-S3.
    """
    return [compile_module(source, Path(folder), arch) for source in sorted(PACKAGE.rglob("*.py"))]


def compile_module(source: Path, folder: Path, arch: str) -> Path:
    name = source.relative_to(PACKAGE.parent)
    target = folder / name.with_suffix(".mpy")
    target.parent.mkdir(parents=True, exist_ok=True)
    # With -s the bytes do not depend on where the package is installed.
    arguments = [f"-march={arch}", "-s", name.as_posix(), "-o", str(target), str(source)]
    with mpy_cross.run(*arguments, stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as compiler:
        said = compiler.communicate()[1]
    if compiler.returncode:
        raise RollwiseError(
            f"mpy-cross could not compile {source} for {arch}: {said.strip()}\n"
            "If you have not edited that file, install Rollwise again."
        )
    return target
