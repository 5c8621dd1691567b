"""The totals and averages that a spreadsheet holds among its data."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import groupby, takewhile
from statistics import fmean

from rollwise.tables import cells
from rollwise.tables.layout import Row

_WORDS = r"((grand |sub-?)?totals?|averages?|avg|mean|std?\.? ?dev|standard deviation)[.:]?"
_SUMMARY = re.compile(rf"{_WORDS}|(sum|spec(ification)?|target|((lower|upper|spec) )?limit|pwl)[.:]?", re.I)
# "Lot 1 average" and "Average of lot 1", but not the contractor "Total Paving".
_PHRASE = re.compile(
    rf"(\S+ ){{1,4}}\(?{_WORDS}\)?|{_WORDS},? (of |for |(sub)?lot|lane|day|[(\d-]).*"
    r"|(averages?|avg)\b.*|mean( value| density| reading)?[.:]?|target density[.:]?",
    re.I,
)
# Max may be the operator, and the median a part of the road.
_PERHAPS = re.compile(r"(min(imum)?|max(imum)?|median|count|n|sd|std|range)[.:]?", re.I)
_MEAN = re.compile(r"(average|avg|mean)[.:]?", re.I)
_STATISTICS = {"min": min, "max": max}
_MOST_IN_A_BLOCK = 8


def is_summary(row: Row) -> bool:
    """A plain `Total` or `Average` line."""
    return bool(_SUMMARY.fullmatch(_label(row)))


def summary_places(rows: Sequence[Row]) -> set[int]:
    """Averages anywhere, and blocks of other summaries at the foot or, with blank cells, inside."""
    labels = [row[0] or _label(row) for row in rows]
    named = _matching(_PHRASE, labels)
    if 2 * len(named) > len(rows):  # the averages are the data
        named = set()
    second_cells = [row[1] for row in rows if len(row) > 2]
    named.update(place for place in _matching(_MEAN, second_cells) if _is_lot_mean(rows, place))
    plain = _matching(_SUMMARY, labels)
    perhaps, places = named | plain | _matching(_PERHAPS, labels), set()
    for block in (list(run) for likely, run in groupby(range(len(rows)), perhaps.__contains__) if likely):
        at_foot = block[-1] == len(rows) - 1
        set_apart = at_foot or all("" in rows[place] for place in block)
        if (
            not named.isdisjoint(block)
            or (set_apart and not plain.isdisjoint(block))
            or (at_foot and len(block) <= _MOST_IN_A_BLOCK and _is_extreme(rows, block[0]))
        ):
            places.update(block)
    return places


def _matching(pattern: re.Pattern[str], texts: Sequence[str]) -> set[int]:
    found = set(filter(pattern.fullmatch, set(texts)))
    return {place for place, text in enumerate(texts) if text in found} if found else set()


def _label(row: Row) -> str:
    return next(filter(None, row), "")


def _is_lot_mean(rows: Sequence[Row], place: int) -> bool:
    """`Average` beside the lot's name. It is also a mode of a gauge, so the numbers must bear it out."""
    row = rows[place]
    upwards = (rows[above] for above in range(place - 1, -1, -1))
    lot = takewhile(lambda other: other[0] in (row[0], "") and other[1] != row[1], upwards)
    return _sums_up(fmean, row[2:], [other[2:] for other in lot])


def _is_extreme(rows: Sequence[Row], place: int) -> bool:
    statistic = _STATISTICS.get(_label(rows[place])[:3].casefold())
    return statistic is not None and _sums_up(statistic, rows[place], rows[:place])


def _sums_up(statistic: Callable[[list[float]], float], row: Row, above: Sequence[Row]) -> bool:
    """Whether the row's numbers are that statistic of the columns above, as far as their rounding shows."""
    matches = []
    for place, cell in enumerate(row):
        if (value := cells.likely_value(cell)) is not None:
            column = [number for other in above if (number := cells.likely_value(other[place])) is not None]
            rounding = 0.51 / 10 ** len(re.sub(r"^.*[.,]|^[^.,]*$", "", cell))
            matches.append(len(column) > 1 and math.isclose(statistic(column), value, abs_tol=rounding))
    return bool(matches) and all(matches)
