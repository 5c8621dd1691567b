import json
import math

import numpy as np
import pytest
from scipy import special

from rollwise.errors import RollwiseError
from rollwise.gauge import GaugeModel
from rollwise.job.pwl import percent_within_limits
from rollwise.job.spot_tests import read_spot_tests, residual_sd_like
from tests.report.days import CARD

PUBLISHED = [
    ([96, 97, 99, 100], ["--lower", 96.3], 81.04, 82),
    ([96.60, 97.55, 99.30, 98.35], ["--lower", 96.3], 97.84, 98),
    ([5.00, 3.74, 2.30, 3.25], ["--lower", 2, "--upper", 5], 88.98, 90),
]


@pytest.mark.parametrize(("values", "limits", "continuous", "by_table"), PUBLISHED)
def test_published_cases_both_ways(cli, values, limits, continuous, by_table):
    assert json.loads(cli("pwl", *values, *limits, "--json"))["pwl"] == pytest.approx(continuous, abs=0.005)
    assert json.loads(cli("pwl", *values, *limits, "--faa-table", "--json"))["pwl"] == by_table


def with_index(count, quality_index, **options):
    values = np.arange(count) / np.arange(count).std(ddof=1)
    return percent_within_limits(values.tolist(), values.mean() - quality_index, **options).pwl


@pytest.mark.parametrize("count", [3, 4, 5, 8, 31, 2000])
def test_agrees_with_scipys_incomplete_beta(count):
    for index in np.linspace(-3, 3, 13):
        x = np.clip(0.5 - index * math.sqrt(count) / (2 * (count - 1)), 0, 1)
        expected = 100 * (1 - special.betainc(count / 2 - 1, count / 2 - 1, x))
        assert with_index(count, index) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("count", "index"), [(3, 1.1524), (4, 1.44), (5, 1.6016), (10, 1.863)])
def test_an_exact_row_of_the_table_is_not_rounded_up(count, index):
    assert with_index(count, index, faa_table=True) == 98
    assert with_index(count, index + 0.0001, faa_table=True) == 99
    assert with_index(count, 0, faa_table=True) == 50


@pytest.mark.parametrize(
    ("lower", "upper", "pwl"), [(95, None, 100), (96.1, None, 100), (None, 96.1, 100), (97, 99, 0)]
)
def test_equal_values(lower, upper, pwl):
    for faa_table in (False, True):
        assert percent_within_limits([96.1] * 3, lower, upper, faa_table=faa_table).pwl == pwl


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([96, 97, "--lower", 95], "at least 3"),
        ([96, 97, 98], "--lower"),
        ([96, 97, 98, "--lower", 99, "--upper", 95], "order"),
        ([96, 97, "nan", "--lower", 95], "nan"),
        (["96,5", 97, 98, "--lower", 95], "with a point"),
        ([2310, 2330, 2350, "--lower", 96.3], "in kg/m3, but the limits look like percent"),
        ([96, 97, 98, "--lower", 0.963], "a fraction"),
        ([96.6, 9755, 99.3, 98.35, "--lower", 96.3], "Value 2: 9755"),
    ],
)
def test_refusals(cli, arguments, cause):
    assert cause in cli.refuses("pwl", *arguments)


@pytest.mark.parametrize("lower", np.arange(92, 101))
def test_a_corrections_scatter_never_raises_the_result(lower):
    plain = percent_within_limits([96, 96.5, 97.2, 96.8], lower)
    widened = percent_within_limits([96, 96.5, 97.2, 96.8], lower, residual_sd=1.5)
    assert widened.pwl <= plain.pwl
    if 95 <= lower < plain.mean:
        assert widened.pwl < plain.pwl
        assert widened.sd_used == pytest.approx(math.hypot(plain.sd, 1.5))


@pytest.fixture(scope="module")
def gauge_path(tmp_path_factory):
    random = np.random.default_rng(0)
    cores = random.uniform(2200, 2400, 30)
    path = tmp_path_factory.mktemp("gauge") / "gauge.json"
    GaugeModel.fit(cores - 50 + random.normal(0, 10, 30), cores).save(path)
    return path


def test_the_scatter_is_taken_to_the_unit_of_the_values(cli, gauge_path):
    gauge = GaugeModel.load(gauge_path)
    sd = gauge.residual_sd_kg_m3
    assert residual_sd_like([143, 144, 145], gauge, None) == pytest.approx(sd / 16.0185, rel=1e-4)
    assert residual_sd_like([95, 96, 97], gauge, 2.4) == pytest.approx(sd / 24)
    with pytest.raises(RollwiseError, match="--reference-density"):
        residual_sd_like([95, 96, 97], gauge, None)
    lot = json.loads(cli("pwl", 2300, 2310, 2320, "--lower", 2295, "--gauge-model", gauge_path, "--json"))
    assert lot["sd_used"] == pytest.approx(math.hypot(10, sd))
    assert lot["pwl"] < 100


def test_spot_tests_by_lot(tmp_path):
    table = tmp_path / "cores.csv"
    table.write_text("Lot;Compaction_Percent\nA;96\nB;97\na;97,0\nA;99\nA;NA\nA;100\n")
    tests = read_spot_tests(table, CARD, lower=96.3)
    assert [(lot.name, len(lot.values)) for lot in tests.lots] == [("A", 4), ("B", 1)]
    assert (round(tests.lots[0].continuous.pwl, 2), tests.lots[0].by_table.pwl) == (81.04, 82)
    assert tests.lots[1].continuous is None
    assert "row 6" in tests.notes[0]
    assert read_spot_tests(table, CARD).lower == CARD.target_low_percent
    with pytest.raises(RollwiseError, match="limits look like kg/m3"):
        read_spot_tests(table, CARD, lower=2300)


def test_spot_tests_as_a_spreadsheet_holds_them(tmp_path):
    table = tmp_path / "cores.csv"
    table.write_text("Lot No.,Core,Gmm\n1,1,0.924\n1,2,0.939\n1,3,0.916\n1,Average,0.926\n2,1,0.95\n")
    tests = read_spot_tests(table, CARD, "gmm", upper=99)
    assert [lot.values for lot in tests.lots] == [[92.4, 93.9, 91.6], [95]]
    assert (tests.lower, tests.upper) == (CARD.target_low_percent, 99)
    table.write_text("density\n2330\n234\n2340\n")
    with pytest.raises(RollwiseError, match="row 3"):
        read_spot_tests(table, CARD, reference_density=2400)


def test_spot_tests_from_densities_and_from_raw_readings(tmp_path, gauge_path):
    table = tmp_path / "readings.csv"
    table.write_text("lot,reading\n1,2254\n1,2278\n1,2302\n")
    cores = read_spot_tests(table, CARD, "reading", reference_density=2400)
    assert cores.lots[0].values == pytest.approx([93.92, 94.92, 95.92], abs=0.01)
    in_percent = read_spot_tests(table, CARD, gauge_model=gauge_path)
    assert in_percent.lots[0].values == pytest.approx([96, 97, 98], abs=0.25)
    assert in_percent.lots[0].continuous.sd_used > in_percent.lots[0].continuous.sd
    in_density = read_spot_tests(table, CARD, lower=2304, gauge_model=gauge_path)
    assert in_density.lots[0].continuous.pwl == pytest.approx(in_percent.lots[0].continuous.pwl)


def test_the_output_of_correct_is_neither_flattered_nor_corrected_twice(cli, tmp_path, gauge_path):
    raw, corrected = tmp_path / "readings.csv", tmp_path / "corrected.csv"
    raw.write_text("reading,compaction_percent\n2254,93.9\n2278,94.9\n2302,95.9\n")
    corrected.write_text(cli("correct", gauge_path, raw, "--reference-density", 2400))
    for column in (None, "percent", "corrected"):
        with pytest.raises(RollwiseError, match="would flatter"):
            read_spot_tests(corrected, CARD, column)
    with pytest.raises(RollwiseError, match="never applied twice"):
        read_spot_tests(corrected, CARD, "corrected", gauge_model=gauge_path)
    again, once = (read_spot_tests(path, CARD, gauge_model=gauge_path).lots[0] for path in (corrected, raw))
    assert again.continuous == once.continuous


def test_corrected_densities_are_not_held_to_a_limit_in_percent(cli, gauge_path):
    assert "in pcf" in cli.refuses("pwl", 143.3, 145.4, 142.1, "--lower", 96, "--gauge-model", gauge_path)
