"""Every command and the Python API on a small input, a usual one and ten times that, as a Markdown table."""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from tools.bench.gauge_data import COLUMNS, write_simulated
from tools.bench.report import write_shift
from tools.bench.roller import long_wav
from tools.bench.running import Cost, python, rollwise

STRIPS = {6: "--lanes 1 --passes 6 --seconds 20", 30: "", 300: "--lanes 20"}
ROWS = (29, 290, 2900)
MINUTES = (1, 60, 600)

FIT_GAUGE = """
import numpy as np, rollwise
rows = np.loadtxt("gauge{}.csv", delimiter=",", skiprows=1, usecols=range(5))
rollwise.GaugeModel.fit(rows[:, 1:4], rows[:, 4], groups=rows[:, 0]).predict(rows[:, 1:4])
"""
FIT_ROLLER = "import rollwise; rollwise.RollerModel.fit('strip{}/passes.csv')"
PREDICT = "import rollwise; sum(1 for _ in rollwise.RollerModel.load('demo').predict('{}.wav'))"


def row(name: str, unit: str, sizes: Sequence[float], run: Callable[..., Cost]) -> None:
    costs = [run(size) for size in sizes]
    inputs = f"{', '.join(f'{size:,g}' for size in sizes)} {unit}" if unit else ""
    seconds = [f"{cost.seconds:.{2 if cost.seconds < 1 else 1}f}" for cost in costs] + [""] * (3 - len(costs))
    print(f"| `{name}` | {inputs} | {' | '.join(seconds)} | {costs[-1].peak_mb:.0f} |", flush=True)


def command(name: str, arguments: str = "", unit: str = "", sizes: Sequence[float] = (0,)) -> None:
    row(name, unit, sizes, lambda size: rollwise(*f"{name} {arguments.format(size)}".split()))


def write_inputs() -> None:
    for rows in ROWS:
        write_simulated(Path(f"gauge{rows}.csv"), rows)
    for minutes in (*MINUTES, 10):
        long_wav(Path(f"{minutes}.wav"), minutes)
    for hours in (0.1, 10, 100):
        write_shift(Path(f"{hours}.rwlog"), hours)


def table() -> None:
    print("| Command | Inputs | Small, s | Usual, s | Ten times, s | Peak MB |\n|---|---|---|---|---|---|")
    command("--help")
    command("demo")
    passes = list(STRIPS)
    row(
        "simulate", "passes", passes, lambda n: rollwise("simulate", "--out", f"strip{n}", *STRIPS[n].split())
    )
    command("train roller", "strip{}/passes.csv --out roller.json", "passes", passes)
    command("train roller --recipe paper", "strip{}/passes.csv --out paper.json", "passes", passes[:2])
    command("evaluate", "roller.json strip{}/passes.csv", "passes", passes)
    command("classify", "demo {}.wav --json", "min of WAV", MINUTES)
    command("classify --engine firmware", "demo {}.wav --json", "min of WAV", (1, 10))
    command("monitor --json --emulate", "{}.wav --model demo", "min of WAV", (1, 10))
    command("train gauge", f"gauge{{}}.csv {COLUMNS} --out gauge.json", "rows", ROWS)
    command("correct", "gauge.json gauge{}.csv", "rows", ROWS)
    command("sweep --repeats 10", f"gauge{{}}.csv {COLUMNS} --json", "rows", ROWS)
    command("export", "roller.json --onnx a.onnx --quantized-onnx b.onnx --device c.bin")
    command("report", "{}.rwlog --out report", "hours", (0.1, 10, 100))
    command("pwl", "96 97 99 100 --lower 96.3")
    row("GaugeModel.fit, predict", "rows", ROWS, lambda n: python("-c", FIT_GAUGE.format(n)))
    row("RollerModel.fit", "passes", passes, lambda n: python("-c", FIT_ROLLER.format(n)))
    row("RollerModel.predict", "min of WAV", MINUTES, lambda n: python("-c", PREDICT.format(n)))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_inputs()
        table()


if __name__ == "__main__":
    main()
