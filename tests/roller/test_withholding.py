from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from rollwise.roller.classifier import judge_settings, run_judge
from rollwise.roller.levels import Levels
from rollwise.roller.limits import Limits
from rollwise.roller.results import REASONS
from rollwise.roller.training import fit
from rollwise.sim.roller import Roller, vibrate
from rollwise.sim.strip import StripPlan, labelled, simulate_strip
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from rollwise_fw.core.judge import Judge
from tests.roller.signals import lines, measured

NOISE = np.random.default_rng(0).standard_normal(20_000)
MAT = {1: 5, 2: 0.35, 3: 0.2, 4: 0.08}


def reasons(fitted, drum_g, **options):
    verdicts = fitted.classifier.verdicts(measured(drum_g, **options))
    assert np.array_equal(verdicts[:, v.LEVEL] == 0, verdicts[:, v.REASON] != 0)
    return [REASONS.get(reason) for reason in verdicts[:, v.REASON].tolist()]


@pytest.mark.parametrize(
    ("drum_g", "expected"),
    [
        (lines(MAT), None),
        (np.zeros(4000), "dead sensor"),
        (np.ones(4000), "dead sensor"),
        (0.01 * NOISE, "vibration off"),
        (3 * NOISE, "vibration off"),
        (lines({1: 0.05}), "vibration off"),
        (lines(MAT, noise_g=1.5), "loose sensor"),
        (lines({**MAT, 0.5: 0.8}), "double jump"),
        (lines(MAT, 54), "frequency outside calibration"),
        (lines(MAT, 46), "frequency outside calibration"),
        (lines({**MAT, 2: 1.5}), "spectrum outside calibration"),
        (lines({**MAT, 5: 1}), "spectrum outside calibration"),
        (lines(MAT, noise_g=0.3), "spectrum outside calibration"),
    ],
)
def test_each_fault_gives_its_reason(fitted, drum_g, expected):
    assert set(reasons(fitted, drum_g)) == {expected}


@pytest.mark.parametrize("amplitude_mm", [0.2, 0.55])
def test_with_the_same_sensor_another_amplitude_setting_gets_no_level(strip, new_lanes, amplitude_mm):
    guarded = fit(strip, Levels(), "default", same_sensor=True)
    plan = StripPlan(lanes=1, passes=5, pass_s=6, roller=Roller(amplitude_mm=amplitude_mm))
    given = [reason for one in simulate_strip(3, plan) for reason in reasons(guarded, one.drum_g)]
    assert None not in given and "amplitude outside calibration" in given
    for one in new_lanes[:15:2]:
        assert "amplitude outside calibration" not in reasons(guarded, one.drum_g)


def test_a_stray_pass_does_not_widen_the_calibrated_frequencies(strip, fitted):
    stray = next(simulate_strip(3, StripPlan(lanes=1, passes=1, pass_s=6, roller=Roller(frequency_hz=42))))
    with_stray = fit([*strip, labelled(stray)], Levels(), "default")
    assert with_stray.classifier.limits.frequency_hz == fitted.classifier.limits.frequency_hz


@pytest.mark.parametrize("noise", [NOISE, np.cumsum(NOISE), np.convolve(NOISE, np.hanning(30))])
def test_noise_of_any_colour_gets_no_level_even_with_no_unit(fitted, noise):
    assert None not in reasons(fitted, noise, unit_known=False)


@pytest.mark.parametrize(("flag", "reason"), [(m.GAP, "gap"), (m.CLIPPED, "clipping")])
def test_one_bad_sample_costs_only_the_windows_that_hold_it(fitted, flag, reason):
    flags = np.zeros(6000, np.uint8)
    flags[2200] = flag
    assert reasons(fitted, lines(MAT), flags=flags) == [None] * 3 + [reason] * 2 + [None] * 6


def test_a_ramp_is_withheld_until_the_drum_is_up_to_speed(fitted):
    frequency_hz = np.interp(np.arange(10_000), [0, 4000], [0, 50])
    phase = 2 * np.pi * np.cumsum(frequency_hz) / 2000
    got = reasons(fitted, (frequency_hz / 50) ** 2 * sum(g * np.sin(k * phase) for k, g in MAT.items()))
    assert set(got[:8]) == {"vibration off", "ramping"}
    assert set(got[8:]) == {None}


def test_the_beat_of_a_tandems_other_drum_is_no_ramp(fitted):
    assert "ramping" not in reasons(fitted, lines({**MAT, 1.03: 1}, seconds=6))


def test_a_rough_surface_is_no_double_jump(fitted):
    rumble_g = signal.lfilter(*signal.butter(1, 60, fs=2000), 4 * NOISE[:6000])
    cells = measured(lines(MAT) + rumble_g).measurements
    assert cells[:, m.drum_cell(0.5)].max() > np.log2(0.1) * m.LOG_ONE
    assert "double jump" not in reasons(fitted, lines(MAT) + rumble_g)


def test_double_jump_has_hysteresis(fitted):
    parts = [lines({**MAT, 0.5: 5 * share}, seconds=2) for share in (0.07, 0.15, 0.07, 0.02)]
    jumping = [reason == "double jump" for reason in reasons(fitted, np.concatenate(parts))]
    assert jumping[3::8] == [False, True, True, False]


def test_a_mat_too_soft_to_lift_the_drum_has_an_interval_that_reaches_down_to_it(fitted):
    controls = (np.full(80, value, float) for value in (86, 140, 50))
    windows = measured(*vibrate(*controls, np.random.default_rng(0)))
    verdicts = fitted.classifier.verdicts(windows)[3:-1]
    assert (verdicts[:, v.LEVEL] == 1).all()
    assert (verdicts[:, v.LOW_X100] < 8600).all()
    finer = replace(fitted.classifier, levels=Levels((90, 96, 97)))
    assert (finer.verdicts(windows)[3:-1, v.REASON] == v.SPECTRUM_OUTSIDE).all()


def test_without_a_model_the_level_is_withheld_as_uncalibrated():
    cells = measured(lines(MAT)).measurements
    assert (run_judge(Judge(None), cells, np.zeros((len(cells), 0)))[:, v.REASON] == v.UNCALIBRATED).all()


def judged(percents, gap_at=(), needs_cab=False):
    levels = Levels((91, 93, 96.5), target_low_percent=93, target_high_percent=96.5)
    settings = judge_settings("default", levels, Limits((40, 60), {}), [0.1, 0.2, 0.3, 0.4], needs_cab)
    cells = measured(lines(MAT, seconds=0.5)).measurements.repeat(len(percents), axis=0)
    cells[list(gap_at), m.FLAGS] |= m.GAP
    return run_judge(Judge(settings), cells, np.rint(1024 * np.array(percents)[:, None]).astype(int))


def test_smoothing_is_causal_lasts_two_seconds_and_restarts_after_a_gap():
    verdicts = judged([90] * 8 + [97] * 8 + [0, 92, 94], gap_at=[16])
    assert (verdicts[:, v.PERCENT_X100] / 100).tolist() == [90] * 8 + [*range(91, 98), 97, 0, 92, 93]


@pytest.mark.parametrize(
    ("percent", "expected"),
    [
        (90.99, [1, 9089, 9109, v.UNDER_TARGET]),
        (91, [2, 9080, 9120, v.UNDER_TARGET]),
        (93, [3, 9270, 9330, v.ON_TARGET]),
        (96.5, [4, 9610, 9690, v.OVER_TARGET]),
    ],
)
def test_level_interval_and_band_follow_from_the_estimate(percent, expected):
    assert judged([percent])[0, [v.LEVEL, v.LOW_X100, v.HIGH_X100, v.BAND]].tolist() == expected


def test_a_model_that_uses_the_cab_gives_no_level_without_it():
    assert judged([95], needs_cab=True)[0, v.REASON] == v.CAB_MISSING


@pytest.mark.parametrize(
    "settings", [[], [1, 7, 0, 0, 0, 0, 0, 0, 3, 9500], [1, 7, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 99, 0, 0]]
)
def test_damaged_settings_are_refused(settings):
    with pytest.raises(ValueError, match="damaged"):
        Judge(settings)
