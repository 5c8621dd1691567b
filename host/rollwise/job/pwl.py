"""Percent within limits. Plain Python, so that the command starts at once."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rollwise.errors import RollwiseError
from rollwise.units import PERCENT, usual_unit

MIN_SAMPLES = 3
UNIT_FACTOR = 1.3  # a compacted mat's numbers in any two units are further apart than this
SLIP_FACTOR = 5  # a misplaced decimal point makes ten
TABLE_DECIMALS = 4  # of the quality indexes that FAA prints


class Estimate(NamedTuple):
    pwl: float
    n: int
    mean: float
    sd: float  # of the samples
    sd_used: float  # with a correction's residual scatter, where that lowers the result


def percent_within_limits(
    values: Sequence[float],
    lower: float | None = None,
    upper: float | None = None,
    *,
    faa_table: bool = False,
    residual_sd: float = 0.0,
) -> Estimate:
    """Estimate the share of a lot that lies within its limits, from independent samples.

    `residual_sd` is the scatter, in the values' unit, that a gauge correction could not explain.
    """
    check_limits(lower, upper)
    if len(values) < MIN_SAMPLES:
        raise RollwiseError(
            f"Percent within limits needs at least {MIN_SAMPLES} values, not {len(values)}. Test more spots."
        )
    if wrong := [value for value in values if not abs(value) < 1e100]:
        raise RollwiseError(f"{wrong[0]} is not a test result. Give plain numbers.")
    mean, sd = statistics.mean(values), statistics.stdev(values)
    margins = [sign * (mean - limit) for sign, limit in ((1, lower), (-1, upper)) if limit is not None]

    def within(spread: float) -> float:
        indexes = [margin / spread if spread else math.copysign(math.inf, margin + 0.0) for margin in margins]
        sides = [(_from_table if faa_table else _one_side)(index, len(values)) for index in indexes]
        return max(sum(sides) - 100 * (len(sides) - 1), 0)

    # More scatter would raise the result of a lot whose mean is outside its limits.
    sd_used = min(math.hypot(sd, residual_sd), sd, key=within)
    return Estimate(within(sd_used), len(values), mean, sd, sd_used)


def parse_values(texts: Sequence[str]) -> list[float]:
    """Numbers as they are typed or pasted, perhaps each with a comma or semicolon after it."""
    values = []
    for text in " ".join(texts).split():
        try:
            values.append(float(text.rstrip(",;%")))
        except ValueError:
            raise RollwiseError(
                f"'{text}' is not a number. Put spaces between the values, and write decimals with a point."
            ) from None
    return values


def check_limits(lower: float | None, upper: float | None) -> None:
    limits = [limit for limit in (lower, upper) if limit is not None]
    if not limits:
        raise RollwiseError("There is no limit to be within. Give --lower, --upper or both.")
    if not all(map(math.isfinite, limits)):
        raise RollwiseError("A limit is not a finite number. Leave out a limit that does not apply.")
    if lower is not None and upper is not None and lower >= upper:
        raise RollwiseError(
            f"The lower limit, {lower:g}, is not below the upper, {upper:g}. Check their order."
        )


def check_scales(
    what: str, values: Sequence[float], limits: Sequence[float | None], where: Callable[[int], str]
) -> None:
    """Refuse densities and percentages with a limit in another unit, or with a misplaced decimal point.

    `where` names a value by its place. NaN stands for no value.
    """
    middle = statistics.median_low([value for value in values if value == value] or [0])
    if (unit := usual_unit(middle)) is None:
        return
    for limit in filter(None, limits):
        other = usual_unit(limit) or (usual_unit(100 * limit) == unit == PERCENT and "a fraction")
        if other and other != unit and not 1 / UNIT_FACTOR < limit / middle < UNIT_FACTOR:
            raise RollwiseError(
                f"{what} are in {unit}, but the limits look like {other}. "
                "Give --lower and --upper in the same unit."
            )
    least = -math.inf if unit == "g/cm3" else middle / SLIP_FACTOR  # values near 2 may be air voids
    for place, value in enumerate(values):
        if value < least or value > middle * SLIP_FACTOR:
            raise RollwiseError(
                f"{where(place)}: {value:g} cannot be among results near {middle:g}. Correct it."
            )


def _one_side(quality_index: float, count: int) -> float:
    """100 (1 - I_x(a, a)) with a = count / 2 - 1.

    `a` is a multiple of a half, so the incomplete beta function is a finite sum:
    I_x(a + 1, a + 1) = I_x(a, a) + (2x - 1) (x (1 - x))^a / (a B(a, a)).
    """
    x = min(max(0.5 - quality_index * math.sqrt(count) / (2 * (count - 1)), 0.0), 1.0)
    product = x * (1 - x)
    if count % 2:
        a, beta, term = 0.5, math.asin(math.sqrt(x)) * 2 / math.pi, math.sqrt(product) * 2 / math.pi
    else:
        a, beta, term = 1.0, x, product
    while a < count / 2 - 1:
        beta += (2 * x - 1) * term
        term *= product * (4 * a + 2) / (a + 1)
        a += 1
    return 100 * min(max(1 - beta, 0.0), 1.0)


def _from_table(quality_index: float, count: int) -> int:
    """The first row whose printed index is not below this one. Half a last digit keeps exact rows exact."""
    printed = round(quality_index, TABLE_DECIMALS)
    return math.ceil(_one_side(printed - 0.5 * 10**-TABLE_DECIMALS, count))
