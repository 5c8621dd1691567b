"""Windows and models for the kernels' benchmark and tests."""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rollwise.export.device_file import device_bytes
from rollwise.roller import training
from rollwise.roller.classifier import Classifier, Recipe
from rollwise.roller.levels import Levels
from rollwise.roller.model import PAPER_INPUT_STEP, RollerModel
from rollwise.sim.strip import SimulatedPass, StripPlan, labelled, simulate_strip
from rollwise_fw.core import measurement as m
from rollwise_fw.core.spectrum import BINS, LEVEL_ONE, Spectrum

RATE_DHZ = 10 * m.RATE_HZ
TIME_S = np.arange(m.WINDOW) / m.RATE_HZ
LARGEST_NETWORK = (40, 20)


def counts(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values), -32768, 32767).astype(np.int16)


def windows(signal_g: np.ndarray) -> np.ndarray:
    return sliding_window_view(counts(signal_g * m.COUNTS_PER_G), m.WINDOW)[:: m.HOP]


def samples(window: np.ndarray) -> array:
    return array("h", window.tobytes())


def extremes() -> Iterator[np.ndarray]:
    """Full-scale windows that drive each stage's sums to their largest, and the smallest signals."""
    rng, n = np.random.default_rng(0), np.arange(m.WINDOW)
    for k in (1, 2, 8, 25, 40, 99, 125, 200, 250, 375, 400, 499, 500):
        for phase in (0.01, np.pi / 4, np.pi + 0.01):
            yield counts(np.where(np.cos(2 * np.pi * k * n / m.WINDOW + phase) > 0, 32767, -32768))
    for rest, other in ((32767, -32768), (-32768, 32767), (0, -1), (32767, 32766), (-32768, -32767)):
        yield counts(np.full(m.WINDOW, rest))
        yield counts(np.where(n == 500, other, rest))
        yield counts(np.where(abs(n - 500) < 45, other, rest))
        yield counts(rng.choice([rest, other], m.WINDOW))


def spectrum_error_db(spectrum: Spectrum, window: np.ndarray) -> float:
    """The worst error against float64, among the bins within 80 dB of the peak."""
    hann = np.hanning(m.WINDOW + 1)[:-1]
    centred_g = (window - np.average(window, weights=hann)) / m.COUNTS_PER_G
    exact_db = 20 * np.log10(np.abs(np.fft.rfft(centred_g * hann)[1:]) + 1e-30)
    levels = array("H", bytes(2 * BINS))
    spectrum.run(samples(window))
    spectrum.levels(levels, -32768)
    found_db = (np.array(levels, float) - 32768) / LEVEL_ONE * 10 * np.log10(2)
    return np.abs(found_db - exact_db)[exact_db > exact_db.max() - 80].max()


@cache
def strip() -> list[SimulatedPass]:
    return list(simulate_strip(1, StripPlan(lanes=3, passes=12, pass_s=12)))


def held_out_lane() -> list[SimulatedPass]:
    return [one for one in strip() if one.lane == 3]


@cache
def trained(recipe: Recipe) -> tuple[Classifier, bytes]:
    """A model of the other two simulated lanes, and its device file."""
    paper = recipe == "paper"
    passes = [labelled(one, paper) for one in strip() if one.lane != 3]
    classifier = training.fit(passes, Levels(), recipe, networks=[LARGEST_NETWORK]).classifier
    step = PAPER_INPUT_STEP if paper else 1.0
    card = replace(RollerModel.load("demo").card, recipe=recipe).to_bytes()  # a board refuses a model without
    return classifier, device_bytes(classifier.predictor, "roller", recipe, classifier.settings, card, step)
