import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from rollwise.roller.recordings import Block
from rollwise.roller.results import quantities
from rollwise.roller.windows import Windows, measure_blocks
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from tests.roller.signals import lines, measured


def values(drum_g, **options):
    cells = measured(drum_g, **options).measurements
    return quantities(cells, np.zeros((len(cells), v.SIZE), np.int16))


@given(st.floats(38, 72))
def test_compaction_values_match_the_worked_example_at_any_frequency(frequency_hz):
    got = values(lines({0.5: 0.1, 1: 4, 1.5: 0.05, 2: 0.4, 2.5: 0.02, 3: 0.2}, frequency_hz, 1, noise_g=0))
    assert got["frequency_hz"] == pytest.approx(frequency_hz, abs=0.02)
    assert got["cmv"] == pytest.approx(30, rel=0.01)
    assert got["rmv"] == pytest.approx(7.5, rel=0.03)
    assert got["ccv"] == pytest.approx(18.78, rel=0.01)
    assert got["amplitude_mm"] == pytest.approx(4 * 9806.65 / (2 * np.pi * frequency_hz) ** 2, rel=0.01)


@pytest.mark.parametrize(
    ("amplitudes_g", "frequency_hz"),
    [({0.5: 5, 1: 4}, 50), ({0.5: 5, 1: 4}, 68), ({1: 4, 2: 5}, 42), ({1: 4, 2: 1}, 30)],
)
def test_tracking_never_locks_on_to_half_or_twice_the_frequency(amplitudes_g, frequency_hz):
    assert values(lines(amplitudes_g, frequency_hz))["frequency_hz"] == pytest.approx(frequency_hz, abs=0.05)


def test_gain_moves_only_the_amplitude():
    drum_g, cab_g = lines({1: 4, 2: 0.3}), lines({1: 0.1, 2: 0.02}, seed=1)
    change = measured(2 * drum_g, cab_g / 2).measurements - measured(drum_g, cab_g).measurements
    assert (change[:, m.AMPLITUDE] == m.LOG_ONE).all()
    assert not np.delete(change, m.AMPLITUDE, axis=1).any()


def test_amplitude_is_not_given_for_an_unknown_unit():
    got = values(lines({1: 4, 2: 0.4}), unit_known=False)
    assert np.isnan(got["amplitude_mm"]).all()
    assert got["cmv"] == pytest.approx(30, rel=0.01)


def test_paper_inputs_follow_its_equation():
    drum_g = lines({1: 4, 2: 0.3}, noise_g=0.3)
    stft = signal.ShortTimeFFT(signal.get_window("hann", 1000), hop=500, fs=2000)
    logs = np.log(np.abs(stft.stft(drum_g, p0=1, p1=12)).T[:, 2:])
    got = measured(drum_g, paper=True).paper_inputs[0]
    assert got.shape == (11, 500)
    assert got[:, 1:] == pytest.approx(logs / np.abs(logs).max(axis=1, keepdims=True), abs=1e-5)
    assert np.isfinite(measured(np.zeros(1000), paper=True).paper_inputs[0]).all()


@given(st.lists(st.integers(1, 79_999), max_size=6, unique=True))
def test_windows_do_not_depend_on_how_the_file_is_cut_into_blocks(cuts):
    drum_g, flags = lines({1: 4, 2: 0.3}, seconds=40), np.zeros(80_000, np.uint8)
    flags[[700, 70_000]] = m.GAP
    parts = zip(np.split(drum_g, sorted(cuts)), np.split(flags, sorted(cuts)), strict=True)
    cells = Windows.join(measure_blocks(Block(part, None, marks) for part, marks in parts)).measurements
    assert np.array_equal(cells, measured(drum_g, flags=flags).measurements)
    assert np.flatnonzero(cells[:, m.FLAGS] & m.GAP).tolist() == [0, 1, 139, 140]
