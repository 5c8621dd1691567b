"""The day's headline shares, and what they would hide."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rollwise.job.grid import CELL_M
from rollwise.job.page_units import PageUnits, share
from rollwise.job.survey import Survey
from rollwise.job.timeline import Timeline
from rollwise.job.track import RTK_FIXED
from rollwise_fw.core import verdict as v

HOTTEST_GROUND_C = 60.0  # old pavement in the sun
NOTABLE_SHARE = 0.01
MUCH_STATIC_SHARE = 0.2  # the ends of passes are static too


class Coverage(NamedTuple):
    """Shares of the rolled area. NaN where the logs cannot tell."""

    area_m2: float
    at_target_passes: float
    below_target: float
    on_target: float
    above_target: float
    no_level: float
    first_pass_cold: float
    last_pass_cold: float
    no_first_temperature: float
    no_last_temperature: float
    only_static: float
    vibrated_at_target_passes: float  # a share of the area that is not only static
    travel_m2: float  # not part of the rolled area


def coverage(day: Survey) -> Coverage:
    """Cold ground that was never vibrated on is the way to the water truck, and not the mat."""
    static = day.cells["reason"] == v.VIBRATION_OFF
    travel = static & (day.cells["first_temperature_c"] < min(HOTTEST_GROUND_C, day.settings.cold_limit_c))
    travel &= not travel.all()
    cells, static = day.cells[~travel], static[~travel]
    bands = np.bincount(cells["band"], minlength=v.OVER_TARGET + 1) / len(cells)
    first_c, last_c = cells["first_temperature_c"], cells["last_temperature_c"]
    enough = cells["passes"] >= day.target_passes
    return Coverage(
        area_m2=len(cells) * CELL_M**2,
        at_target_passes=float(enough.mean()),
        below_target=float(bands[v.UNDER_TARGET]),
        on_target=float(bands[v.ON_TARGET]),
        above_target=float(bands[v.OVER_TARGET]),
        no_level=float(bands[0]),
        first_pass_cold=float((first_c < day.settings.cold_limit_c).mean()),
        last_pass_cold=float((last_c < day.settings.cold_limit_c).mean()),
        no_first_temperature=float(np.isnan(first_c).mean()),
        no_last_temperature=float(np.isnan(last_c).mean()),
        only_static=float(static.mean()),
        vibrated_at_target_passes=np.nan if static.all() else float(enough[~static].mean()),
        travel_m2=int(travel.sum()) * CELL_M**2,
    )


def cautions(
    day: Survey, covered: Coverage, timelines: Sequence[Timeline], units: PageUnits
) -> Iterator[str]:
    """To stand beside the headline, on the page and in the terminal."""
    if (rough := (day.crossings["quality"] != RTK_FIXED).mean()) >= NOTABLE_SHARE:
        yield (
            f"{share(rough)} of the rolling had no fixed RTK position. There, pass counts and locations can "
            "be wrong by the receiver's error, which may be more than the drum's width."
        )
    bands = np.concatenate([timeline.unplaced_bands() for timeline in timelines])
    if (unplaced := len(bands) / max(sum(each.steady.sum() for each in timelines), 1)) >= NOTABLE_SHARE:
        text = f"{share(unplaced)} of the vibrating time had no position, and is in no map or weak spot."
        weak = share((bands == v.UNDER_TARGET).mean())
        yield f"{text} Of that time, {weak} was below target." if bands.any() else text
    if covered.first_pass_cold >= NOTABLE_SHARE:
        limit = units.temperature(day.settings.cold_limit_c)
        yield f"{share(covered.first_pass_cold)} of the area was already below {limit} at its first pass."
    if covered.travel_m2 >= NOTABLE_SHARE * covered.area_m2:
        yield f"{units.area(covered.travel_m2)} of cold ground, crossed without vibration, counts as travel."
    if MUCH_STATIC_SHARE <= covered.only_static < 1:
        yield (
            f"{share(covered.only_static)} of the area was never vibrated on, and may be travel off the mat. "
            f"Of the rest, {share(covered.vibrated_at_target_passes)} had {day.target_passes} or more passes."
        )
