"""Pass counts against areas that Shapely works out from the geometry."""

import numpy as np
import pytest
import shapely

from rollwise.job.grid import Grid
from rollwise.job.mapper import Mapper
from rollwise.job.settings import JobSettings
from rollwise.job.sweep import centres
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from tests.report.tracks import ORIGIN, START_S, TYPES, fixes_along, path, rolled

PLAIN = JobSettings(drum_width_m=2.0)


def assert_counts(cells, drum_paths, margin_m=0.002):
    """Every cell near the paths has the known count, unless its centre is within the margin of an edge."""
    areas = [
        shapely.LineString(np.column_stack([p.real, p.imag])).buffer(1.0, cap_style="flat")
        for p in drum_paths
    ]
    west, south, east, north = shapely.total_bounds(areas)
    columns = np.arange((west + ORIGIN.real) // 0.3 - 9, (east + ORIGIN.real) // 0.3 + 9).astype(int)
    rows = np.arange((south + ORIGIN.imag) // 0.3 - 9, (north + ORIGIN.imag) // 0.3 + 9).astype(int)
    x, y = np.meshgrid((columns + 0.5) * 0.3 - ORIGIN.real, (rows + 0.5) * 0.3 - ORIGIN.imag)
    least = sum(shapely.contains_xy(area.buffer(-margin_m), x, y) for area in areas)
    most = sum(shapely.contains_xy(area.buffer(margin_m), x, y) for area in areas)
    counted = np.zeros_like(least)
    counted[cells["north"] - rows[0], cells["east"] - columns[0]] = cells["passes"]
    assert least.sum() > 0.7 * most.sum()
    assert ((least <= counted) & (counted <= most)).all()


def arc(radius, from_deg, to_deg):
    count = int(abs(np.radians(to_deg - from_deg)) * radius * 8)
    return radius * np.exp(1j * np.radians(np.linspace(from_deg, to_deg, count)))


@pytest.mark.parametrize("angle_deg", [0, 17, 45, 90, 200])
@pytest.mark.parametrize(("rate", "quality"), [(10, 4), (1, 4), (5, 1)])
def test_straight_and_reversing(angle_deg, rate, quality):
    turn = np.exp(1j * np.radians(angle_deg))
    stops = np.array([0, 30, 5, 25, -2.5]) * turn
    cells = rolled(PLAIN, fixes_along(path(*stops, rate=rate), quality, rate))
    assert_counts(cells, [stops[i : i + 2] for i in range(4)])


def test_overlapping_lanes():
    lanes = [path(0 + 1.7j * lane, 20 + 1.7j * lane) for lane in range(3)]
    fixes = [fixes_along(lane, start_s=START_S + 60 * index) for index, lane in enumerate(lanes)]
    cells = rolled(PLAIN, np.concatenate(fixes))
    assert_counts(cells, lanes)
    assert set(cells["passes"]) == {1, 2}


@pytest.mark.parametrize("radius", [8, 40])
def test_curve_there_and_back(radius):
    there, back = arc(radius, 0, 120), arc(radius, 120, 30)
    assert_counts(rolled(PLAIN, fixes_along(np.concatenate([there, back]))), [there, back], 0.8 / radius)


def test_laps_in_one_gear_each_count():
    cells = rolled(PLAIN, fixes_along(arc(10, 0, 810)))
    assert_counts(cells, [arc(10, start, start + 90) for start in range(0, 810, 90)], 0.08)


@pytest.mark.parametrize("in_reverse", [False, True])
def test_the_drum_keeps_its_side_of_the_antenna_in_both_gears(in_reverse):
    settings = JobSettings(drum_ahead_m=2.0, drum_right_m=0.5, starts_in_reverse=in_reverse)
    stops = np.array([0, 20j, 5j, 15j])
    drum = stops + (0.5 + 2j) * (-1 if in_reverse else 1)
    assert_counts(rolled(settings, fixes_along(path(*stops))), [drum[i : i + 2] for i in range(3)])


def test_jitter_and_halts_add_no_passes():
    halt = np.ones(1200)
    points = np.concatenate(
        [0 * halt, path(0, 12), 12 * halt, path(12, 30), 30 * halt, path(30, 0), 0 * halt]
    )
    cells = rolled(JobSettings(drum_ahead_m=1.5), fixes_along(points, noise=0.02))
    assert_counts(cells, [np.array([1.5, 31.5 + 0j])] * 2, 0.2)


@pytest.mark.parametrize(("quality", "jitter_m", "drift_m"), [(4, 0.04, 0), (5, 0.05, 0.01), (1, 0.3, 0.05)])
def test_standing_still_rolls_nothing(quality, jitter_m, drift_m):
    drift = np.random.default_rng(2).normal(0, drift_m, (18_000, 2)).cumsum(axis=0) @ [1, 1j]
    assert len(rolled(PLAIN, fixes_along(drift, quality, noise=jitter_m))) == 0


@pytest.mark.parametrize("how", ["says so", "falls silent", "jumps"])
def test_nothing_is_drawn_across_a_lost_fix(how):
    points = path(0, 30)
    fixes = fixes_along(points)
    lost = (points.real > 10) & (points.real < 15)
    if how == "says so":
        fixes["latitude_deg"][lost] = np.nan
    elif how == "falls silent":
        fixes = fixes[~lost]
    else:
        fixes = fixes_along(points[~lost])
    assert_counts(rolled(PLAIN, fixes), [path(0, 10), path(15, 30)])


def test_a_solution_that_snaps_back_as_it_gets_its_fix_is_no_reversal():
    floating = fixes_along(path(0, 15) + 0.9, quality=5)
    fixed = fixes_along(path(15.1, 30), start_s=floating["utc_s"][-1] + 0.1)
    assert_counts(rolled(PLAIN, np.concatenate([floating, fixed])), [path(0.9, 30)])


@pytest.mark.parametrize("angle_deg", range(0, 360, 45))
@pytest.mark.parametrize(("quality", "jump_m", "rate"), [(5, 1.2, 10), (1, 3.5, 1), (4, 1.2, 10)])
def test_a_solution_that_jumps_while_parked_neither_rolls_nor_turns_the_drum(
    angle_deg, quality, jump_m, rate
):
    wait = np.ones(8 * rate)
    off = jump_m * np.exp(1j * np.radians(angle_deg)) * wait
    there, back = path(0, 20, rate=rate), path(20, 0, rate=rate)
    parts = [(off, quality), (0 * wait, 4), (there, 4), (20 + off, quality), (20 * wait, 4), (back, 4)]
    fixes = fixes_along(np.concatenate([points for points, _ in parts]), rate=rate)
    fixes["quality"] = np.concatenate([np.full(len(points), kind) for points, kind in parts])
    assert_counts(rolled(JobSettings(drum_ahead_m=2), fixes), [np.array([2, 22 + 0j])] * 2)


@pytest.mark.parametrize("rate", [1, 10])
def test_a_fix_that_flickers_between_kinds_loses_no_cell(rate):
    fixes = fixes_along(path(0, 30, rate=rate), rate=rate, noise=0.02)
    fixes["quality"][::3] = 5
    assert_counts(rolled(PLAIN, fixes), [np.array([0, 30 + 0j])], 0.15)


def windows_of(seconds, level_at, smoothed):
    ends_s = np.arange(0.5, seconds, 0.25)
    verdicts = np.zeros((len(ends_s), v.SIZE), np.int16)
    verdicts[:, v.SMOOTHED] = smoothed
    verdicts[:, v.LEVEL] = level_at(ends_s - (0.5 + 0.25 * (smoothed - 1)) / 2)
    verdicts[verdicts[:, v.LEVEL] == 0, v.REASON] = v.VIBRATION_OFF
    measurements = np.zeros((len(ends_s), m.SIZE), np.int16)
    measurements[:, m.FREQUENCY_CHZ] = 5000
    return START_S + ends_s, measurements, verdicts


@pytest.mark.parametrize("smoothed", [1, 7])
def test_a_verdict_lies_where_the_drum_was_at_the_middle_of_its_span(smoothed):
    windows = windows_of(20, lambda time_s: np.where(time_s < 8.1, 1, 2), smoothed)
    cells = rolled(PLAIN, fixes_along(path(0, 20)), windows)
    along_m = (centres(cells) - ORIGIN).real
    assert along_m[cells["level"] == 1].max() == pytest.approx(10.1, abs=0.3)
    assert along_m[cells["level"] == 2].min() == pytest.approx(10.1, abs=0.3)


def test_a_static_pass_keeps_the_level_and_moves_the_temperature():
    temperatures = np.zeros(33, TYPES["temperatures"])
    temperatures["utc_s"], temperatures["surface_c"] = START_S + np.arange(33), 140 - np.arange(33)
    windows = windows_of(33, lambda time_s: np.where(time_s < 16, 3, 0), 1)
    cells = rolled(PLAIN, fixes_along(path(0, 20, 0)), windows, temperatures)
    cell = cells[np.abs(centres(cells) - ORIGIN - 5).argmin()]
    assert (cell["passes"], cell["level"], cell["level_pass"], cell["reason"]) == (2, 3, 1, v.LEVEL_GIVEN)
    assert (cell["first_temperature_c"], cell["last_temperature_c"]) == (136, 112)


def test_a_little_at_a_time_gives_the_same_cells_as_in_bulk():
    settings = JobSettings(drum_ahead_m=1.0)
    fixes = fixes_along(np.concatenate([arc(15, 0, 70), arc(15, 70, 10)]), noise=0.02)
    windows = windows_of(30, lambda time_s: 1 + time_s // 3 % 4, 7)
    mapper, grid, shown = Mapper(settings), Grid(), {}
    for now_s in START_S + np.arange(0, 31, 0.25):
        new_fixes = fixes[(fixes["utc_s"] >= now_s) & (fixes["utc_s"] < now_s + 0.25)]
        new_windows = [column[windows[0] == now_s] for column in windows]
        changed = grid.add(mapper.feed(new_fixes, *new_windows, np.empty(0, TYPES["temperatures"])))
        shown.update({cell[:2]: cell[2:4] for cell in changed.tolist()})
    shown.update({cell[:2]: cell[2:4] for cell in grid.add(mapper.finish()).tolist()})
    assert shown == {cell[:2]: cell[2:4] for cell in rolled(settings, fixes, windows).tolist()}
