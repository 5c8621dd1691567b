"""Two small pieces of bookkeeping that every fit on passes shares."""

from collections.abc import Sequence

import numpy as np

from rollwise_fw.core.judge import MAX_SMOOTHING


def smoothed(values: np.ndarray) -> np.ndarray:
    """The running mean over rows that the judge takes of an unbroken run of windows."""
    sums = np.cumsum(values, axis=0)
    sums[MAX_SMOOTHING:] = sums[MAX_SMOOTHING:] - sums[:-MAX_SMOOTHING]
    return (sums.T / np.minimum(np.arange(1, len(values) + 1), MAX_SMOOTHING)).T


def deal(percents: Sequence[float] | np.ndarray, folds: int) -> np.ndarray:
    """A fold for each pass, dealt in order of compaction so that every fold spans the range."""
    return np.argsort(np.argsort(percents, kind="stable")) % folds
