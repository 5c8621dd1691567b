"""The default recipe: percent compaction from the shape of the spectrum alone.

Thirty labels cannot train a free network, however many windows share them. So the hidden layer is fixed:
a ladder of tanh units across each feature's range. Only the output layer is fitted, by ridge regression in
which every pass counts once, and whole held-out passes choose the penalty and the features.

The drum's frequency changes the spectrum too, but the measured frequency is a poor input: a recorder's
clock error moves it without moving the drum. The labels therefore fit a frequency term, and that term is
then replaced by the frequency that the spectrum's shape implies. Every window teaches that second fit, and
it has no label noise. The measured frequency counts only where it is further off than a clock can be.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rollwise.nn.network import Network, Predictor
from rollwise.roller.averaging import deal, smoothed
from rollwise.roller.levels import Levels
from rollwise.roller.limits import CLOCK_ERROR
from rollwise_fw.core import measurement as m

HARMONICS = (2, 3, 4, 5, 6)
_HARMONICS = [m.drum_cell(order) for order in HARMONICS]
_WIDE = list(range(m.DRUM, m.CAB))
_CAB = list(range(m.CAB, m.SIZE))
FEATURE_SETS = {
    "drum harmonics": _HARMONICS,
    "drum and cab harmonics": _HARMONICS + _CAB,
    "wide drum spectrum": _WIDE,
    "wide drum spectrum and cab": _WIDE + _CAB,
}

# Where the units sit in a feature's range. The last are beyond it, so that a denser mat still reads denser.
RUNGS = np.linspace(0, 1.2, 7)
PENALTIES = 10.0 ** np.arange(-4, 1, 0.5)
# The unit that follows CMV, the known carrier of stiffness, is hardly held back at all.
CMV_PENALTY_SHARE = 1e-4
# Fixed, since held-out passes at the strip's own frequency cannot show what this term is worth elsewhere.
FREQUENCY_PENALTY = 1e-3
SHAPE_PENALTY = 1e-5
HINGE_HZ = 1.0  # half the stretch of frequency over which each of the two last units is linear
MAX_FOLDS = 30
EVIDENCE = 2.0  # standard errors by which more features must beat fewer
COVERAGE = 0.9
POOLED_PASSES = 4  # a level's interval leans on all levels as if they were this many more passes of its own


@dataclass(frozen=True)
class Estimator:
    features: str
    predictor: Predictor
    held_out: list[np.ndarray]  # each pass's estimates, from a fit without that pass
    errors: np.ndarray  # their mean square error, for each pass


def fit_estimator(passes: Sequence[np.ndarray], percents: np.ndarray) -> Estimator:
    """`passes` holds each pass's usable measurements, and `percents` its label."""
    has_cab = not any((cells[:, m.FLAGS] & m.NO_CAB).any() for cells in passes)
    best, *richer = (
        _fit(name, passes, percents) for name, cells in FEATURE_SETS.items() if has_cab or cells[-1] < m.CAB
    )
    for candidate in richer:
        gains = best.errors - candidate.errors
        if gains.mean() > EVIDENCE * gains.std(ddof=1) / np.sqrt(len(gains)):
            best = candidate
    return best


def interval_margins(
    estimator: Estimator, percents: np.ndarray, lanes: Sequence[str], levels: Levels
) -> list[float]:
    """Half widths of the 90 % interval for each level, from the errors on held-out passes.

    They differ by level because a soft mat, from which the drum never lifts, says little about itself.
    """
    signed = [held - y for held, y in zip(estimator.held_out, percents, strict=True)]
    errors = np.abs(np.concatenate(signed))
    weights = np.concatenate([np.full(len(held), 1 / len(held)) for held in estimator.held_out])
    level = levels.of(np.concatenate(estimator.held_out)) - 1
    squares = np.bincount(level, weights * errors**2, levels.count) + POOLED_PASSES * estimator.errors.mean()
    spread = np.sqrt(squares / (np.bincount(level, weights, levels.count) + POOLED_PASSES)) + 1e-6
    factor = np.quantile(errors / spread[level], COVERAGE, weights=weights, method="inverted_cdf")
    new_lane = _new_lane_variance(np.array([each.mean() for each in signed]), lanes)
    return np.maximum(factor * np.sqrt(spread**2 + new_lane), 0.01).round(2).tolist()


def _new_lane_variance(errors: np.ndarray, lanes: Sequence[str]) -> float:
    """What a held-out pass hides because the rest of its lane was trained on.

    If each of L lanes has a bias of variance s2, such a pass shows s2 (1 - 1/L) and a new lane s2 (1 + 1/L).
    """
    _, lane, counts = np.unique(lanes, return_inverse=True, return_counts=True)
    if not 1 < len(counts) < len(errors):
        return 0.0
    biases = np.bincount(lane, errors) / counts
    within = ((errors - biases[lane]) ** 2).sum() / (len(errors) - len(counts))
    return 2 * max(biases.var(ddof=1) - within * np.mean(1 / counts), 0) / len(counts)


def _fit(name: str, passes: Sequence[np.ndarray], percents: np.ndarray) -> Estimator:
    cells = FEATURE_SETS[name]
    everything = np.concatenate(passes)
    slopes, offsets = _ladders(everything, cells)
    mean_chz = everything[:, m.FREQUENCY_CHZ].mean()
    # Columns: the hidden units, a constant, and last the frequency in hertz from its mean.
    designs = [
        smoothed(
            np.column_stack(
                [
                    np.tanh(rows @ slopes + offsets),
                    np.ones(len(rows)),
                    (rows[:, m.FREQUENCY_CHZ] - mean_chz) / 100,
                ]
            )
        )
        for rows in passes
    ]
    folds = deal(percents, MAX_FOLDS)
    size = designs[0].shape[1]
    grams, moments = np.zeros((folds.max() + 2, size, size)), np.zeros((folds.max() + 2, size))
    for design, percent, fold in zip(designs, percents, folds, strict=True):
        grams[fold] += design.T @ design / len(passes) / len(design)
        moments[fold] += design.mean(axis=0) * percent / len(passes)
    # Each row leaves one fold out; the last, whose fold is empty, is the fit on all passes.
    outputs, unseen_per_hz = _solve(grams.sum(axis=0) - grams, moments.sum(axis=0) - moments)

    held_out = [design[:, :-1] @ outputs[fold] for design, fold in zip(designs, folds, strict=True)]
    errors = np.array([((held - y) ** 2).mean(axis=0) for held, y in zip(held_out, percents, strict=True)])
    penalty = errors.mean(axis=0).argmin()
    predictor = _predictor(slopes, offsets, outputs[-1, :, penalty], mean_chz, unseen_per_hz[-1, penalty])
    return Estimator(name, predictor, [held[:, penalty] for held in held_out], errors[:, penalty])


def _predictor(
    slopes: np.ndarray, offsets: np.ndarray, outputs: np.ndarray, mean_chz: float, unseen_per_hz: float
) -> Predictor:
    """Adds two units that follow the measured frequency, but only beyond what a clock's error explains."""
    hinges = np.zeros((m.SIZE, 2))
    hinges[m.FREQUENCY_CHZ] = 1 / 100 / HINGE_HZ
    centres_chz = mean_chz + np.array([-1, 1]) * (CLOCK_ERROR * mean_chz + 100 * HINGE_HZ)
    network = Network(
        [np.hstack([slopes, hinges]), np.append(outputs[:-1], [unseen_per_hz * HINGE_HZ] * 2)[:, None]],
        [np.append(offsets, -centres_chz / 100 / HINGE_HZ), outputs[-1:]],
    )
    high = np.full(m.SIZE, float(m.LOG_RATIO_LIMIT))
    low = -high
    low[m.FREQUENCY_CHZ], high[m.FREQUENCY_CHZ] = round(0.7 * mean_chz), round(1.3 * mean_chz)
    return Predictor(network, np.zeros(m.SIZE), np.ones(m.SIZE), low, high)


def _ladders(measurements: np.ndarray, cells: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The hidden layer's weights and biases. Each unit watches one cell, and overlaps its neighbours."""
    low, high = np.quantile(measurements[:, cells], [0.02, 0.98], axis=0)
    span = np.maximum(high - low, m.LOG_ONE / 4)
    centres = (low[:, None] + span[:, None] * RUNGS).ravel()
    slope = np.repeat(1 / (span * RUNGS[1]), len(RUNGS))
    # The last unit works in its exponential tail, where it is nearly proportional to CMV. It carries the
    # trend on beyond the strip's range, where the ladders level off.
    centres = np.append(centres, high[0] + 2 * m.LOG_ONE)
    slope = np.append(slope, np.log(2) / (2 * m.LOG_ONE))
    weights = np.zeros((m.SIZE, len(slope)))
    weights[np.append(np.repeat(cells, len(RUNGS)), cells[0]), np.arange(len(slope))] = slope
    return weights, -centres * slope


def _solve(grams: np.ndarray, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Output weights, as fits by columns by penalties; and the points per hertz that they leave unseen."""
    ridge = np.eye(grams.shape[1])
    ridge[-2, -2] = 0  # the constant is free
    lenient = ridge.copy()
    lenient[-3] *= CMV_PENALTY_SHARE
    lenient[-1, -1] = 0
    grams_held = grams + np.diag([0] * (len(ridge) - 1) + [FREQUENCY_PENALTY])
    fits = np.concatenate(
        [np.linalg.solve(grams_held + penalty * lenient, moments[:, :, None]) for penalty in PENALTIES],
        axis=2,
    )
    implied_hz = np.linalg.solve((grams + SHAPE_PENALTY * ridge)[:, :-1, :-1], grams[:, :-1, -1:])
    seen_share = (implied_hz * grams[:, :-1, -1:]).sum(axis=1) / (grams[:, -1, -1:] + 1e-12)
    return fits[:, :-1] + implied_hz * fits[:, -1:], (1 - seen_share) * fits[:, -1]
