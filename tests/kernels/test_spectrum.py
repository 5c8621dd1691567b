"""The integer FFT against float64."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rollwise_fw.core import measurement as m
from rollwise_fw.core import tables
from rollwise_fw.core.fft import enclose
from rollwise_fw.core.spectrum import Spectrum
from tools import write_butterflies
from tools.bench import device_data as data

SPECTRUM = Spectrum()
S72, S144 = np.sin(np.radians([72, 144]))


def worst_db(windows):
    return max(data.spectrum_error_db(SPECTRUM, window) for window in windows)


@given(
    hz=st.floats(4, 996),
    log_counts=st.floats(1, 15),
    phase=st.floats(0, 6.3),
    gravity=st.sampled_from([0, 2048, -2048]),
    noise=st.floats(0, 0.002),
)
def test_a_noisy_tone_of_any_size_is_within_half_a_decibel(hz, log_counts, phase, gravity, noise):
    wave = np.sin(2 * np.pi * hz * data.TIME_S + phase) + np.random.default_rng(0).normal(0, noise, m.WINDOW)
    assert worst_db([data.counts(gravity + 2**log_counts * wave)]) <= 0.5


def test_a_simulated_pass_is_within_half_a_decibel_from_start_to_stop():
    one = data.held_out_lane()[8]
    assert worst_db([*data.windows(one.drum_g), *data.windows(one.cab_g)]) <= 0.5


def test_real_signals_are_within_half_a_decibel(reference_data):
    signals_g = [soundfile.read(path)[0] for path in (reference_data / "vibration-cwru").glob("*.wav")]
    assert len(signals_g) == 36
    assert worst_db(window for one in signals_g for window in data.windows(one)[::8]) <= 0.5


def test_full_scale_is_within_half_a_decibel():
    assert worst_db(window for window in data.extremes() if np.ptp(window.astype(int)) > 1) <= 0.5


@given(
    rest=st.integers(-32768, 32767),
    others=st.dictionaries(st.integers(0, m.WINDOW - 1), st.integers(-70_000, 70_000), max_size=3),
    shift=st.integers(0, 16),
)
def test_the_range_that_sets_the_scale_holds_every_sample(rest, others, shift):
    values = np.full(m.WINDOW, rest)
    values[list(others)] += np.array(list(others.values()), int) >> shift
    window = data.counts(values)
    bits, middle = divmod(enclose(data.samples(window), 0, data.samples(window)), 1 << 16)
    low = middle - 32768 - (1 << bits >> 1)
    assert low <= int(window.min()) <= int(window.max()) < low + (1 << bits)
    assert 1 << bits <= max(4 * np.ptp(window.astype(int)), 1)


def test_the_integer_tables_match_floats():
    cosines = np.array(tables.quarter_cosines_q28())
    assert np.abs(cosines - 2**28 * np.cos(2 * np.pi * np.arange(251) / 1000)).max() < 0.6
    assert np.abs(tables.logs()[1:] - 1024 * np.log2(np.arange(1, 2048) + 0.5)).max() < 0.7
    assert sorted(tables.places()[1:]) == list(range(0, 1000, 2))


def test_a_window_of_another_length_is_refused_before_a_kernel_reads_it():
    with pytest.raises(ValueError, match="1000 samples"):
        SPECTRUM.run(data.samples(np.zeros(999, np.int16)))


@pytest.mark.parametrize(
    ("factors", "exact", "largest"),
    [
        (write_butterflies.ROOT5_QUARTER, 5**0.5 / 4, 4 * 1.5625),
        (write_butterflies.S144, S144, 4 * 1.5625),
        (write_butterflies.S72_LESS_S144, S72 - S144, 2 * 1.5625),
        (write_butterflies.MINUS_S72_LESS_S144, -S72 - S144, 2 * 1.5625),
        (write_butterflies.S144_OVER_S72, S144 / S72, 2 * 1.25),
    ],
)
def test_each_constant_is_close_and_its_products_fit_32_bits(factors, exact, largest):
    k, a, m_, b, n = factors
    corrected = 1 + a / 2 ** (k + m_)
    assert corrected * b / 2**n == pytest.approx(exact, abs=1.3e-6)
    assert largest * 2**24 * max(abs(a) / 2**k, abs(corrected * b)) < 0.99 * 2**31


def test_the_butterflies_are_what_their_generator_writes():

    assert write_butterflies.TARGET.read_text(encoding="utf-8") == write_butterflies.source()
