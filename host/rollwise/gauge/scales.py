"""Telling the unit of a column of densities. Asphalt's range is so narrow that no two units overlap."""

import numpy as np

from rollwise import units
from rollwise.errors import RollwiseError

PERCENT = units.PERCENT
NO_UNIT = "none"
POSSIBLE_KG_M3 = 1000.0, 3500.0  # anything else is a slip of the pen, or a gauge's code for "no reading"
ROWS_TO_TELL_PERCENT = 3  # fewer values near 90 may be very low readings in pcf


def parse_unit(text: str) -> str:
    plain = text.strip().casefold()
    return {"%": PERCENT, PERCENT: PERCENT, NO_UNIT: NO_UNIT}.get(plain) or units.density_unit(text)


def is_density(unit: str | None) -> bool:
    return unit in units.KG_M3_PER_UNIT


def kg_m3_per(unit: str | None) -> float:
    """1 for numbers that are not densities, which are used as they are."""
    return units.KG_M3_PER_UNIT.get(unit or "", 1.0)


def is_possible(density_kg_m3: np.ndarray) -> np.ndarray:
    return (density_kg_m3 >= POSSIBLE_KG_M3[0]) & (density_kg_m3 <= POSSIBLE_KG_M3[1])


def unit_of(values: np.ndarray, stated: str | None, what: str) -> str | None:
    """The unit in which most values are asphalt's, if any. A clash with the stated unit is an error."""
    if stated == NO_UNIT:
        return None
    values = values[(values > 0) & (values < 1e300)]
    if is_density(stated) and 2 * is_possible(values * kg_m3_per(stated)).sum() >= len(values):
        return stated
    counts = {
        unit: int(((values >= low) & (values < high)).sum())
        for unit, (low, high) in units.USUAL_RANGES.items()
    }
    seen = max(counts, key=counts.__getitem__)
    if 2 * counts[seen] <= len(values):
        return None
    if stated not in (None, seen):
        raise RollwiseError(
            f"{what} is said to be in {stated}, but values near {np.median(values):.4g} are asphalt's only "
            f"in {seen}. Correct --unit or the column's name."
        )
    return seen


def as_percent(values: np.ndarray) -> np.ndarray:
    """Percent compaction from a column that may hold fractions: a spreadsheet stores 93.3 % as 0.933."""
    with np.errstate(over="ignore"):
        percents = np.round(100 * values, 9)
    return percents if unit_of(percents, None, "") == PERCENT else values


def decimals(unit: str | None) -> int:
    """Enough to show about 0.02 kg/m3, so that rounding never adds to the error."""
    return {"kg/m3": 2, "pcf": 3, PERCENT: 3}.get(unit or "", 5)
