import numpy as np
import pandas as pd
import pytest

from rollwise.errors import RollwiseError
from rollwise.gauge import GaugeModel
from rollwise.gauge.pairs import rms
from rollwise.gauge.summary import describe
from tools.bench import gauge_data as data

PCF = 16.018463


def mat(rows, seed, slope=1.0, noise=10.0, per_degree=0.0):
    rng = np.random.default_rng(seed)
    density, temperature = rng.normal(2300, 45, rows), rng.uniform(30, 120, rows)
    reading = 2240 + slope * (density - 2300) + per_degree * (temperature - 75) + rng.normal(0, noise, rows)
    return np.column_stack([reading, temperature]), density


@pytest.fixture(scope="module")
def curved():
    pairs = data.simulated(0)
    return GaugeModel.fit(pairs.inputs, pairs.reference, groups=pairs.lots)


def test_three_exact_pairs_give_the_offset():
    model = GaugeModel.fit([2250, 2300, 2340], [2290, 2340, 2380])
    assert model.predict([2200, 2320]) == pytest.approx([2240, 2360])


@pytest.mark.parametrize(("slope", "per_degree", "method"), [(1.6, 0, "line"), (1, 0.8, "linear")])
def test_takes_the_simplest_correction_that_fits(slope, per_degree, method):
    assert GaugeModel.fit(*mat(80, 0, slope, per_degree=per_degree)).card.method == method


def test_with_many_pairs_the_line_is_the_least_squares_line():
    inputs, density = mat(3000, 0, slope=2, noise=30)
    expected = np.polyval(np.polyfit(inputs[:, 0], density, 1), inputs[:20, 0])
    assert GaugeModel.fit(inputs, density, method="line").predict(inputs[:20]) == pytest.approx(
        expected, abs=1
    )


def test_a_few_bad_cores_barely_move_the_line():
    inputs, density = mat(40, 0)
    spoiled = density - 200 * (np.arange(40) < 3)
    assert rms(GaugeModel.fit(inputs, spoiled, method="line").predict(inputs) - density) < 12


def test_curved_effects_get_a_network_as_good_as_scikit_learns(curved):
    unseen = data.simulated(1, 3000)
    value, low, high, _ = curved.predict_interval(unseen.inputs)
    peer = data.scikit_learn(data.simulated(0), max_iter=2000)
    assert curved.card.method == "ensemble"
    assert rms(value - unseen.reference) <= rms(peer(unseen.inputs) - unseen.reference)
    assert 0.85 < np.mean((low < unseen.reference) & (unseen.reference < high)) < 0.95


@pytest.mark.parametrize("cores", [3, 5, 12])
def test_intervals_hold_with_few_cores(cores):
    inputs, density = mat(500, 1000, noise=20)
    covered = []
    for seed in range(80):
        seen, reference = mat(cores, seed, noise=20)
        _, low, high, _ = GaugeModel.fit(seen[:, 0], reference).predict_interval(inputs[:, 0])
        covered.append((low < density) & (density < high))
    assert 0.85 < np.mean(covered) < 0.96


def test_beyond_its_range_it_is_flagged_tame_and_less_sure(curved):
    value, low, high, outside = curved.predict_interval([[2300, 80, 6], [1900, 80, 6], [2300, 250, 60]])
    assert outside.tolist() == [[False] * 3, [True, False, False], [False, True, True]]
    assert value[1] == pytest.approx(value[0] - 400, abs=60)  # a weak spot stays weak
    assert abs(value[2] - value[0]) < 150
    assert all((high - low)[1:] > 2 * (high - low)[0])


def test_a_missing_input_widens_the_interval_and_a_missing_reading_gives_nothing(curved):
    _, low, high, _ = curved.predict_interval([[2300, 80, 6], [2300, np.nan, 6], [np.nan, 80, 6], [0, 80, 6]])
    assert high[1] - low[1] > 1.2 * (high[0] - low[0])
    assert np.isnan(low[2:]).all()


def test_units_and_containers_do_not_change_the_result(tmp_path):
    inputs, density = mat(30, 0, per_degree=1)
    expected = GaugeModel.fit(inputs, density).predict(inputs)
    frame = pd.DataFrame({"pqi": inputs[:, 0] / PCF, "heat": inputs[:, 1]})
    GaugeModel.fit(frame, pd.Series(density / 1000)).save(tmp_path / "model.json")
    model = GaugeModel.load(tmp_path / "model.json")
    assert model.predict(frame[["heat", "pqi"]]) * PCF == pytest.approx(expected)
    assert model.predict(inputs) == pytest.approx(expected)
    assert model.predictor.scores(inputs)[:, 0] == pytest.approx(expected)


def test_says_so_only_when_the_gauge_adds_little():
    assert "adds little" in describe(GaugeModel.fit(*mat(30, 0, slope=0.1, noise=40)))
    assert "adds little" not in describe(GaugeModel.fit(*mat(30, 0)))


@pytest.mark.parametrize("method", ["auto", "linear", "ensemble", "lm", "br", "scg"])
@pytest.mark.parametrize("constant", ["reading", "temperature", "reference", "all"])
def test_constant_columns_are_harmless(constant, method):
    inputs, density = mat(10, 0)
    for name, column in ("reading", inputs[:, 0]), ("temperature", inputs[:, 1]), ("reference", density):
        if constant in (name, "all"):
            column[:] = column[0]
    model = GaugeModel.fit(inputs, density, groups=np.arange(10) % 2, method=method)
    value, low, high, _ = model.predict_interval(inputs)
    assert value == pytest.approx(density, abs=200)
    assert np.isfinite(high - low).all()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([2300, 2310], [2300, 2310]), {}, "3 pairs"),
        (([2300, 2310, np.nan], [2300] * 3), {}, "Row 2"),
        (([2300] * 4, [2300] * 3), {}, "same number of rows"),
        (([2300] * 4, [2300] * 4), {"method": "lm"}, "at least 10 pairs"),
        (([2300] * 4, [2300] * 4), {"method": "magic"}, "no method 'magic'"),
        (([2300] * 4, [2300] * 4), {"hidden": 5}, "needs --method"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises(RollwiseError, match=message):
        GaugeModel.fit(*arguments, **options)


@pytest.mark.parametrize(("gauge", "reference"), [("a", "core"), ("b", "nuclear")])
def test_kentucky_with_each_lot_held_out(reference_data, gauge, reference):
    pairs = data.kentucky(reference_data, gauge, reference)
    rmse, coverage, _ = data.held_out_auto(pairs, pairs.lots)
    assert rmse <= 1.03 * data.KENTUCKY_BEST[gauge, reference]
    assert 0.85 <= coverage <= 0.95


def test_concrete_gets_a_network_as_good_as_scikit_learns(reference_data):
    pairs = data.concrete(reference_data)
    held = pairs.folds(4, np.random.default_rng(0)) == 0
    seen, unseen = pairs[~held], pairs[held]
    model = GaugeModel.fit(seen.inputs, seen.reference, groups=seen.lots)
    ours, peer = (
        rms(fit(unseen.inputs) - unseen.reference) for fit in (model.predict, data.scikit_learn(seen))
    )
    assert (model.card.method, model.unit) == ("ensemble", None)
    assert ours <= peer


def test_pandas_rows_in_another_order_are_refused():
    cores = pd.DataFrame({"gauge": [2300, 2250, 2280], "core": [2340, 2290, 2320]})
    with pytest.raises(RollwiseError, match="different orders"):
        GaugeModel.fit(cores["gauge"].sort_values(), cores["core"])
