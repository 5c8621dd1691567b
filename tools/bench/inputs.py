"""How fast tables and recordings are read and written. Times are CPU seconds."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from rollwise.roller.recordings import open_recording, write_recording
from rollwise.tables import read_table
from tools.bench.targets import show


def signals(rate_hz: int, length_s: int) -> np.ndarray:
    time_s = np.arange(rate_hz * length_s) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.02, (2, len(time_s)))
    return np.outer([4, 0.3], np.sin(2 * np.pi * 49.3 * time_s)) + noise


def cpu_s(work: Callable[..., object], *arguments: object, repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work(*arguments)
    return time.process_time() - start


def read_recording(path: Path) -> int:
    return sum(len(block.flags) for block in open_recording(path).blocks())


def read_columns(path: Path) -> list[np.ndarray]:
    table = read_table(path)
    return [table.numbers(name) for name in table.columns]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        text, wav = Path(folder, "a.csv"), Path(folder, "a.wav")
        spent_s = cpu_s(write_recording, text, *signals(2000, 60), repeats=30)
        print(f"  Write thirty 60 s two-channel CSVs: {spent_s:.2f} s")
        spent_s = cpu_s(read_recording, text, repeats=30)
        show(f"Read them: {spent_s:.2f} s", "2 s", spent_s < 2)
        for rate_hz, length_s in ((2000, 600), (2000, 6000), (5120, 600), (48000, 120)):
            soundfile.write(wav, signals(rate_hz, length_s).T / 16, rate_hz, "PCM_16")
            speed = length_s / cpu_s(read_recording, wav)
            label = f"Read a {length_s} s two-channel WAV at {rate_hz} Hz"
            show(f"{label}: {speed:,.0f}x real time", "1,000x", speed > 1000)
        for rows in (150, 50_000, 500_000):
            values = np.random.default_rng(0).normal([2300, 2300, 80, 6], [40, 40, 15, 1], (rows, 4))
            np.savetxt(text, values, "%.1f", ",", header="reading,core,temperature,moisture", comments="")
            print(f"  Read a gauge table of {rows:,} rows: {cpu_s(read_columns, text):.3f} s")


if __name__ == "__main__":
    main()
