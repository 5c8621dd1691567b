"""Plays an emulated board's run again on unix MicroPython, from the compiled firmware."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import mpy_cross
import numpy as np

from rollwise.device.build import compile_firmware
from rollwise.export.device_file import device_bytes
from rollwise.roller.model import RollerModel
from rollwise.sim.board import EmulatedBoard
from rollwise_fw.core import judge, protocol
from tests.board.rig import Host, fix, tone
from tests.export.models import paper_like


class Traced:
    """Passes calls on, and writes down whatever the firmware learns from them."""

    def __init__(self, target, trace):
        self._target, self._trace = target, trace

    def __getattr__(self, name):
        method = getattr(self._target, name)

        def call(*arguments, **options):
            try:
                result = method(*arguments, **options)
            except OSError:
                self._note(1, arguments[-1])
                raise
            if name in ("SPI", "I2C", "UART"):
                return Traced(result, self._trace)
            if "into" in name:
                self._note(result, arguments[-1])
            elif name in ("ticks_us", "ticks_ms", "any", "free_heap_bytes", "ipoll"):
                self._note(len(result) if name == "ipoll" else result)
            return result

        return method if name == "Pin" else call

    def _note(self, number, buffer=b""):
        self._trace += (number or 0).to_bytes(4, "little") + bytes(buffer)


def start_trace(board):
    trace, port = bytearray(), board.port
    port.free_heap_bytes = Traced(port, trace).free_heap_bytes
    for name in ("clock", "machine", "stdin", "poller"):
        setattr(port, name, Traced(getattr(port, name), trace))
    return trace


def prepare(folder, model, arch="x64"):
    """Trace a run with every part, and a fault in each. Return what the board sent."""
    board = EmulatedBoard(tone(6), model, nmea=fix, temperature=lambda t: 140.0, clock_errors=(0.03, -0.03))
    board.at(1, lambda: board.write(protocol.command(protocol.REPEAT, b"\0\3\r\n")))
    board.at(1.5, board.drum.slip)
    board.at(2, board.cab.unplug)
    board.at(3, board.cab.plug_in)
    board.at(4, lambda: board.stall(0.4))
    board.at(5, lambda: setattr(board.thermometer, "powered", False))
    trace = start_trace(board)
    sent = bytes(Host(board, raw=True).listen().received)
    compile_firmware(folder, arch)
    shutil.copy(Path(__file__).with_name("replay.py"), folder / "source.py")
    mpy_cross.run("-s", "replay", "-o", str(folder / "replay.mpy"), str(folder / "source.py")).wait()
    for name, content in (board.files | {"trace": trace}).items():
        (folder / name).write_bytes(content)
    return sent


def replay(micropython, folder, heap_bytes=250_000):
    command = [micropython, "-X", f"heapsize={heap_bytes}", "-m", "replay"]
    return subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=120)


def heap_use(micropython, folder):
    """The bytes that the replay itself takes, and those that the sampling firmware keeps."""
    done = replay(micropython, folder)
    assert done.returncode == 0, done.stderr.decode()
    return map(int, done.stderr.split())


def largest_model():
    """The paper's 500-40-20-4 network with random weights, which gives a level at any frequency."""
    settings = [0] * judge.HEAD + [9500, 9600, 9700, 0, 0, 0, 0]
    for cell in (judge.FREQUENCY_HIGH_CHZ, judge.TARGET_LOW_X100, judge.TARGET_HIGH_X100):
        settings[cell] = 9700
    settings[judge.SMOOTHING], settings[judge.EDGE_COUNT] = 1, 3
    card = replace(RollerModel.load("demo").card, recipe="paper").to_bytes()
    return device_bytes(paper_like(np.random.default_rng(0)), "roller", "paper", settings, card, 1 / 16384)
