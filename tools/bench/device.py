"""What a window costs on the board: `make bench-device`. The last line is JSON.

Instructions are counted, by running the flashed machine code under qemu-xtensa on simulated windows. Times
on a board are estimated from those counts and the assumptions below; none was measured.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from rollwise.device.bundle import PACKAGE
from rollwise.roller.classifier import Recipe
from rollwise.roller.model import RollerModel
from rollwise.roller.recordings import Block
from rollwise.sim.board import EmulatedBoard
from rollwise_fw import config
from rollwise_fw.core import measurement as m
from rollwise_fw.core import model_file
from rollwise_fw.core.analyzer import Analyzer
from rollwise_fw.core.spectrum import Spectrum
from tools.bench import device_data as data
from tools.bench.targets import show
from tools.xtensa.calls import Call, record
from tools.xtensa.mpy import Kernel, compiled_kernels
from tools.xtensa.runner import QEMU, count_instructions

TARGETS = {"default": 400_000, "paper": 550_000}
CPU_HZ = 240e6
CYCLES_PER_INSTRUCTION = 1.5  # assumed: loads, multiplies and taken branches stall
CYCLES_PER_BYTECODE = 150  # assumed: it takes in look-ups, calls and misses of the flash cache
PACKET_BITS = 64
HOP_S = m.HOP / m.RATE_HZ
HOPS = 4


def by_kernel(calls: list[Call], kernels: dict[str, Kernel]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for call, count in zip(calls, count_instructions(calls, kernels), strict=True):
        counts[call.kernel.rpartition(".")[2]] += count
    return counts


def window_instructions(recipe: Recipe, model: bytes, kernels: dict[str, Kernel]) -> int:
    """From samples to scores, for the dearest of three windows: on a loose, a firmer and a dense mat."""
    analyzer, counts = Analyzer(model_file.load(model)), []
    for one in data.held_out_lane()[::5]:
        with record(kernels) as calls:
            analyzer.process(
                data.samples(data.windows(one.drum_g)[20]), None, 0, data.RATE_DHZ, data.RATE_DHZ
            )
        counts.append(by_kernel(calls, kernels))
    dearest = max(counts, key=Counter.total)
    total = dearest.total()
    show(
        f"One window, {recipe} recipe: {total:,} instructions",
        f"{TARGETS[recipe]:,}",
        total <= TARGETS[recipe],
    )
    print("  " + ", ".join(f"{name} {count:,}" for name, count in dearest.items()))
    return total


def count_bytecodes(run: Callable[[], object], kernels: dict[str, Kernel]) -> int:
    """CPython's opcodes in the firmware outside its kernels, standing in for MicroPython's."""
    count = 0

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal count
        if event == "call":
            module = frame.f_globals.get("__name__", "")
            counted = module.startswith("rollwise_fw.") and module != "rollwise_fw.core.viper"
            frame.f_trace_opcodes = counted and f"{module}.{frame.f_code.co_name}" not in kernels
            return trace if frame.f_trace_opcodes else None
        count += event == "opcode"
        return trace

    sys.settrace(trace)
    try:
        run()
    finally:
        sys.settrace(None)
    return count


def run_windows(board: EmulatedBoard, calls: list[Call], count: int) -> None:
    """Step until `calls` holds that many windows."""
    while sum(call.kernel.endswith(".track") for call in calls) < count:
        board.step()


def hop(recipe: Recipe, model: bytes, kernels: dict[str, Kernel]) -> dict[str, float]:
    """All that the steady loop does in a hop with both channels, on the emulated board."""
    one = data.held_out_lane()[5]
    board = EmulatedBoard([Block(one.drum_g, one.cab_g, np.zeros(len(one.drum_g), np.uint8))], model)
    board.run_for(3)
    with record(kernels) as calls:
        run_windows(board, calls, 1)
        calls.clear()
        bytecodes = count_bytecodes(lambda: run_windows(board, calls, HOPS), kernels) / HOPS
    counts = by_kernel(calls, kernels)
    assert counts["dense"], "the emulated board refused the model"
    instructions = counts.total() / HOPS
    share = (instructions * CYCLES_PER_INSTRUCTION + bytecodes * CYCLES_PER_BYTECODE) / CPU_HZ / HOP_S
    spi_hz = config.defaults("esp32")["spi"]["hz"]
    with_spi = share + 2 * m.RATE_HZ * PACKET_BITS / spi_hz
    print(f"A hop of both channels, {recipe}: {instructions:,.0f} instructions, {bytecodes:,.0f} bytecodes")
    show(f"  computing, estimated: {share:.1%} of the hop", "15%", share < 0.15)
    show(f"  with the wait for SPI at {spi_hz / 1e6:g} MHz: {with_spi:.1%}", "15%", with_spi < 0.15)
    return {
        f"hop_instructions_{recipe}": round(instructions),
        f"hop_bytecodes_{recipe}": round(bytecodes),
        f"estimated_hop_share_{recipe}": round(share, 3),
        f"estimated_hop_share_with_spi_{recipe}": round(with_spi, 3),
    }


def race(micropython: str) -> float:
    """How many times faster the kernels are than plain floats, side by side on unix MicroPython."""
    classifier, model = data.trained("paper")
    predictor = classifier.predictor
    weights, biases = predictor.network.weights, list(predictor.network.biases)
    biases[0] = biases[0] - predictor.input_mean @ weights[0]
    layers = [list(zip(b.tolist(), w.T.tolist(), strict=True)) for b, w in zip(biases, weights, strict=True)]
    window = data.windows(data.held_out_lane()[5].drum_g)[20]
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("layers", json.dumps(layers).encode()), ("model", model), ("window", window)):
            Path(folder, name).write_bytes(bytes(content))
        command = [micropython, "-X", "heapsize=4M", str(Path(__file__).with_name("device_race.py"))]
        environment = os.environ | {"MICROPYPATH": str(PACKAGE.parent)}
        said = json.loads(subprocess.check_output(command, cwd=folder, env=environment))
    np.testing.assert_allclose(said["kernels"], said["plain"], atol=0.2)
    ratio = said["plain_us"] / said["kernels_us"]
    figure = f"On unix MicroPython: kernels {said['kernels_us']} us, plain floats {said['plain_us']} us"
    show(f"{figure}, {ratio:.0f} times faster", "100", ratio >= 100)
    return ratio


def accuracy() -> float:
    spectrum = Spectrum()
    signals = [signal for one in data.held_out_lane() for signal in (one.drum_g, one.cab_g)]
    errors_db = [data.spectrum_error_db(spectrum, window) for one in signals for window in data.windows(one)]
    figure = (
        f"Worst bin within 80 dB of the peak, {len(errors_db):,} simulated windows: {max(errors_db):.2f} dB"
    )
    show(figure, "0.5 dB", max(errors_db) <= 0.5)
    return max(errors_db)


def main() -> None:
    micropython = shutil.which("micropython", path=PACKAGE.parents[1] / ".tools/bin") or shutil.which(
        "micropython"
    )
    if not micropython or not shutil.which(QEMU):
        sys.exit("This needs unix MicroPython and qemu-xtensa. Run `make programs`.")
    kernels = compiled_kernels()
    models: dict[Recipe, bytes] = {
        "default": RollerModel.load("demo").device_bytes(),
        "paper": data.trained("paper")[1],
    }
    figures: dict[str, float] = {}
    for recipe, model in models.items():
        figures[f"instructions_{recipe}"] = window_instructions(recipe, model, kernels)
    for recipe, model in models.items():
        figures |= hop(recipe, model, kernels)
    size = figures["native_code_bytes"] = sum(len(kernel.code) for kernel in kernels.values())
    show(f"Native code: {size:,} bytes", "24,000", size < 24_000)
    figures["times_plain_floats"] = round(race(micropython), 1)
    figures["spectrum_error_db"] = round(accuracy(), 3)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
