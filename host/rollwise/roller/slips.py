"""Labels that must be slips of the pen, such as 69.5 for 96.5. One of them would bend the whole model."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

import numpy as np

from rollwise.gauge.linear import robust_sd
from rollwise.roller.passes import PassRow

# A slip lies this many robust deviations outside its neighbours, but at least and at most these points.
SLIP_SDS, SLIP_POINTS = 5, (2.5, 10.0)
FIRST_GROWTH_POINTS = 12.0  # the most that a loose mat gains after its first gauged pass


def find_slips(rows: Sequence[PassRow], percents: Sequence[float]) -> list[int]:
    """The places of the labels that fit neither the nearest passes of their lane nor their own pass.

    Only labels are compared, never the vibration, so leaving these out cannot flatter a model's score.
    """
    lanes: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, row in enumerate(rows):
        lanes[row.lane][row.number].append(place)
    outside, scatter, middle = np.zeros(len(rows)), [], median(percents)
    # A lane of one or two passes has no curve to follow.
    anywhere = middle - FIRST_GROWTH_POINTS, middle + FIRST_GROWTH_POINTS, middle
    for passes in lanes.values():
        spots = [passes[number] for number in sorted(passes)]
        centres = [median(percents[place] for place in places) for places in spots]
        for index, places in enumerate(spots):
            low, high, usual = _expected(centres, index) if len(spots) > 2 else anywhere
            for place in places:
                own = [centres[index]] if len(places) > 2 else [percents[p] for p in places if p != place]
                outside[place] = max(min([low, *own]) - percents[place], percents[place] - max([high, *own]))
                scatter.append(percents[place] - usual)
    noise = robust_sd(np.array(scatter))
    return np.flatnonzero(outside > np.clip(SLIP_SDS * noise, *SLIP_POINTS)).tolist()


def _expected(centres: list[float], index: int) -> tuple[float, float, float]:
    """The range and the middle of the two nearest passes. At a lane's ends the range allows for growth."""
    first = min(max(index - 1, 0), len(centres) - 3)
    low, high = sorted(centres[other] for other in range(first, first + 3) if other != index)
    middle = (low + high) / 2
    if index == 0:
        return low - FIRST_GROWTH_POINTS, high, middle
    return low, 2 * high - low if index == len(centres) - 1 else high, middle
