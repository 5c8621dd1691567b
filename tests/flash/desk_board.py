"""A board on a pseudo-terminal, for the real esptool and the real mpremote.

It has a ROM bootloader, a raw REPL with unix MicroPython and littlefs behind it, and the real firmware on
emulated hardware. The terminal has no reset line, so the first bytes of each kind of client stand for it.
"""

import ast
import os
import re
import select
import subprocess
import threading
import tty
from itertools import repeat
from pathlib import Path

import numpy as np

from rollwise.roller.recordings import Block
from rollwise.sim.board import EmulatedBoard
from tests.flash.rom import FLASH_BYTES, SYNC, Rom

BANNER = b"raw REPL; CTRL-B to exit\r\n>"
PASTE_WINDOW = 128
# The .mpy files are Xtensa code. So main.py runs against a stand-in, which says what the firmware would find.
RUN_MAIN = """
import os, sys
def _all(folder):
    found = {}
    for entry in os.ilistdir(folder or "."):
        path = folder + entry[0]
        found.update(_all(path + "/") if entry[1] == 0x4000 else {path: open(path, "rb").read()})
    return found
class _Package:
    class board:
        def main():
            print(repr(_all("")))
sys.modules["rollwise_fw"] = _Package
exec(open("/main.py").read(), {})
"""


class PowerCut(Exception):
    pass


class DeskBoard:
    def __init__(self, micropython, folder, chip="ESP32", image=b""):
        self.chip, self._micropython = chip, micropython
        self.flash = Path(folder, "flash.bin")
        self.flash.write_bytes((b"\xff" * 0x1000 * (chip == "ESP32") + image).ljust(FLASH_BYTES, b"\xff"))
        self.rom = Rom(chip, self.flash)
        self.cut_at = 0  # the flash write, counted from a reset, in which the power fails
        self.spoil = lambda code: code
        self.received_bytes = self.watchdog_resets = self.stopped_s = 0
        self.firmware = self._interpreter = self._thread = None

    def plug_in(self):
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port = os.ttyname(self._far)
        self._unplugged = False
        self._reset()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def unplug(self):
        self._unplugged = True
        if self._thread:
            self._thread.join()
        self._stop_interpreter()

    def run(self, code):
        """Run code in a fresh interpreter while the board is unplugged, and return what it prints."""
        self._start_interpreter(0)
        return self._execute(code.encode()).split(b"\x04")[0].decode()

    def started_files(self):
        """The files that the firmware finds when main.py starts it, or None if it does not."""
        printed = self.run(RUN_MAIN)
        return ast.literal_eval(printed) if printed.startswith("{") else None

    def _minor_version(self):
        found = re.search(rb"MicroPython v1\.(\d+)", self.flash.read_bytes()[:0x200000])
        return found and found[1].decode()

    def _start_interpreter(self, cut_at):
        self._stop_interpreter()
        script = Path(__file__).with_name("interpreter.py")
        command = [self._micropython, script, self.flash, self.chip, self._minor_version(), str(cut_at)]
        self._interpreter = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _stop_interpreter(self):
        if self._interpreter:
            self._interpreter.kill()
            self._interpreter.communicate()
        self._interpreter = None

    def _execute(self, code):
        self._interpreter.stdin.write(b"%08d" % len(code) + code)
        self._interpreter.stdin.flush()
        output = b""
        while output.count(b"\x04") < 2:
            output += (piece := self._interpreter.stdout.read1())
            if not piece:
                raise PowerCut
        return output.replace(b"\n", b"\r\n")

    def _reset(self):
        self.firmware, self._line = None, b""
        self._state = self._at_prompt if self._minor_version() else self._deaf
        files = self.started_files() if self._minor_version() else None
        if files and "rollwise_fw/board.mpy" in files:
            still = Block(np.zeros(2000), np.zeros(2000), np.zeros(2000, np.uint8))
            self.firmware = EmulatedBoard(
                repeat(still), files.get("model.bin"), chip=self.chip.lower(), config=files.get("config.json")
            )
            self.firmware.run_for(0.1)
            self._state = self._running

    def _serve(self):
        try:
            while not self._unplugged:
                if select.select([self._near], [], [], 0.025)[0]:
                    self._receive(os.read(self._near, 1 << 16))
                elif self._state == self._running:
                    self._send(self.firmware.read(self.firmware.in_waiting))
        except PowerCut:
            pass
        finally:
            os.close(self._near)
            os.close(self._far)

    def _send(self, data):
        while data and select.select([], [self._near], [], 0.2)[1]:
            data = data[os.write(self._near, data) :]

    def _receive(self, data):
        self.received_bytes += len(data)
        if data.startswith(SYNC) and self._state != self._in_rom:
            self._state, self.firmware, self._frame = self._in_rom, None, None
        if self.firmware and self._state != self._running:
            self.firmware.stall(cost_s := len(data) / 11520 + 0.01)  # the wire, and a USB round trip
            self.stopped_s += cost_s
            if self.firmware.machine.watchdog_expired():
                self.watchdog_resets += 1
                self._reset()
        for byte in data:
            self._state(byte)

    def _deaf(self, byte):
        pass

    def _in_rom(self, byte):
        if self._frame is None and byte != 0xC0:
            self._reset()
        elif byte != 0xC0:
            self._frame.append(byte)
        elif self._frame is None:
            self._frame = bytearray()
        else:
            self._send(self.rom.answer(bytes(self._frame)))
            self._frame = None

    def _running(self, byte):
        self.firmware.write(bytes([byte]))
        if byte == 3:
            self._send(self.firmware.read(4096))
            self._state = self._at_prompt

    def _at_prompt(self, byte):
        if byte == 1:
            self._state, self._line = self._in_raw_repl, b""
            self._send(b"\r\n" + BANNER)

    def _in_raw_repl(self, byte):
        line, self._line = self._line, b""
        if byte == 1 and line == b"\x05A":
            self._state, self._pasted = self._pasting, bytearray()
            self._send(b"R\x01" + PASTE_WINDOW.to_bytes(2, "little") + b"\x01")
        elif byte == 1:
            self._send(BANNER)
        elif byte == 4 and not line:
            self._start_interpreter(self.cut_at)
            self._send(b"OK\r\nMPY: soft reboot\r\n" + BANNER)
        elif byte == 4 and line.endswith(b"machine.reset()"):
            self._reset()
        elif byte != 3:
            self._line = line + bytes([byte])

    def _pasting(self, byte):
        if byte in (3, 4):
            self._state = self._in_raw_repl
            answer = self._execute(self.spoil(bytes(self._pasted))) if byte == 4 else b"\x04\x04"
            self._send(b"\x04" + answer + b">")
        else:
            self._pasted.append(byte)
            if len(self._pasted) % PASTE_WINDOW == 0:
                self._send(b"\x01")
