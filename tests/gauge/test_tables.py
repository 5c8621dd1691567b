import numpy as np
import pytest

from rollwise.errors import RollwiseError
from rollwise.gauge import Columns, GaugeModel, ReferenceDensity, correct_table
from rollwise.gauge.calibration import read_calibration
from rollwise.gauge.correction import corrected_rows
from rollwise.tables import csv_text, read_table

PCF = 16.018463
CORES = np.array([2280.0, 2300, 2325, 2350, 2390])
READINGS = CORES - 40


@pytest.fixture
def table(tmp_path):
    def write(**columns):
        (tmp_path / "table.csv").write_text(csv_text(list(columns), zip(*columns.values(), strict=True)))
        return read_table(tmp_path / "table.csv")

    return write


@pytest.fixture
def pqi_380(tmp_path):
    def write(readings, offset):
        rows = [[f"Felt {place}" for place in range(21)]]
        for reading, core in zip(readings, CORES, strict=True):
            cells = {1: core, 7: 2500, 8: offset, 14: reading, 16: 60}
            rows.append([str(cells.get(place, "x")) for place in range(21)])
        (tmp_path / "day.pqidat").write_text("\r\n".join(["1.0;PQI380", *map(";".join, rows)]), newline="")
        return read_table(tmp_path / "day.pqidat")

    return write


def fit(table, reference_density=None, **columns):
    return read_calibration(
        table, Columns(**{"readings": ["gauge"], "reference": "core"} | columns), reference_density
    ).fit()


def corrected(model, table, *options):
    header, rows = corrected_rows(model, table, correct_table(model, table, *options))
    return dict(zip(header, zip(*rows, strict=True), strict=True))


@pytest.mark.parametrize("trained_in", [(1, 1), (PCF, PCF), (PCF, 1000)])
@pytest.mark.parametrize("used_in", [1, 1000, PCF])
def test_units_are_told_from_the_values(table, trained_in, used_in):
    model = fit(table(gauge=READINGS / trained_in[0], core=CORES / trained_in[1]))
    result = corrected(model, table(gauge=READINGS / used_in))
    assert np.array(result["corrected"], float) * used_in == pytest.approx(CORES, abs=0.05)
    assert set(result["flag"]) == {""}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"gauge": READINGS / PCF}, {"unit": "kg/m3"}, "only in pcf"),
        ({"core": [6.1, 7, 5.5, 8, 7.2]}, {}, "'core', with values near 7"),
        ({"gauge": READINGS / 25}, {}, "--reference-density"),
        ({"core": [2300, 2310, "", "NA", 23000]}, {}, "at least 3 pairs"),
        ({"core": [2300, 2310, "lost", 2300, 2300]}, {}, "row 4, column 'core'"),
        ({}, {"reference": "gauge"}, "named twice"),
        ({"h2o": ["NA"] * 5}, {"moisture": "h2o"}, "Leave out --moisture"),
        ({"spot": [1, 2, 1, 3, 4]}, {"spot": "spot"}, "comes back"),
        ({"spot": [1, 1, 2, 3, 1]}, {"spot": "spot"}, "same spot"),
    ],
)
def test_bad_calibrations_name_their_cause(table, columns, options, message):
    with pytest.raises(RollwiseError, match=message):
        fit(table(**{"gauge": READINGS, "core": CORES} | columns), **options)


def test_slips_are_left_out_and_named(table):
    cores = table(gauge=[*READINGS, 1300, 23000], core=[*CORES, 2340, 2340])
    calibration = read_calibration(cores, Columns(["gauge"], "core"))
    assert calibration.pairs.reference == pytest.approx(CORES)
    assert [note[:17] for note in calibration.notes[1:]] == ["Row 7 is left out", "Row 8 is left out"]


def test_percent_of_a_named_density_both_ways(table):
    model = fit(table(gauge=READINGS / 25, core=CORES), ReferenceDensity(2.5, "Gmm"))
    result = corrected(model, table(gauge=READINGS / PCF))
    assert np.array(result["percent"], float) == pytest.approx(CORES / 25, abs=0.001)
    assert set(result["percent_of"]) == {"Gmm"}
    todays = corrected(model, table(gauge=READINGS, GMM=[2.52] * 5))
    assert np.array(todays["percent"], float) == pytest.approx(CORES / 25.2, abs=0.001)


def test_a_model_of_other_numbers_never_passes_for_one_of_densities(table):
    model = fit(table(gauge=READINGS / 25, core=CORES / 25))
    assert model.predict([90]) == pytest.approx(91.6)
    with pytest.raises(RollwiseError, match="not densities"):
        correct_table(model, table(gauge=READINGS))


def test_every_row_comes_out_and_says_why_not(table):
    model = fit(table(gauge=READINGS, core=CORES))
    result = corrected(model, table(flag=list("abcde"), gauge=[2300, "", "wet", -999, 2000]))
    assert result["input_flag"] == tuple("abcde")
    assert result["corrected"] == ("2340.00", "", "", "", "2040.00")
    for flag, cause in zip(result["flag"][1:], ("no value", "wet", "-999", "outside"), strict=True):
        assert cause in flag


def test_repeats_are_averaged_without_the_wild_one_in_columns_or_rows(table):
    repeats = READINGS[:, None] + [-5, 0, 5, 0]
    repeats[2, 3] = 1500
    wide = table(core=CORES, **dict(zip("abcd", repeats.T, strict=True)))
    long = table(spot=np.repeat(range(5), 4), gauge=repeats.ravel(), core=np.repeat(CORES, 4))
    for cores, columns in (
        (wide, Columns(["a,b,c,d"], "core")),
        (long, Columns(["gauge"], "core", spot="spot")),
    ):
        calibration = read_calibration(cores, columns)
        assert calibration.pairs.reading == pytest.approx(READINGS)
        assert "1500 is wild" in calibration.notes[1]
    model = calibration.fit()
    averaged, single = (correct_table(model, long, Columns(spot=spot)).estimate for spot in ("spot", None))
    assert averaged.value == pytest.approx(np.repeat(CORES, 4))
    assert single.high[1] > averaged.high[1] + 1  # one reading is less sure than four


def test_fahrenheit_in_a_pqi_301_log(table):
    heat_c = np.tile([40.0, 60, 90], 5)
    cores = np.repeat(CORES, 3)
    model = fit(table(gauge=cores - 40 + heat_c, core=cores, heat=heat_c), temperature="heat")
    log = {"Temp(F)": heat_c * 1.8 + 32, "Density(Lb/CuFt)": (cores - 40 + heat_c) / PCF, "RawMv": heat_c}
    assert correct_table(model, table(**log)).estimate.value == pytest.approx(cores, abs=4)
    with pytest.raises(RollwiseError, match="--temperature"):
        correct_table(model, table(gauge=cores))


def test_an_offset_entered_in_the_gauge_is_not_applied_twice(pqi_380):
    model = fit(pqi_380(READINGS, 0), readings=["density"], reference="Felt 1")
    for offset in 0, 40:
        assert correct_table(model, pqi_380(READINGS + offset, offset)).estimate.value == pytest.approx(CORES)


def test_an_offset_unknown_to_the_calibration_is_flagged_until_stated(table, pqi_380):
    model, day = fit(table(gauge=READINGS, core=CORES)), pqi_380(READINGS + 40, 40)
    assert "--calibration-offset" in correct_table(model, day).flags[0]
    assert correct_table(model, day, calibration_offset=0).estimate.value == pytest.approx(CORES)


def test_a_blank_offset_under_another_is_refused(table):
    model = fit(table(gauge=READINGS, core=CORES, held=[0] * 5), offset="held")
    with pytest.raises(RollwiseError, match="row 4, column 'held' is blank"):
        correct_table(model, table(gauge=READINGS, held=["", 40, "", "", ""]))
    assert "records no offset" in correct_table(model, table(gauge=READINGS)).notes[-1]


def test_spots_of_different_lots_are_never_averaged(table):
    model, day = fit(table(gauge=READINGS, core=CORES)), {"spot": [1, 2, 1, 2], "gauge": READINGS[:4]}
    for name, group in ("Lot", None), ("street", "street"), ("Sublot No.", None):
        lots = {"Lot": ["a"] * 4, name: list("aabb")}
        done = correct_table(model, table(**day, **lots), Columns(spot="spot", group=group))
        assert done.estimate.value == pytest.approx(CORES[:4])
    with pytest.raises(RollwiseError, match=r"row 4, column 'spot' comes back.*--group"):
        correct_table(model, table(**day, street=list("aabb")), Columns(spot="spot"))


def test_a_spot_may_be_named_once_above_its_repeats(table):
    model = fit(table(gauge=READINGS, core=CORES))
    done = correct_table(model, table(spot=["a", "", "b", ""], gauge=READINGS[:4]), Columns(spot="spot"))
    assert done.estimate.value == pytest.approx([2290, 2290, 2337.5, 2337.5])


def test_percentages_are_not_taken_for_low_pcf(table):
    model, day = fit(table(gauge=READINGS / PCF, core=CORES / PCF)), table(gauge=READINGS / 25)
    with pytest.raises(RollwiseError, match="--unit percent"):
        correct_table(model, day)
    with pytest.raises(RollwiseError, match="percentages"):
        model.predict(READINGS / 25)
    done = correct_table(model, day, Columns(unit="percent"), ReferenceDensity(2500))
    assert done.estimate.value == pytest.approx(CORES)


def test_a_row_without_its_reference_density_says_so(table):
    model, day = fit(table(gauge=READINGS, core=CORES)), table(gauge=READINGS[:2], gmm=[2.5, ""])
    assert correct_table(model, day, None, ReferenceDensity("gmm")).flags == ["", "no reference density"]


@pytest.mark.parametrize("name", ["temperature", "Temp (F)"])
def test_models_pass_between_python_and_the_commands(table, name):
    heat_f, cores = np.tile([220.0, 250, 280], 5), np.repeat(CORES, 3)
    inputs = {"gauge": (cores - heat_f) / PCF, name: heat_f}
    from_command = fit(table(**inputs, core=cores / PCF), temperature=name)
    for given in inputs, np.column_stack(list(inputs.values())):
        assert from_command.predict(given) * PCF == pytest.approx(cores, abs=4)
    from_python = GaugeModel.fit(inputs, cores / PCF)
    assert from_python.held_out_rmse["raw"] == pytest.approx(np.sqrt(np.mean(heat_f**2)) / PCF)
    day = table(reading=inputs["gauge"], mat=heat_f)
    done = correct_table(from_python, day, Columns(temperature="mat"))
    assert done.estimate.value == pytest.approx(cores, abs=4)


def test_a_distance_called_offset_is_left_alone(table):
    model = fit(table(gauge=READINGS, core=CORES, offset=[1, 9, 4, 2, 6]))
    assert correct_table(model, table(gauge=READINGS, offset=[5] * 5)).estimate.value == pytest.approx(CORES)
