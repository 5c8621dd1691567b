"""Features of windows, in floats and many at a time. The board's kernels do the same in integers."""

from collections.abc import Sequence

import numpy as np

from rollwise_fw.core import measurement as m

BIN_HZ = m.RATE_HZ / m.WINDOW
NYQUIST_BIN = m.WINDOW // 2
HANN = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(m.WINDOW) / m.WINDOW)
# A band is its centre bin and two on each side: the Hann window's main lobe.
LOBE = np.arange(-2, 3)
# Summed power in that band of a tone of amplitude 1: (N / 4)^2 times Hann's noise bandwidth of 1.5 bins.
UNIT_TONE_POWER = 1.5 * (m.WINDOW / 4) ** 2
# The fundamental is sought from 20 to 90 Hz. Drums on asphalt run within the octave from 36 to 72 Hz.
SEARCH_BINS = (10, 45)
USUAL_BINS = (18, 36)
# Magnitudes under this are the sensor's rounding noise; the paper's logarithm needs a floor.
PAPER_FLOOR_G = 1 / 128


def power_spectrum(windows_g: np.ndarray) -> np.ndarray:
    """Windows by bins 0..500: squared magnitudes of the unscaled FFT under a Hann window, in g^2."""
    spectrum = np.fft.rfft(windows_g * HANN)
    # Under a periodic Hann window, gravity reaches bins 0 and 1 alone, and in this proportion.
    spectrum[:, 1] += spectrum[:, 0] / 2
    spectrum[:, 0] = 0
    return np.real(spectrum) ** 2 + np.imag(spectrum) ** 2


def paper_inputs(power: np.ndarray) -> np.ndarray:
    """The paper's x = ln a / max |ln a| over bins 1..500."""
    logs = np.log(np.maximum(power[:, 1:], PAPER_FLOOR_G**2))
    return (logs / np.maximum(np.abs(logs).max(axis=1, keepdims=True), 1e-9)).astype(np.float32)


def measure(drum_power: np.ndarray, cab_power: np.ndarray | None, flags: np.ndarray) -> np.ndarray:
    """One measurement for each window, from the two channels' spectra and each window's flags."""
    position_q8 = _track(drum_power)
    fundamental = _bands(drum_power, position_q8, (4,))
    cells = np.zeros((len(flags), m.SIZE), np.int16)
    cells[:, m.FLAGS] = flags
    cells[:, m.FREQUENCY_CHZ] = np.rint(position_q8 / 256 * BIN_HZ * 100)
    amplitude_counts2 = fundamental[:, 0] * (m.COUNTS_PER_G**2 / UNIT_TONE_POWER)
    cells[:, m.AMPLITUDE] = np.rint(m.LOG_ONE / 2 * np.log2(np.maximum(amplitude_counts2, 1)))
    cells[:, m.TONE] = _log_ratio(fundamental[:, 0], drum_power.sum(axis=1))
    lines = _bands(drum_power, position_q8, [2 * half for half in m.DRUM_HALF_ORDERS])
    cells[:, m.DRUM : m.FLOOR] = _log_ratio(lines, fundamental)
    for cell, (first, last) in enumerate(m.FLOOR_ORDERS, m.FLOOR):
        # The odd quarter orders, which are as far from every line as one can get.
        floor = _bands(drum_power, position_q8, range(4 * first + 1, 4 * last, 2)).sum(axis=1)
        cells[:, cell] = _log_ratio(floor, fundamental[:, 0])
    if cab_power is not None:
        lines = _bands(cab_power, position_q8, [4, *(2 * half for half in m.CAB_HALF_ORDERS)])
        cells[:, m.CAB :] = _log_ratio(lines[:, 1:], lines[:, :1]) * (flags[:, None] & m.NO_CAB == 0)
    return cells


def _around(power: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Windows by centres by the five bins of a band. Past Nyquist it reads bin 0, which is empty."""
    bins = centres[:, :, None] + LOBE
    return power[np.arange(len(power))[:, None, None], np.where(bins > NYQUIST_BIN, 0, bins)]


def _bands(power: np.ndarray, position_q8: np.ndarray, quarter_orders: Sequence[int]) -> np.ndarray:
    return _around(power, (position_q8[:, None] * np.array(quarter_orders) + 512) >> 10).sum(axis=2)


def _track(power: np.ndarray) -> np.ndarray:
    """The fundamental's position in 1/256 of a bin."""
    peak = SEARCH_BINS[0] + power[:, SEARCH_BINS[0] : SEARCH_BINS[1] + 1].argmax(axis=1)
    # Outside the usual octave, the strongest line may be double jump's half order or the second harmonic.
    # It is, if the line an octave nearer has over half its amplitude.
    octave = np.where(peak < USUAL_BINS[0], 2 * peak, np.where(peak > USUAL_BINS[1], peak >> 1, peak))
    own, other = _around(power, np.column_stack([peak, octave])).transpose(1, 0, 2)
    moved = (octave != peak) & (4 * other.sum(axis=1) > own.sum(axis=1))
    peak = np.where(moved, octave + LOBE[other.argmax(axis=1)], peak)
    # The centroid of a Hann main lobe's power is the tone's frequency, whatever its offset from a bin.
    lobe = _around(power, peak[:, None])[:, 0]
    return np.rint(256 * (peak + lobe @ LOBE / (lobe.sum(axis=1) + 1e-30))).astype(int)


def _log_ratio(power: np.ndarray, reference: np.ndarray) -> np.ndarray:
    logs = m.LOG_ONE / 2 * np.log2((power + 1e-60) / (reference + 1e-30))
    return np.rint(np.clip(logs, -m.LOG_RATIO_LIMIT, m.LOG_RATIO_LIMIT))
