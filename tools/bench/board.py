"""The firmware's loop on the emulated board, and its heap on unix MicroPython. Board times are virtual.

    python -m tools.bench.board

ROLLWISE_MICROPYTHON32 may name a unix MicroPython for 32-bit x86, whose objects have an ESP32's size.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from rollwise.device.decode import Decoder
from rollwise.device.messages import RawSamples, Status, Window
from rollwise.roller.model import RollerModel
from rollwise.sim.board import EmulatedBoard
from rollwise_fw.core import measurement as m
from tests.board import rig, unix
from tests.board.rig import Host, light_board, tone
from tools.bench.targets import show

HEAP_BUDGET_BYTES = 100_000


def ten_minutes(model: bytes) -> None:
    board = EmulatedBoard(
        tone(600), model, nmea=rig.fix, nmea_hz=10, temperature=lambda _: 140.0, clock_errors=(0.03, -0.03)
    )
    host = Host(board, raw=True).listen()
    status = host.status
    assert status.cab
    jumps = sum(np.count_nonzero(np.diff(host.raw(channel)[0]) != 1) for channel in (0, 1))
    lost = status.drum.lost_samples + status.cab.lost_samples + status.dropped_frames + jumps
    samples = sum(len(run.counts) for run in host.all(RawSamples))
    show(f"Ten minutes with raw streaming and GNSS: {lost} losses in {samples:,} samples", "0", lost == 0)
    print(f"  the line carried {len(host.received) / 600:,.0f} of its 11,520 bytes a second")
    error_hz = np.abs(host.cells[:, m.FREQUENCY_CHZ] / 100 - 50).max()
    show(f"A 50 Hz tone, clocks 3 % off: {error_hz:.2f} Hz off at worst", "0.2 Hz", error_hz <= 0.2)


def an_hour() -> None:
    """The other way round than `ten_minutes`. Keeps no messages, so any growth is the board's."""
    board, decoder = light_board(tone(3600), clock_errors=(-0.03, 0.03)), Decoder()
    flagged, delay_s, lost = 0, 0.0, 0
    while not board.ended:
        for message in decoder.feed(board.read(board.in_waiting)):
            if isinstance(message, Window) and message.time_s > 1:
                flagged += message.measurement[m.FLAGS] != 0
                delay_s = max(delay_s, board.time_s - message.time_s)
            elif isinstance(message, Status) and message.cab:
                lost = message.drum.lost_samples + message.cab.lost_samples
    figure = f"{lost} samples lost, {flagged} windows flagged, each out within {1000 * delay_s:.0f} ms"
    show(f"An hour, clocks 3 % off: {figure}", "no loss, no backlog", not lost + flagged and delay_s < 0.25)


def speed(model: bytes) -> None:
    blocks, began_s = list(tone(60)), time.process_time()
    Host(EmulatedBoard(blocks, model)).listen()
    times = 60 / (time.process_time() - began_s)
    show(f"Emulation of both channels: {times:.0f} times real time", "20", times >= 20)


def heap(micropython: str, arch: str, name: str, model: bytes) -> None:
    """The least heap that boots and runs under heap_lock, without what the replay itself takes."""
    with tempfile.TemporaryDirectory() as folder:
        unix.prepare(Path(folder), model, arch)
        low, high = 50_000, 250_000
        own, used = unix.heap_use(micropython, folder)
        while high - low > 1000:
            middle = (low + high) // 2
            done = unix.replay(micropython, folder, middle)
            fits = done.returncode == 0 and Decoder().feed(done.stdout)[0].problem is None  # type: ignore[union-attr]
            low, high = (low, middle) if fits else (middle, high)
    figure = f"{(high - own) / 1000:.0f} kB, of which {used / 1000:.0f} kB stay in use"
    show(f"Heap on {arch}, {name}: {figure}", "100 kB", high - own <= HEAP_BUDGET_BYTES)


def main() -> None:
    demo = RollerModel.load("demo").device_bytes()
    speed(demo)
    ten_minutes(demo)
    an_hour()
    programs = {"x64": shutil.which("micropython") or shutil.which("micropython", path=".tools/bin")}
    programs["x86"] = os.environ.get("ROLLWISE_MICROPYTHON32")
    for arch, program in programs.items():
        if program:
            heap(str(Path(program).absolute()), arch, "the demo model", demo)
            heap(str(Path(program).absolute()), arch, "the paper's largest", unix.largest_model())


if __name__ == "__main__":
    main()
