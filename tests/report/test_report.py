import csv
import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer

from rollwise.errors import RollwiseError
from rollwise.job import exports, sheets, text_rows
from rollwise.job.log import LogWriter, read_log
from rollwise.job.nmea import Fix, FixReader
from rollwise.job.report import write_report
from rollwise.job.settings import JobSettings
from rollwise.job.survey import survey
from rollwise.job.sweep import centres
from rollwise.job.timeline import Timeline
from rollwise.job.weak_spots import BELOW_TARGET, LOW_CMV, OUTSIDE_CALIBRATION, weak_spots
from rollwise.roller.model import RollerModel
from rollwise.roller.windows import Windows, measure_blocks
from rollwise.sim import job as sim
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from tests.report.days import (
    CARD,
    log_through_the_firmware,
    percent_windows,
    report_on,
    rolling,
    text_of,
    write_log,
)
from tests.report.tracks import ORIGIN, START_S, fixes_along, path, rolled

HEADER = (
    "Time,CellN_m,CellE_m,Elevation_m,PassNumber,LastRadioLtncy,DesignName,Machine,Speed_km/h,LastGPSMode,"
    "GPSAccTol_m,TargPassCount,ValidPos,Lift,LastCMV,TargCMV,LastMDP,TargMDP,LastRMV,LastFreq_Hz,LastAmp_mm,"
    "TargThickness_m,MachineGear,VibeState,LastTemp_c"
)


def even(places):
    return np.full(len(places), 97.5)


def rows_of(file):
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def spots_of(log):
    day = survey([read_log(log)])
    return weak_spots(day.cells, day.crossings, day.target_passes)


def test_from_the_simulated_mat_through_the_firmware_to_the_soft_spot(tmp_path, cli):
    simulated = sim.simulate_job(job=sim.Job(lanes=1, length_m=16))
    log = log_through_the_firmware(simulated, tmp_path / "job.rwlog")
    assert "SIMULATED" in cli("report", log, "--out", tmp_path / "out")
    spots = json.loads((tmp_path / "out/weak-spots.geojson").read_text())
    longitude, latitude = spots["features"][0]["geometry"]["coordinates"]
    assert Geod(ellps="WGS84").inv(longitude, latitude, *simulated.soft_spot_deg[::-1])[2] < 1
    assert spots["simulated"]
    text = text_of(tmp_path / "out/report.html")
    assert all(part in text for part in ("SIMULATED", "emulated board", "Gaps: no position (1) 4.2 s"))


def test_scoring_again_gives_levels_to_a_day_that_had_no_model(tmp_path):
    simulated = sim.simulate_job(1, sim.Job(lanes=3, length_m=20, soft_spot_points=12))
    measurements = Windows.join(measure_blocks(simulated.blocks())).measurements
    reader, settings = FixReader(), JobSettings(drum_ahead_m=sim.DRUM_AHEAD_M, target_passes=7)
    with LogWriter(tmp_path / "job.rwlog", settings) as log:
        for index, cells in enumerate(measurements):
            log.add_window(START_S + 0.5 + index / 4, cells, np.array([v.UNCALIBRATED] + [0] * (v.SIZE - 1)))
        for index, (gga, *_) in enumerate(simulated.sentences):
            log.add_fix(reader.feed(START_S + index / sim.FIX_HZ, gga))
    assert not survey([read_log(log.path)]).cells["level"].any()
    day, report = report_on(log.path, model=RollerModel.load("demo"))
    assert day.simulated
    assert report.coverage.no_level < 0.3
    assert "scored again" in text_of(report.page)
    planted = day.projection.to_metres(*np.array([simulated.soft_spot_deg]).T)[0]
    assert min(np.hypot(*(planted - spot[:2])) for spot in report.weak_spots) < 1


@pytest.mark.parametrize(("percent", "kind"), [(94, BELOW_TARGET), (0, OUTSIDE_CALIBRATION)])
def test_a_soft_spot_is_listed_with_or_without_a_level(tmp_path, percent, kind):
    log = rolling(tmp_path / "a", path(0, 30, 0), lambda at: np.where(abs(at - 11) < 1.5, percent, 97.5))
    (spot,) = spots_of(log)
    assert abs(complex(spot.east_m, spot.north_m) - ORIGIN - 11) < 0.3
    assert (spot.kind, spot.passes) == (kind, 2)
    assert spot.area_m2 == pytest.approx(5, abs=0.6)  # nine windows by six cells


def test_soft_spots_stand_out_of_a_lane_that_is_all_below_target(tmp_path):
    def percent_at(places):
        return 95.8 - 2 * (abs(places - 8) < 1) - 1.5 * (abs(places - 31) < 1)

    spots = spots_of(rolling(tmp_path / "a", path(0, 40), percent_at))
    assert [spot.east_m - ORIGIN.real for spot in spots] == pytest.approx([8, 31], abs=0.3)


def test_with_no_model_a_soft_spot_is_found_by_its_cmv(tmp_path):
    times_s, measurements, verdicts = percent_windows(np.where(abs(np.arange(96) - 40) < 4, 90, 97))
    verdicts[:] = 0
    verdicts[:, v.REASON] = v.UNCALIBRATED
    log = write_log(tmp_path / "a", fixes_along(path(0, 30)), (times_s, measurements, verdicts), card=None)
    _, report = report_on(log)
    (spot,) = report.weak_spots
    assert (spot.kind, spot.east_m - ORIGIN.real) == (LOW_CMV, pytest.approx(12.5, abs=0.3))


@pytest.mark.parametrize(("frequency_hz", "kinds"), [(50, [LOW_CMV]), (35, [])])
def test_a_soft_spot_that_passes_for_a_ramp_is_listed_and_a_true_ramp_is_not(tmp_path, frequency_hz, kinds):
    soft = abs(np.arange(96) - 40) < 3
    times_s, measurements, verdicts = percent_windows(np.where(soft, np.nan, 97))
    verdicts[soft, v.REASON], measurements[soft, m.FREQUENCY_CHZ] = v.RAMPING, 100 * frequency_hz
    log = write_log(tmp_path / "a", fixes_along(path(0, 30)), (times_s, measurements, verdicts))
    assert [spot.kind for spot in spots_of(log)] == kinds


def test_two_rollers_share_the_grid_and_the_exports(tmp_path):
    first = rolling(tmp_path / "a", path(0, 15, 0), even, machine_name="=1+1", job_name='Main, "east"')
    second = rolling(
        tmp_path / "b", path(0, 7.5), even, START_S + 100, machine_name="Bømag", drum_width_m=2.0
    )
    day, report = report_on(second, first, corrections={"antenna_height_m": 3.0, "target_passes": 3})
    assert report.coverage.at_target_passes == pytest.approx(0.5)
    out = report.page.parent
    assert (out / "all-passes.csv").read_text(encoding="utf-8").splitlines()[0] == HEADER
    passes, final = rows_of(out / "all-passes.csv"), rows_of(out / "final-coverage.csv")
    assert len(passes) == sum(int(row["PassCount"]) for row in final) == 2.5 * len(day.cells)

    cell = [row for row in passes if (row["CellE_m"], row["CellN_m"]) == ("500015.250", "4400009.850")]
    columns = ("PassNumber", "Machine", "MachineGear", "DesignName")
    assert [tuple(row[name] for name in columns) for row in cell] == [
        ("1", "'=1+1", "Forward", 'Main, "east"'),
        ("2", "'=1+1", "Reverse", 'Main, "east"'),
        ("3", "Bømag", "Forward", "Paving job"),
    ]
    when = datetime.strptime(cell[0]["Time"], "%Y/%b/%d %H:%M:%S.%f").replace(tzinfo=UTC)
    assert when.timestamp() - START_S == pytest.approx(5.25 / 1.25, abs=0.01)
    expected = {"Elevation_m": "247.000", "Speed_km/h": "4.5", "LastCMV": "37.5", "LastFreq_Hz": "50.0"}
    expected |= {"LastGPSMode": "RTK Fixed", "VibeState": "On", "LastTemp_c": "100.0", "LastMDP": "?"}
    assert expected.items() <= cell[0].items()
    assert rows_of(out / "passes-by-time.csv")[-1]["machine"] == "'=1+1"
    assert "EPSG:32617" in (out / "exports.txt").read_text()

    features = json.loads((out / "cells.geojson").read_text())["features"]
    assert sum(feature["properties"]["passes"] for feature in features) == len(passes)
    assert {(each["properties"]["level"], each["properties"]["percent"]) for each in features} == {(4, 97.5)}
    outline = shapely.geometry.shape(features[0]["geometry"])
    square = shapely.transform(
        outline, Transformer.from_crs(4326, 32617, always_xy=True).transform, interleaved=False
    )
    assert outline.exterior.is_ccw
    assert square.area == pytest.approx(0.09, rel=0.01)
    assert abs(complex(*square.centroid.coords[0]) - centres(day.cells)[0]) < 0.002


def test_without_gnss_the_day_goes_by_time_and_pass(tmp_path):
    stop = [np.nan] * 8
    percents = [*[94.5] * 40, *stop, *[96.5] * 20, *[94] * 4, *[96.5] * 16, *stop]
    windows = [np.delete(column, range(10, 22), axis=0) for column in percent_windows(percents)]
    log = write_log(tmp_path / "a", windows=windows)
    timeline = Timeline(read_log(log))
    assert [(one.number, one.level, one.percent) for one in timeline.passes] == [(1, 1, 94.5), (2, 3, 96.5)]
    assert [(dip.pass_number, dip.into_pass_s, dip.duration_s) for dip in timeline.dips()] == [(2, 5, 1)]
    assert timeline.seconds_by_reason() == {None: 17, "vibration off": 4}
    assert [gap[1:] for gap in timeline.gaps] == [(3, "no data from the board")]
    _, report = report_on(log)
    text = text_of(report.page)
    assert all(part in text for part in ("no map", "Growth curve", "Passes by time", "Weak stretches"))
    assert json.loads((report.page.parent / "cells.geojson").read_text())["features"] == []


def test_a_torn_log_still_reports(tmp_path):
    log = rolling(tmp_path / "a", path(0, 150, 0), even)
    log.write_bytes(log.read_bytes()[:-100])
    _, report = report_on(log)
    assert report.coverage.area_m2 > 250
    assert "torn or damaged" in text_of(report.page)


def test_models_with_other_levels_are_mapped_against_their_own_targets(tmp_path):
    other = replace(CARD, id="ba9876543210", edges_percent=[91, 92, 93, 94, 95], reference="Gmm")
    logs = (
        rolling(tmp_path / "a", path(0, 9), even),
        rolling(tmp_path / "b", path(9j, 9 + 9j), even, card=other),
    )
    text = text_of(report_on(*logs)[1].page)
    assert all(part in text for part in ("own target", CARD.id, other.id))


@pytest.mark.parametrize("name", ["nmea-rtk.log", "trimble-r1.txt", "walkingRTK.txt"])
def test_real_receivers_logs_report(tmp_path, reference_data, name):
    reader, latest_s = FixReader(), START_S
    with LogWriter(tmp_path / "a", JobSettings()) as log:
        for line in (reference_data / "nmea" / name).read_text(errors="replace").splitlines():
            if fix := reader.feed(latest_s, line.strip()):
                log.add_fix(fix._replace(utc_s=fix.receiver_utc_s if fix.receiver_utc_s > 0 else latest_s))
                latest_s = max(latest_s, fix.receiver_utc_s)
    day, _ = report_on(log.path)
    fixes = day.logs[0].fixes[np.isfinite(day.logs[0].fixes["latitude_deg"])]
    track = shapely.LineString(day.projection.to_metres(fixes["latitude_deg"], fixes["longitude_deg"]))
    points = centres(day.cells)
    assert shapely.distance(track, shapely.points(points.real, points.imag)).max() < 2


def test_lifts_do_not_add_up(tmp_path):
    rolling(tmp_path / "a", path(0, 9), even)
    log = read_log(rolling(tmp_path / "a", path(0, 9, 0), even, START_S + 100, lift=2))
    with pytest.raises(RollwiseError, match="--lift"):
        survey([log])
    assert [set(survey([log], lift=lift).cells["passes"]) for lift in (1, 2)] == [{1}, {2}]


def test_a_drum_width_that_was_changed_holds_from_then_on(tmp_path, cli):
    rolling(tmp_path / "a", path(0, 9), even, drum_width_m=1.2)
    log = read_log(rolling(tmp_path / "a", path(0, 9), even, START_S + 100, drum_width_m=2.4))
    assert np.bincount(survey([log]).cells["passes"]).tolist() == [0, 120, 120]
    assert "changes within" in cli.run("report", tmp_path / "a", "--out", tmp_path / "out").stderr
    page = text_of(tmp_path / "out" / "report.html")
    assert page.index("1.20 m wide") < page.index("2.40 m wide")


def test_the_roller_keeps_its_facing_when_its_geometry_is_changed(tmp_path):
    rolling(tmp_path / "a", path(0, 9), even, drum_ahead_m=2)
    log = read_log(
        rolling(tmp_path / "a", path(9, 0), even, START_S + 100, drum_ahead_m=2, drum_width_m=2.01)
    )
    assert set(survey([log]).cells["passes"]) == {2}


def test_the_headline_says_what_had_no_position(tmp_path):
    points = path(0, 30)
    fixes, lost = fixes_along(points), (points.real > 10) & (points.real < 22)
    fixes["latitude_deg"][lost] = np.nan
    percents = np.where(lost, 95.8, 96.3)[np.arange(0, len(points) - 1, 2.5).astype(int)]
    _, report = report_on(write_log(tmp_path / "a", fixes, percent_windows(percents)))
    unplaced, weak = map(float, re.findall(r"[\d.]+(?=\s%)", report.cautions[0]))
    assert unplaced == pytest.approx(40, abs=2) and weak > 95
    assert "had no position" in text_of(report.page).split("Weak spots")[0]


@pytest.mark.parametrize(
    ("mat_c", "road_c", "area_m2", "caution"),
    [(120, 15, 48, "counts as travel"), (120, None, 144, "may be travel"), (55, 15, 48, "already below 79")],
)
def test_travel_off_the_mat_is_not_rolling(tmp_path, mat_c, road_c, area_m2, caution):
    with LogWriter(tmp_path / "a", JobSettings(target_passes=1, drum_width_m=2.4), CARD) as log:
        for fix in fixes_along(path(0, 60)):
            log.add_fix(Fix(*fix.tolist()))
        for row in zip(*percent_windows([97] * 64 + [np.nan] * 128), strict=True):
            log.add_window(*row)
        for second in range(48 if road_c else 16):
            log.add_temperature(START_S + second, mat_c if second < 16 else road_c)
    _, report = report_on(tmp_path / "a")
    assert report.coverage.area_m2 == pytest.approx(area_m2, rel=0.03)
    assert caution in " ".join(report.cautions)
    assert ("Gaps: no temperature" in text_of(report.page)) == (road_c is None)


def test_refusals_leave_nothing(tmp_path, cli):
    log, out = rolling(tmp_path / "a", path(0, 9), even), tmp_path / "out"
    assert "count twice" in cli.refuses("report", log, log, "--out", out)
    assert "drum width" in cli.refuses("report", log, "--out", out, "--drum-width", 84)
    assert "--tests" in cli.refuses("report", log, "--out", out, "--lower", 95)
    with pytest.raises(RollwiseError, match="nothing to report"):
        survey([read_log(write_log(tmp_path / "empty"))])
    assert not out.exists()


def test_an_interruption_keeps_the_earlier_report(tmp_path):
    day, report = report_on(rolling(tmp_path / "a", path(0, 9), even))
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_report(replace(day, rescored=True), report.page.parent, progress=interrupt)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
    assert {file.name for file in report.page.parent.iterdir()} > set(exports.FILES)


def test_a_long_bent_road_is_cut_into_sheets_that_show_every_cell():
    cells = rolled(JobSettings(), fixes_along(path(0, 3000 + 3000j, 6000, speed=5, rate=1), rate=1))
    cut = sheets.cut_sheets(cells)
    assert 8 < len(cut) <= sheets.MAX_SHEETS
    assert sorted(np.concatenate([sheet.members for sheet in cut])) == list(range(len(cells)))
    for sheet in cut:
        x_px, y_px = sheet.to_pixels(centres(cells[sheet.members]))
        assert 0 < x_px.min() < x_px.max() < sheets.WIDTH_PX
        assert 0 < y_px.min() < y_px.max() < sheet.height_px


@given(st.lists(st.integers(-(10**11), 10**11) | st.none(), min_size=1))
def test_columns_of_numbers_read_as_python_writes_them(thousandths):
    values = np.array(thousandths, float) / 1000
    text = text_rows.lines([text_rows.numbers(values, 3, "null"), "\n"]).decode()
    assert text.split() == ["null" if np.isnan(value) else f"{value:.3f}" for value in values]


def test_settings_survive_json_and_later_releases():
    settings = JobSettings(job_name="Straße 9", drum_ahead_m=-1.5, target_passes=5)
    assert JobSettings.from_json(settings.to_json()) == settings
    assert JobSettings.from_json('{"lift": 2, "from_the_future": 1}') == JobSettings(lift=2)
    with pytest.raises(RollwiseError, match="cold limit is nan"):
        JobSettings(cold_limit_c=float("nan"))
