"""What a crew could do without a network: count passes, or read CMV off a fitted curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rollwise.roller.averaging import smoothed
from rollwise.roller.strip import LabelledPass
from rollwise_fw.core import measurement as m

Curve = Sequence[Sequence[float]]  # the x of each point, then its percent compaction


@dataclass(frozen=True)
class Baselines:
    growth: Curve  # against the pass number
    cmv: Curve

    @classmethod
    def fit(cls, passes: Sequence[LabelledPass]) -> Self:
        percents = np.array([one.percent for one in passes])
        cmvs = np.array([_cmv(one).mean() for one in passes])
        return cls(_rising(np.array([one.number for one in passes]), percents), _rising(cmvs, percents))

    def by_pass_count(self, one: LabelledPass) -> float:
        return float(np.interp(one.number, self.growth[0], self.growth[1]))

    def by_cmv(self, one: LabelledPass) -> np.ndarray:
        """For the windows that the guards let through, smoothed as the network is."""
        return np.interp(smoothed(_cmv(one)), self.cmv[0], self.cmv[1])

    def passes_needed(self, target_percent: float) -> int | None:
        numbers = np.arange(self.growth[0][0], self.growth[0][-1] + 1)
        reached = numbers[np.interp(numbers, self.growth[0], self.growth[1]) >= target_percent]
        return int(reached[0]) if len(reached) else None


def _cmv(one: LabelledPass) -> np.ndarray:
    return 300 * np.exp2(one.windows.measurements[one.reasons == 0, m.drum_cell(2)] / m.LOG_ONE)


def _rising(x: np.ndarray, percents: np.ndarray) -> Curve:
    """The best curve that never falls, through the centres of its flat stretches."""
    from scipy.optimize import isotonic_regression  # slow to load, and only training needs it

    points, index, counts = np.unique(x, return_inverse=True, return_counts=True)
    fit = isotonic_regression(np.bincount(index, percents) / counts, weights=counts)
    starts = fit.blocks[:-1]
    centres = np.add.reduceat(points * counts, starts) / np.add.reduceat(counts, starts)
    return [points.tolist(), np.interp(points, centres, fit.x[starts]).tolist()]
