"""The stock MicroPython images: which one a chip takes, fetching it, and checking it."""

import hashlib
import http.client
import os
import re
import struct
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from rollwise.errors import RollwiseError
from rollwise.files import atomic_path
from rollwise.progress import Progress, silent

MICROPYTHON = "1.29"  # the release that mpy-cross compiles for
RELEASE = "20260824-v1.29.0"
DOWNLOADS = "https://micropython.org/resources/firmware"
MAX_BYTES = 16 << 20  # the largest flash on these boards

PARTITION_TABLE = 0x8000
APPLICATION = 0x10000


@dataclass(frozen=True)
class Chip:
    name: str  # as esptool prints it
    key: str  # as esptool takes it
    image_id: int  # in an image's header
    offset: int  # where its bootloader, and so the image, starts
    board: str

    @property
    def image_name(self) -> str:
        return f"{self.board}-{RELEASE}.bin"


ESP32 = Chip("ESP32", "esp32", 0, 0x1000, "ESP32_GENERIC")
ESP32_S3 = Chip("ESP32-S3", "esp32s3", 9, 0, "ESP32_GENERIC_S3")
CHIPS = (ESP32, ESP32_S3)


def cache_folder() -> Path:
    return Path(os.environ.get("ROLLWISE_CACHE") or user_cache_path("rollwise", appauthor=False))


def inspect_image(path: Path, chip: Chip | None = None) -> Chip:
    """Return the chip that a whole, undamaged MicroPython image is for; it must be `chip`, if given."""
    if not path.is_file():
        raise RollwiseError(
            f"There is no image file {path}. Check the path, or leave it out to download one."
        )
    try:
        return _inspect(path, chip)
    except ValueError as reason:
        wanted = " or ".join(each.image_name for each in ([chip] if chip else CHIPS))
        raise RollwiseError(f"{path} {reason}. Nothing was erased. Use {wanted}.") from None


def fetch_image(chip: Chip, progress: Progress = silent) -> Path:
    """Return the chip's image from the cache, downloading it if it is missing or damaged."""
    path = cache_folder() / chip.image_name
    try:
        _inspect(path, chip)
    except (OSError, ValueError):
        url = f"{os.environ.get('ROLLWISE_IMAGE_URL', DOWNLOADS).rstrip('/')}/{chip.image_name}"
        with atomic_path(path) as scratch:
            try:
                _download(url, scratch, progress)
                _inspect(scratch, chip)
            except (OSError, ValueError, http.client.HTTPException) as reason:
                why = f"what came {reason}" if type(reason) is ValueError else reason
                raise RollwiseError(
                    f"Cannot download {url}: {why}. Nothing was erased. "
                    "Fetch that file another way, and give it with --image (IMAGE= for make)."
                ) from None
    return path


def _download(url: str, path: Path, progress: Progress) -> None:
    with urllib.request.urlopen(url, timeout=30) as response, path.open("wb") as file:
        size = int(response.headers.get("Content-Length", 0))
        while file.tell() <= MAX_BYTES and (block := response.read(1 << 16)):
            file.write(block)
            progress(file.tell(), max(size, file.tell()))


def _inspect(path: Path, expected: Chip | None) -> Chip:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError("is too large to be a firmware image")
    data = path.read_bytes()
    if len(data) < 24 or data[0] != 0xE9:
        raise ValueError("is not an ESP32 firmware image")
    image_id = int.from_bytes(data[12:14], "little")
    chip = next((chip for chip in CHIPS if chip.image_id == image_id), None)
    if chip is None:
        raise ValueError("is for a chip other than the ESP32 and ESP32-S3")
    if expected not in (None, chip):
        raise ValueError(f"is for the {chip.name}, but the board is an {expected.name}")
    if not data.startswith(b"\xaa\x50", PARTITION_TABLE - chip.offset):
        raise ValueError("is only a part of an image: it has no partition table")
    if not (_is_intact(data) and _is_intact(data[APPLICATION - chip.offset :])):
        raise ValueError("is damaged or cut short")
    version = re.search(rb"MicroPython v(\d+\.\d+)", data)
    if version is None:
        raise ValueError("does not hold MicroPython")
    if version[1].decode() != MICROPYTHON:
        raise ValueError(f"holds MicroPython {version[1].decode()}, not {MICROPYTHON}")
    return chip


def _is_intact(program: bytes) -> bool:
    """Check the ESP-IDF program that the bytes start with: header, segments, padding, SHA-256."""
    end = 24
    try:
        for _ in range(program[1]):
            end += 8 + struct.unpack_from("<I", program, end + 4)[0]
        has_digest = program[23] == 1
    except (IndexError, struct.error):
        return False
    end = (end | 15) + 1  # a checksum byte ends a 16-byte row
    if has_digest:
        return hashlib.sha256(program[:end]).digest() == program[end : end + 32]
    return program[0] == 0xE9 and end <= len(program)
