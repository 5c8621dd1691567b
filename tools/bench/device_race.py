"""Runs on unix MicroPython: the paper's recipe by the kernels, and by plain floats, on the same window.

tools/bench/device.py writes the files that it reads. It prints one JSON object.
"""

import cmath
import json
import math
import time
from array import array

from rollwise_fw.core import model_file
from rollwise_fw.core.spectrum import Spectrum

SIZE = 1000
HANN = [0.5 - 0.5 * math.cos(2 * math.pi * n / SIZE) for n in range(SIZE)]
ROOTS = [cmath.exp(-2j * math.pi * n / SIZE) for n in range(SIZE)]


def read(name: str) -> bytes:
    with open(name, "rb") as file:  # noqa: PTH123
        return file.read()


def fft(values: list) -> list:
    """Mixed radix, by decimation in time."""
    count = len(values)
    if count == 1:
        return values
    radix = 5 if count % 2 else 2
    out = fft([values[i] for i in range(0, count, radix)]) * radix
    size, step = count // radix, SIZE // count
    for r in range(1, radix):
        part = fft([values[i] for i in range(r, count, radix)])
        for k in range(count):
            out[k] += part[k % size] * ROOTS[r * k * step % SIZE]
    return out


def plain(window: array, layers: list) -> list:
    weighted = [window[n] * HANN[n] / 2048 for n in range(SIZE)]
    half = fft([complex(weighted[n], weighted[n + 1]) for n in range(0, SIZE, 2)])
    bins = []
    for k in range(501):
        own, other = half[k % 500], half[-k]
        mirror = complex(other.real, -other.imag)
        bins.append((own + mirror - 1j * ROOTS[k] * (own - mirror)) / 2)
    bins[1] += bins[0] / 2
    values = [math.log(max(abs(one), 1 / 128)) for one in bins[1:]]
    largest = max(abs(one) for one in values)
    values = [one / largest for one in values]
    for layer in layers:
        sums = []
        for total, weights in layer:
            for i in range(len(weights)):
                total += weights[i] * values[i]
            sums.append(total)
        values = sums if layer is layers[-1] else [1 / (1 + math.exp(-one)) for one in sums]
    return values


def main() -> None:
    window, layers = array("h", read("window")), json.loads(read("layers"))
    network, spectrum, inputs = model_file.load(read("model")).network, Spectrum(), array("h", bytes(1000))

    def kernels() -> array:
        spectrum.run(window)
        spectrum.paper_inputs(inputs)
        return network.run(inputs)

    said = {"kernels": [score / 1024 for score in kernels()], "plain": plain(window, layers)}
    times_us = {"kernels_us": [], "plain_us": []}
    for _ in range(30):
        for name, run in (("kernels_us", kernels), ("plain_us", lambda: plain(window, layers))):
            began_us = time.ticks_us()  # type: ignore[attr-defined]
            run()
            times_us[name].append(time.ticks_us() - began_us)  # type: ignore[attr-defined]
    print(json.dumps(said | {name: min(each) for name, each in times_us.items()}))


if __name__ == "__main__":
    main()
