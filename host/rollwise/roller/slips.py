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
    """The places of the labels that fit neither the nearest passes of their lane, nor that pass in any lane.

    Only labels are compared, never the vibration, so leaving these out cannot flatter a model's score.
    """
    lanes: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, row in enumerate(rows):
        lanes[row.lane][row.number].append(place)
    outside, scatter, middle = np.zeros(len(rows)), [], median(percents)
    # A lane of one or two passes has no curve to follow.
    anywhere = middle - FIRST_GROWTH_POINTS, middle + FIRST_GROWTH_POINTS, middle
    centres: dict[int, dict[str, float]] = defaultdict(dict)
    for lane, passes in lanes.items():
        for number, places in passes.items():
            centres[number][lane] = median(percents[place] for place in places)
    for lane, passes in lanes.items():
        curve = [centres[number][lane] for number in sorted(passes)]
        for index, (number, places) in enumerate(sorted(passes.items())):
            low, high, usual = _expected(curve, index) if len(curve) > 2 else anywhere
            beside = [centre for other, centre in centres[number].items() if other != lane]
            for place in places:
                own = [curve[index]] if len(places) > 2 else [percents[p] for p in places if p != place]
                known = [low, high, *beside, *own]
                outside[place] = max(min(known) - percents[place], percents[place] - max(known))
                scatter.append(percents[place] - usual)
    noise = robust_sd(np.array(scatter))
    return np.flatnonzero(outside > np.clip(SLIP_SDS * noise, *SLIP_POINTS)).tolist()


def _expected(centres: list[float], index: int) -> tuple[float, float, float]:
    """The range and the middle of the two nearest passes. At a lane's ends the range allows for growth."""
    first = min(max(index - 1, 0), len(centres) - 3)
    low, high = sorted(centres[other] for other in range(first, first + 3) if other != index)
    middle = (low + high) / 2
    if index == 0:
        return low - min(2 + 4 * (high - low), FIRST_GROWTH_POINTS), high, middle
    return low, 2 * high - low if index == len(centres) - 1 else high, middle
