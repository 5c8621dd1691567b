"""Train a classifier on a strip, and score the whole procedure on lanes or passes that it never saw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.progress import Progress, silent
from rollwise.roller import paper
from rollwise.roller.averaging import deal
from rollwise.roller.baselines import Baselines
from rollwise.roller.classifier import Classifier, Recipe, judge_settings, run_judge
from rollwise.roller.estimator import FEATURE_SETS, fit_estimator, interval_margins
from rollwise.roller.evaluation import Evaluation, evaluate
from rollwise.roller.levels import Levels
from rollwise.roller.limits import Limits, calibrate
from rollwise.roller.results import REASONS
from rollwise.roller.strip import LabelledPass
from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from rollwise_fw.core.judge import Judge

MIN_PASSES = 4
MIN_WINDOWS = 3  # in a pass, for it to count
MAX_FOLDS = 5


@dataclass(frozen=True)
class Fit:
    classifier: Classifier
    baselines: Baselines
    features: str
    windows: int  # trained on
    left_out: dict[str, int]  # windows, by reason
    paper_runs: Sequence[paper.PaperRun] = ()  # best first


@dataclass(frozen=True)
class Trained:
    fit: Fit
    held_out: str  # "lanes" or "passes"
    evaluation: Evaluation


def train_roller(
    passes: Sequence[LabelledPass],
    levels: Levels,
    recipe: Recipe,
    seed: int = 0,
    progress: Progress = silent,
    same_sensor: bool = False,
) -> Trained:
    """With `same_sensor` the gain cannot change, so a change of amplitude is the roller's, and withholds."""
    usable = [one for one in passes if (one.reasons == 0).sum() >= MIN_WINDOWS]
    _check(passes, usable, levels)
    held_out, folds = _folds(passes, usable)
    steps = count(1)

    def fit_on(chosen: Sequence[LabelledPass], networks: Sequence[Sequence[int]]) -> Fit:
        done = fit(chosen, levels, recipe, seed, networks, same_sensor)
        progress(next(steps), folds.max() + 2)
        return done

    whole = fit_on(passes, paper.NETWORKS)
    best = [run.hidden_sizes for run in whole.paper_runs[:1]]
    without = [
        fit_on([one for one, own in zip(passes, folds, strict=True) if own != fold], best)
        for fold in range(folds.max() + 1)
    ]
    trials = (
        (without[fold].classifier, without[fold].baselines, one)
        for one, fold in zip(passes, folds, strict=True)
    )
    return Trained(whole, held_out, evaluate(trials))


def fit(
    passes: Sequence[LabelledPass],
    levels: Levels,
    recipe: Recipe,
    seed: int = 0,
    networks: Sequence[Sequence[int]] = paper.NETWORKS,
    same_sensor: bool = False,
) -> Fit:
    guarded = [one.windows.measurements[one.reasons == 0] for one in passes]
    limits = calibrate(
        [cells for cells in guarded if len(cells) >= MIN_WINDOWS],
        gain_free=recipe == "default" and not same_sensor,
    )
    reasons = [_reasons(one, levels, limits) for one in passes]
    left_out = Counter(REASONS[reason] for reason in np.concatenate(reasons).tolist() if reason)
    kept = [(one, why == 0) for one, why in zip(passes, reasons, strict=True) if (why == 0).any()]
    baselines = Baselines.fit([one for one, _ in kept])
    counts = sum(int(keep.sum()) for _, keep in kept), dict(left_out.most_common())

    if recipe == "paper":
        inputs, labels = _pooled(kept, levels)
        runs = [paper.run_paper(inputs, labels, levels.count, sizes, seed) for sizes in networks]
        runs.sort(key=lambda run: run.validation_loss)
        classifier = Classifier(recipe, runs[0].predictor, levels, limits, [0.0] * levels.count)
        return Fit(classifier, baselines, f"500 log magnitudes, network {runs[0].name}", *counts, runs)

    percents = np.array([one.percent for one, _ in kept])
    estimator = fit_estimator([one.windows.measurements[keep] for one, keep in kept], percents)
    margins = interval_margins(estimator, percents, [one.lane for one, _ in kept], levels)
    needs_cab = FEATURE_SETS[estimator.features][-1] >= m.CAB
    classifier = Classifier(recipe, estimator.predictor, levels, limits, margins, needs_cab)
    return Fit(classifier, baselines, estimator.features, *counts)


def _reasons(one: LabelledPass, levels: Levels, limits: Limits) -> np.ndarray:
    """Why the finished model will withhold each window, asked of the judge itself."""
    judge = Judge(judge_settings("default", levels, limits, [0.0] * levels.count, needs_cab=False))
    return run_judge(judge, one.windows.measurements, np.zeros((len(one.windows), 1), int))[:, v.REASON]


def _pooled(kept: Sequence[tuple[LabelledPass, np.ndarray]], levels: Levels) -> tuple[np.ndarray, np.ndarray]:
    """Drum and cab windows as separate samples, as the paper has them."""
    inputs, labels = [], []
    for one, keep in kept:
        with_cab = keep & (one.windows.measurements[:, m.FLAGS] & m.NO_CAB == 0)
        for channel, rows in zip(one.windows.paper_inputs, (keep, with_cab), strict=False):
            inputs.append(channel[rows])
            labels.append(np.full(rows.sum(), levels.of(one.percent)))
    return np.concatenate(inputs), np.concatenate(labels)


def _folds(passes: Sequence[LabelledPass], usable: Sequence[LabelledPass]) -> tuple[str, np.ndarray]:
    """Whole lanes if enough is left to train on without each, else whole passes."""
    lanes = {lane: index % MAX_FOLDS for index, lane in enumerate(dict.fromkeys(one.lane for one in passes))}
    largest = max(Counter(lanes[one.lane] for one in usable).values())
    if len(usable) - largest >= MIN_PASSES - 1:
        return "lanes", np.array([lanes[one.lane] for one in passes])
    # Passes with no usable window are dealt last, so that they cannot crowd the others into one fold.
    order = [one.percent if (one.reasons == 0).sum() >= MIN_WINDOWS else np.inf for one in passes]
    return "passes", deal(order, MAX_FOLDS)


def _check(passes: Sequence[LabelledPass], usable: Sequence[LabelledPass], levels: Levels) -> None:
    percents = [one.percent for one in (usable if len(usable) >= MIN_PASSES else passes)]
    if len(set(levels.of(percents).tolist())) == 1:
        raise RollwiseError(
            f"Every usable pass is in one level (compaction {min(percents):g} to {max(percents):g} %, edges "
            f"{', '.join(f'{edge:g}' for edge in levels.edges_percent)}), so there is nothing to tell apart. "
            "Record the strip from its first pass until density peaks, or set --edges for your reference."
        )
    if len(usable) < MIN_PASSES <= len(passes):
        reasons = Counter(REASONS[reason] for one in passes for reason in one.reasons.tolist() if reason)
        cause = f"Most windows are withheld for: {reasons.most_common(1)[0][0]}. " if reasons else ""
        raise RollwiseError(
            f"Only {len(usable)} of {len(passes)} passes hold steady drum vibration, and training "
            f"needs {MIN_PASSES}. {cause}Check the channel (--drum), the unit and the sensor's mount."
        )
    if len(passes) < MIN_PASSES:
        raise RollwiseError(f"Training needs {MIN_PASSES} passes or more, and there are {len(passes)}.")
