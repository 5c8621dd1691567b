"""Loose bounds on one seed, to catch regressions. tools/bench/levels.py measures the real figures."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from rollwise.errors import RollwiseError
from rollwise.roller.estimator import fit_estimator
from rollwise.roller.evaluation import evaluate
from rollwise.roller.levels import Levels
from rollwise.roller.summary import comparison
from rollwise.roller.training import train_roller
from rollwise.sim.strip import labelled
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from tools.bench.levels import trial, with_clock, with_gain


def test_new_lanes_get_their_level_and_estimate(fitted, new_lanes):
    figures = trial(fitted, new_lanes)
    assert figures["right"] > 0.88
    assert figures["withheld"] <= 0.03
    assert figures["RMSE"] <= 0.3
    assert figures["coverage of the truth"] >= 0.8


@pytest.mark.parametrize("change", [with_gain(0.5), with_gain(2), with_clock(0.97), with_clock(1.03)])
def test_gain_and_clock_errors_change_next_to_nothing(fitted, new_lanes, change):
    usual, changed = trial(fitted, new_lanes), trial(fitted, [change(one) for one in new_lanes])
    assert changed["wrong"] <= usual["wrong"] + 0.02
    assert changed["withheld"] <= usual["withheld"] + 0.02


def test_scores_agree_with_scikit_learn_and_count_withheld_windows_as_wrong(fitted, new_lanes):
    passes = [labelled(one) for one in new_lanes]
    passes[0].windows.measurements[15:20, m.FLAGS] |= m.CLIPPED
    given = np.concatenate([fitted.classifier.verdicts(one.windows)[one.steady, v.LEVEL] for one in passes])
    true = np.concatenate(
        [[1 + sum(one.percent >= e for e in (95, 96, 97))] * one.steady.sum() for one in passes]
    )
    scores = evaluate((fitted.classifier, fitted.baselines, one) for one in passes)
    assert scores.confusion == confusion_matrix(true, given, labels=[1, 2, 3, 4]).tolist()
    assert scores.accuracy == pytest.approx(np.mean(true == given))
    assert scores.withheld["clipping"] == 5


def test_only_real_starts_and_stops_are_excused_from_the_score(new_lanes):
    plain, jolted = labelled(new_lanes[5]), labelled(new_lanes[5])
    jolted.windows.measurements[20, m.FREQUENCY_CHZ] += 200
    assert jolted.reasons[20] == v.RAMPING
    assert np.array_equal(jolted.steady, plain.steady)
    assert np.flatnonzero(plain.steady).tolist() == list(range(6, 33))


def test_held_out_scores_do_not_leak(strip):
    """Labels that have nothing to do with the signal cannot be predicted, however well they are memorised."""
    labels = np.random.default_rng(0).permutation([one.percent for one in strip])
    shuffled = [replace(one, percent=label) for one, label in zip(strip, labels, strict=True)]
    assert train_roller(shuffled, Levels(), "default").evaluation.rmse_percent > 0.9 * labels.std()


def test_a_network_that_only_matches_the_pass_count_is_said_not_to_beat_it(strip):
    counted = [replace(one, percent=94.1 + one.number / 4) for one in strip]
    trained = train_roller(counted, Levels(), "default")
    assert trained.held_out == "lanes"
    assert trained.evaluation.baselines["pass_count"] == 1
    assert "does not beat the pass count" in comparison(trained.evaluation)
    assert trained.fit.baselines.passes_needed(97) == 12
    assert trained.fit.baselines.passes_needed(99) is None


def test_one_lane_is_scored_on_held_out_passes(strip):
    trained = train_roller(strip[:15], Levels(), "default")
    assert trained.held_out == "passes"
    assert trained.evaluation.rmse_percent < 0.5


def test_windows_that_would_be_withheld_are_left_out_and_counted(strip, fitted):
    reasons = np.concatenate([fitted.classifier.verdicts(one.windows)[:, v.REASON] for one in strip])
    assert fitted.windows == (reasons == 0).sum()
    assert sum(fitted.left_out.values()) == (reasons != 0).sum()
    assert fitted.left_out["ramping"] > 0


@pytest.mark.parametrize(
    ("cell", "expected"),
    [(m.drum_cell(2), "drum harmonics"), (m.CAB, "drum and cab harmonics"), (m.FLOOR, "wide drum spectrum")],
)
def test_more_features_are_taken_only_when_held_out_passes_need_them(cell, expected):
    rng, percents = np.random.default_rng(0), np.linspace(93, 98, 30)
    passes = rng.normal(-1500, 50, (30, 40, m.SIZE))
    passes[:, :, [m.FLAGS, m.FREQUENCY_CHZ]] = 0, 5000
    passes[:, :, cell] += 150 * (percents[:, None] - 95)
    assert fit_estimator(list(passes.astype(np.int16)), rng.normal(percents, 0.1)).features == expected


def test_strips_that_cannot_teach_are_refused(strip):
    with pytest.raises(RollwiseError, match="one level"):
        train_roller([replace(one, percent=92) for one in strip], Levels(), "default")
    with pytest.raises(RollwiseError, match="needs 4 passes"):
        train_roller(strip[:15:5], Levels(), "default")
    assert train_roller(strip[:15:4], Levels(), "default").evaluation.windows > 0
