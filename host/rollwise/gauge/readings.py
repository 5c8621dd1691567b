"""From a table's cells to a gauge's readings: units, the gauge's stored offset, and repeats on one spot."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean, median

import numpy as np

from rollwise import units
from rollwise.errors import RollwiseError
from rollwise.gauge import scales
from rollwise.gauge.card import Columns, ReferenceDensity
from rollwise.tables import Table

POSSIBLE_C = -40.0, 260.0
HOTTEST_MAT_C = 200.0
# A repeat is wild when it is further from its spot's median than both of these.
WILD_SHARE, WILD_MEDIAN_DEVIATIONS = 0.04, 6

Flags = defaultdict[int, list[str]]
"""What there is to say about rows, by their index."""


@dataclass(frozen=True)
class Readings:
    """For each row, the mean of the sound readings on its spot."""

    mean: np.ndarray
    count: np.ndarray
    repeat_sd: float


def reading_columns(table: Table, names: list[str]) -> list[str]:
    """As the table spells them. A name that is no column's may be several, with commas between."""
    parts = (part for name in names for part in ([name] if table.find(name) else name.split(",")))
    return [table.require(part.strip()) for part in parts]


def column_unit(table: Table, name: str, stated: str | None = None) -> str | None:
    column = table.require(name)
    stated = scales.parse_unit(stated) if stated else units.density_unit_in(column)
    return scales.unit_of(table.numbers_or_reasons(column)[0], stated, f"{table.path}: the column '{column}'")


def full_density_kg_m3(table: Table, reference: ReferenceDensity | None) -> np.ndarray | None:
    """For each row, the density that is 100 %; NaN where its column has none."""
    if reference is None:
        return None
    if isinstance(reference.value, str):
        if not table.find(reference.value):
            raise RollwiseError(
                f"The reference density '{reference.value}' is neither a number such as 2480, 2.48 or 154.8, "
                f"nor a column of {table.path}. Give one of those."
            )
        values, unit = table.numbers_or_reasons(reference.value)[0], column_unit(table, reference.value)
    else:
        values = np.full(len(table), reference.value)
        unit = scales.unit_of(values, None, "")
    if not scales.is_density(unit):
        raise RollwiseError(
            f"The reference density '{reference.value}' is not asphalt's in kg/m3, g/cm3 or pcf. "
            "Give one such as 2480, 2.48 or 154.8."
        )
    values = values * scales.kg_m3_per(unit)
    return np.where(scales.is_possible(values), values, np.nan)


def row_scales(table: Table, name: str, unit: str | None, full_kg_m3: np.ndarray | None) -> np.ndarray:
    """For each row, what one of the column's units is worth in kg/m3."""
    if unit != scales.PERCENT:
        return np.full(len(table), scales.kg_m3_per(unit))
    if full_kg_m3 is None:
        raise RollwiseError(
            f"{table.path}: the column '{name}' holds percentages. Say of what, with --reference-density."
        )
    return full_kg_m3 / 100


def densities(table: Table, name: str, scale: np.ndarray, unit: str | None, flags: Flags) -> np.ndarray:
    """A column in kg/m3, with NaN and a flag where a cell holds no possible density."""
    written, reasons = table.numbers_or_reasons(name)
    with np.errstate(over="ignore"):
        values = written * scale
    usable = scales.is_possible(values) if unit else np.isfinite(values)
    for row in np.flatnonzero(~usable).tolist():
        impossible = f"{written[row]:g} is not a possible density in {unit}"
        flags[row].append(
            f"{name}: {reasons[row] or ('no reference density' if np.isnan(scale[row]) else impossible)}"
        )
    return np.where(usable, values, np.nan)


def further_input(table: Table, name: str, temperature_unit: str | None, flags: Flags) -> np.ndarray:
    """A column beside the reading, with NaN and a flag where it has no value. Temperatures come in C."""
    values, reasons = table.numbers_or_reasons(name)
    if temperature_unit:
        values = units.convert_temperature(values, temperature_unit, "C")
        values = np.where((values >= POSSIBLE_C[0]) & (values <= POSSIBLE_C[1]), values, np.nan)
    for row in np.flatnonzero(np.isnan(values)).tolist():
        flags[row].append(f"{name}: {reasons[row] or 'not a possible temperature'}")
    return values


def known_temperature_unit(table: Table, name: str, stated: str | None) -> str | None:
    """The unit, if the user or the header states it, or if the values are too hot for Celsius."""
    if stated:
        return units.temperature_unit(stated)
    values = table.numbers_or_reasons(name)[0]
    values = values[values < units.convert_temperature(POSSIBLE_C[1], "C", "F")]
    too_hot = np.count_nonzero(values > HOTTEST_MAT_C) > len(values) / 5
    return units.temperature_unit_in(table.require(name)) or ("F" if too_hot else None)


def customary_temperature_unit(density_unit: str | None) -> str:
    return "F" if density_unit == "pcf" else "C"


def temperature_note(column: str, degrees: str) -> str:
    return f"'{column}' is taken to be in {degrees}; --temperature-unit changes that."


def stored_offsets(table: Table, name: str | None, scale: np.ndarray) -> np.ndarray | None:
    """What the gauge had already added to each reading, in kg/m3.

    Only a PQI 380's column is taken unasked: elsewhere `offset` is often the distance from the centre line.
    """
    name = name or ("offset" if table.aliases else None)
    if name is None:
        return None
    offsets = table.numbers(name)
    blank, filled = np.isnan(offsets), np.nan_to_num(offsets)
    if len(doubtful := np.flatnonzero(blank[1:] & (filled[:-1] != 0))):
        raise RollwiseError(
            f"{table.where(doubtful[0] + 1, name)} is blank, which could mean 0 or the "
            f"{offsets[doubtful[0]]:g} above it. Write the offset in every row."
        )
    return filled * scale


def spots_of(table: Table, columns: Columns) -> np.ndarray:
    """For each row, the first row on the same spot. Lots and sublots may number their spots alike."""
    if columns.spot is None:
        return np.arange(len(table))
    lots = [
        lot_labels(table, name) for name in (columns.group or table.find("lot"), table.find("sublot")) if name
    ]
    spots = table.labels(columns.spot)
    if 2 * spots.count("") >= len(spots):  # each spot is named once, above its repeats
        spots = _filled_down(spots)
    first: dict[tuple[str, ...], int] = {}
    keys = enumerate(zip(spots, *lots, strict=True))
    return np.array([first.setdefault(key, row) if key[0] else row for row, key in keys])


def refuse_returning_spots(
    table: Table, columns: Columns, spots: np.ndarray, reference: np.ndarray | None = None
) -> None:
    """A name that comes back may be a second round on one spot, or another place. Equal cores settle it."""
    if columns.spot is None:
        return
    returns = (spots != np.roll(spots, 1)) & (spots < np.arange(len(spots)))
    if reference is not None:
        returns &= np.abs(reference - reference[spots]) > 0
    if returns.any():
        raise RollwiseError(
            f"{table.where(int(returns.argmax()), columns.spot)} comes back after other spots. If it is the "
            "same spot, put its rows together. If not, rename it, or name the lots' column with --group."
        )


def lot_labels(table: Table, name: str) -> list[str]:
    """A blank belongs to the lot above it, as under a merged cell."""
    return _filled_down(table.labels(name))


def _filled_down(labels: list[str]) -> list[str]:
    return list(accumulate(labels, lambda above, label: label or above))


def read_readings(
    table: Table,
    columns: Columns,
    spots: np.ndarray,
    scale: np.ndarray,
    unit: str | None,
    shift: np.ndarray | float,
    flags: Flags,
) -> Readings:
    """Average each spot's readings in kg/m3, after adding `shift`, and flag those that are left out."""
    faults: Flags = defaultdict(list)
    cells = np.column_stack(
        [densities(table, name, scale, unit, faults) + shift for name in columns.readings]
    )
    found = np.isfinite(cells).sum(axis=1)
    for row, texts in faults.items():  # a blank among repeats is no fault
        flags[row] += [text for text in texts if not (found[row] and text.endswith(": no value"))]
    if columns.spot is None and len(columns.readings) == 1:
        return Readings(cells[:, 0], found, 0.0)

    repeats = defaultdict(list)
    for row, (spot, values) in enumerate(zip(spots.tolist(), cells.tolist(), strict=True)):
        repeats[spot] += [(value, row) for value in values if value == value]
    mean, count, squares = np.full(len(table), np.nan), np.zeros(len(table), int), 0.0
    for spot, taken in repeats.items():
        limits = _sound_limits([value for value, _ in taken]) if unit else (-np.inf, np.inf)
        sound = [value for value, _ in taken if limits[0] <= value <= limits[1]]
        for value, row in taken:
            if not limits[0] <= value <= limits[1]:
                verdict = "is wild and was left out" if sound else "and its repeat disagree"
                flags[row].append(f"the reading {value / scale[row]:.5g} {verdict}")
        if sound:
            mean[spot], count[spot] = (centre := fmean(sound)), len(sound)
            squares += sum((value - centre) ** 2 for value in sound)
    return Readings(mean[spots], count[spots], (squares / max(np.maximum(count - 1, 0).sum(), 1)) ** 0.5)


def _sound_limits(values: list[float]) -> tuple[float, float]:
    """Of two that are far apart, nothing tells which is wild, and both fall outside."""
    centre = median(values or [0.0])
    deviation = median(abs(value - centre) for value in values) if len(values) > 2 else 0.0
    reach = max(WILD_SHARE * centre, WILD_MEDIAN_DEVIATIONS * deviation)
    return centre - reach, centre + reach
