"""Runs on unix MicroPython: an ESP32's interpreter, with real littlefs on the upper half of a flash file.

It executes length-prefixed commands and answers as the raw REPL does. The power fails in the middle of
flash write number `cut_at`.
"""

# ruff: noqa: PTH123, SIM115
import os
import sys

import vfs

flash_path, chip, minor, cut_at = sys.argv[1:]
FILES_START, BLOCK = 0x200000, 4096


class Flash:
    def __init__(self):
        self.file = open(flash_path, "r+b")
        self.writes = 0

    def readblocks(self, block, buffer, offset=0):
        self.file.seek(FILES_START + block * BLOCK + offset)
        self.file.readinto(buffer)

    def writeblocks(self, block, data, offset=0):
        self.writes += 1
        cut = self.writes == int(cut_at)
        self.file.seek(FILES_START + block * BLOCK + offset)
        self.file.write(data[: len(data) // 2] if cut else data)
        if cut:
            __import__("ffi").open(None).func("v", "_exit", "i")(0)

    def ioctl(self, operation, block):
        if operation == 6:
            self.writeblocks(block, b"\xff" * BLOCK)
        return {4: 512, 5: BLOCK}.get(operation, 0)


class Module:
    def __init__(self, base=None, **members):
        for name in dir(base) if base else ():
            if not name.startswith("_"):
                setattr(self, name, getattr(base, name))
        for name, member in members.items():
            setattr(self, name, member)


def mount():
    flash = Flash()
    vfs.umount("/")
    try:
        vfs.mount(vfs.VfsLfs2(flash), "/")
    except OSError:
        vfs.VfsLfs2.mkfs(flash)
        vfs.mount(vfs.VfsLfs2(flash), "/")
        with open("/boot.py", "w") as file:
            file.write("# This file is executed on every boot\n")


mount()
sys.modules["os"] = Module(os, uname=lambda: Module(machine=f"Generic {chip} module with {chip}"))
sys.modules["sys"] = Module(sys, implementation=Module(version=(1, int(minor), 0, "")))
sys.modules["machine"] = Module(unique_id=lambda: b"\x24\x0a\xc4\x01\x02\x03", reset=sys.exit)
names = {}
while header := sys.stdin.buffer.read(8):
    try:
        exec(sys.stdin.buffer.read(int(header)), names)
        sys.stdout.write("\x04\x04")
    except Exception as error:
        sys.stdout.write("\x04")
        sys.print_exception(error)
        sys.stdout.write("\x04")
