import numpy as np
import pytest

from rollwise.roller.results import REASONS
from rollwise.sim.roller import Mat, Roller, vibrate
from rollwise_fw.core import measurement as m
from rollwise_fw.core.judge import Guards
from tests.roller.signals import measured


def steady(percent, temperature_c=120.0):
    controls = (np.full(120, value, float) for value in (percent, temperature_c, 50))
    return measured(*vibrate(*controls, np.random.default_rng(0))).measurements[4:-1]


def test_continuous_contact_matches_the_linear_two_mass_solution():
    roller, mat, omega = Roller(), Mat(), 2 * np.pi * 50
    ground = mat.stiffness(np.array(88.0), np.array(120.0)) + 1j * omega * mat.damping_n_s_m
    isolator = roller.isolator_n_m + 1j * omega * roller.isolator_n_s_m
    dynamic_stiffness = [
        [ground + isolator - roller.drum_kg * omega**2, -isolator],
        [-isolator, isolator - roller.frame_kg * omega**2],
    ]
    force_n = roller.drum_kg * roller.amplitude_mm / 1000 * omega**2
    expected_g = abs(np.linalg.solve(dynamic_stiffness, [force_n, 0])[0]) * omega**2 / 9.80665
    cells = steady(88)
    assert np.exp2(cells[:, m.AMPLITUDE] / 256) / 2048 == pytest.approx(expected_g, rel=0.02)
    assert cells[:, m.drum_cell(2)].max() < -9 * 256


def test_harmonics_grow_with_density_and_with_cooling():
    second = [steady(*mat)[:, m.drum_cell(2)].mean() for mat in ((95, 120), (97, 120), (97, 90))]
    assert np.diff(second).min() > 50


def test_a_very_stiff_mat_makes_the_drum_jump():
    guards = Guards()
    reasons = [REASONS.get(guards.reason(cells)) for cells in steady(107).tolist()]
    assert reasons.count("double jump") > 0.8 * len(reasons)
