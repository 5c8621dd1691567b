from pathlib import Path

import numpy as np
import pytest

from rollwise.roller.passes import PassRow
from rollwise.roller.slips import find_slips


def slips(*passes):
    """Each pass of one lane is a label, or a list of its spots' labels."""
    spots = [(number, label) for number, labels in enumerate(passes) for label in np.atleast_1d(labels)]
    percents = [label for _, label in spots]
    return [percents[place] for place in find_slips([PassRow(Path(), "1", n) for n, _ in spots], percents)]


@pytest.mark.parametrize(
    ("passes", "expected"),
    [
        ((93, 94.5, 95.6, 69.5, 96.9, 97.1, 97.2), [69.5]),
        ((93, 69.5, 95.6, 96.5), [69.5]),
        ((93, 94.5, 99.5, 96.3, 96.9, 97.1, 97.2, 97.2, 97.3, 97.1), [99.5]),
        ((93, 94.5, 95.6, 96.5, 96.9, 79.1), [79.1]),
        (([93, 93.4, 92.9], [94.5, 94.9, 94.2], [96.5, 69.5, 96.1], [97, 96.7, 97.2]), [69.5]),
        (([93, 93.4], [96.5, 69.5]), [69.5]),
        ((83.1, 94, 94.6, 95.2, 95.6, 96), [83.1]),
        ((82, 89, 92.5, 94, 94.6, 94.8, 93.6), []),  # behind the screed, to over-rolled
        ((85, 89, 92, 96), []),
    ],
)
def test_a_slip_is_told_from_a_steep_curve(passes, expected):
    assert slips(*passes) == expected


def test_lanes_that_break_alike_confirm_each_other():
    curve = [92.8, 93.2, 93.5, 93.6, 93.7, 93.8, 90.5]
    assert slips(*curve) == [90.5]
    rows = [PassRow(Path(), lane, number) for lane in "12" for number in range(len(curve))]
    assert find_slips(rows, curve * 2) == []


@pytest.mark.parametrize("noise_points", [0.2, 0.8, 1.8])
def test_a_noisy_gauge_seldom_loses_a_label(noise_points):
    curve, rng = 97 - 9 * np.exp(-np.arange(12) / 3), np.random.default_rng(0)
    lost = sum(len(slips(*rng.normal(curve, noise_points))) for _ in range(200))
    assert lost < 0.005 * 200 * len(curve)
