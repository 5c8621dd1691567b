"""Small images with the layout of MicroPython's, built by the real esptool."""

import struct
import subprocess
import sys

OFFSETS = {"esp32": 0x1000, "esp32s3": 0, "esp32c3": 0}
_LOADING = {"esp32": (94, 0x3FFB0000), "esp32s3": (94, 0x3FC90000), "esp32c3": (243, 0x3FC90000)}


def esptool(*arguments):
    command = [sys.executable, "-m", "esptool", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def _elf(chip, data):
    """One section of data, in one segment."""
    machine, address = _LOADING[chip]
    names = b"\0.data\0.shstrtab\0".ljust(20, b"\0")
    start, end = 52 + 32, 52 + 32 + len(data)
    header = b"\x7fELF\1\1\1".ljust(16, b"\0")
    header += struct.pack("<HHIIIIIHHHHHH", 2, machine, 1, address, 52, end + 20, 0, 52, 32, 1, 40, 3, 2)
    segment = struct.pack("<8I", 1, start, address, address, len(data), len(data), 6, 4)
    sections = bytes(40) + struct.pack("<10I", 1, 1, 3, address, start, len(data), 0, 0, 4, 0)
    sections += struct.pack("<10I", 7, 3, 0, 0, end, 20, 0, 0, 1, 0)
    return header + segment + data + names + sections


def build_program(folder, chip, text):
    elf, program = folder / "program.elf", folder / "program.bin"
    elf.write_bytes(_elf(chip, text.ljust(1000, b"\x55")))
    esptool("--chip", chip, "elf2image", "--output", program, elf)
    return program.read_bytes()


def build_image(folder, chip, version="1.29.0"):
    """Bootloader, partition table at 0x8000 and application at 0x10000, as MicroPython joins them."""
    program = build_program(folder, chip, f"MicroPython v{version} on 2026-08-24\0".encode())
    table = b"\xaa\x50\x00\x00" + struct.pack("<II", 0x10000, 0x1F0000) + b"factory".ljust(20, b"\0")
    return program.ljust(0x8000 - OFFSETS[chip], b"\xff") + table.ljust(0x8000, b"\xff") + program
