"""The straight corrections: the core offset, the shrunk line, and the line with further inputs."""

from dataclasses import dataclass

import numpy as np

from rollwise.gauge.pairs import Pairs, Scaling
from rollwise.nn import Network, Predictor

# What is known of the slope before any core is cut. A perfect gauge has 1, and noise in a gauge only ever
# lowers it. Cauchy's tails let clear data overrule this.
PRIOR_SLOPE, PRIOR_WIDTH, PRIOR_WEIGHT_ABOVE_ONE = 0.9, 0.12, 0.2
# A few pairs can line up by luck, so their scatter is taken to be at least this share of the reference.
LUCK_SHARE = 0.008
HUBER_SDS = 1.345
MIN_ROBUST_ROWS = 10  # fewer cannot tell an outlier from a trend
MAX_OUTER_SLOPE = 1.5


@dataclass(frozen=True)
class Plane:
    """`centre` at the mean of the inputs, and a slope for each in its own units."""

    centre: float
    slopes: np.ndarray

    @property
    def outer_slope(self) -> float:
        """How the correction follows readings beyond its range: never backwards, and never steeply."""
        return float(np.clip(self.slopes[0], 0, MAX_OUTER_SLOPE))

    def predictor(self, scaling: Scaling) -> Predictor:
        held = self.slopes.copy()
        held[0] -= self.outer_slope
        network = Network([(held * scaling.input_sd)[:, None]], [np.zeros(1)])
        return scaling.predictor(network, self.centre, 1.0, self.outer_slope)


def offset(pairs: Pairs) -> Plane:
    """The mean difference, as AASHTO T 343 has it."""
    return Plane(float(pairs.reference.mean()), np.eye(pairs.inputs.shape[1])[0])


def robust_plane(pairs: Pairs, scaling: Scaling, used: int) -> Plane:
    """Huber's regression on the first `used` inputs, with the reading's slope shrunk if it is unsure."""
    both = np.column_stack([pairs.reading - pairs.reading.mean(), pairs.reference])
    others = np.column_stack([np.ones(len(pairs)), scaling.inputs[:, 1:used]])
    ridge = np.diag([0.0] + [0.5] * (used - 1))

    def fit(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        # What the other inputs leave of the reading and of the reference decides the slope (Frisch-Waugh).
        weighted = others.T * weights
        explained = np.linalg.solve(weighted @ others + ridge, weighted @ both)
        reading, reference = (both - others @ explained).T
        slope = weights @ (reading * reference) / (weights @ reading**2 + 1e-30)
        return explained, reading, slope, reference - slope * reading

    weights = np.ones(len(pairs))
    for _ in range(8 if len(pairs) >= MIN_ROBUST_ROWS else 0):
        errors = fit(weights)[-1]
        weights = np.minimum(1, (HUBER_SDS * robust_sd(errors) + 1e-9) / (np.abs(errors) + 1e-30))
    explained, reading, slope, errors = fit(weights)
    slope = _shrink(slope, *_slope_doubt(pairs, reading, errors, weights, used))
    rest = explained[:, 1] - slope * explained[:, 0]
    slopes = np.zeros(pairs.inputs.shape[1])
    slopes[:used] = slope, *(rest[1:] / scaling.input_sd[1:used])
    return Plane(float(rest[0]), slopes)


def robust_sd(errors: np.ndarray) -> float:
    """The standard deviation of errors about zero, if all but the wild ones are normal."""
    return 1.4826 * float(np.median(np.abs(errors)))


def _slope_doubt(
    pairs: Pairs, reading: np.ndarray, errors: np.ndarray, weights: np.ndarray, used: int
) -> tuple[float, int]:
    """The slope's standard error and its degrees of freedom."""
    leverage = weights * reading**2
    total = leverage.sum() + 1e-12
    freedom = max(len(pairs) - used - 1, 1)
    variance = (weights @ errors**2 + (LUCK_SHARE * pairs.reference.mean()) ** 2) / freedom / total
    count = pairs.lot_count
    if 3 <= count < len(pairs):
        # Rows of one lot err together, so ask how far the slope moves when each lot is left out.
        pulls = np.bincount(pairs.lots, weights * reading * errors)
        moves = pulls / np.maximum(total - np.bincount(pairs.lots, leverage), 1e-12)
        variance, freedom = max(variance, moves @ moves * (count - 1) / count), count - 1
    return max(float(variance), 1e-18) ** 0.5, freedom


def _shrink(slope: float, error: float, freedom: int) -> float:
    """The posterior mean, on a grid that is fine both where the prior is and where the data are."""
    spread = np.tan(np.linspace(-1.55, 1.55, 301))
    grid = np.sort(np.concatenate([PRIOR_SLOPE + PRIOR_WIDTH * spread, slope + error * spread]))
    prior = np.where(grid > 1, PRIOR_WEIGHT_ABOVE_ONE, 1) / (1 + ((grid - PRIOR_SLOPE) / PRIOR_WIDTH) ** 2)
    posterior = prior * (1 + ((grid - slope) / error) ** 2 / freedom) ** (-(freedom + 1) / 2)
    return float(np.trapezoid(grid * posterior, grid) / np.trapezoid(posterior, grid))
